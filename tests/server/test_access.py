import json
import os
import re
import shutil
import socket
import ssl
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import jsonschema
import pytest
from websockets.exceptions import InvalidStatus

import streamder
from samples import HYPOTHESIS, REFERENCE, SECONDS, feed, parts
from servers import ServerProcess, ServerThread, ask, event, eventually, turn, whole
from streamder.server.access import Access

DOCS = Path(__file__).parents[2] / "docs"
TOKENS = {"STREAMDER_TOKEN": "write-secret", "STREAMDER_VIEWER_TOKEN": "read-secret"}


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


def scores_through(url, **options):
    with streamder.connect(url, recording="r", **options) as remote:
        feed(remote, REFERENCE, HYPOTHESIS)
    return parts(next(iter(streamder.subscribe(url, **options))))


@pytest.mark.parametrize("path", ["/api/streams", "/healthz", "/metrics", "/feed", "/ingest"])
def test_foreign_hosts_and_origins_are_refused(server, path):
    for headers in (
        {"Host": "rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "script"},
    ):
        assert server.get(path, **headers)[0] == 403
    assert server.get(path, Host="[")[0] == 400


def test_own_and_allowed_origins_are_served():
    with ServerThread(access=Access(origins=["https://board.example"])) as server:
        assert server.get("/healthz", Origin=f"http://127.0.0.1:{server.port}")[:2] == (200, "ok\n")
        assert server.get("/api/streams", Origin="https://board.example")[2]["Access-Control-Allow-Origin"]
        assert server.get("/nothing")[0] == 404
        with pytest.raises(InvalidStatus, match="403"), server.socket("/feed", origin="https://other.example"):
            pass


@pytest.mark.parametrize("option", [["--host", "0.0.0.0"], ["--host", ""], ["--allow-host", "scores.example"]])
def test_anything_beyond_loopback_needs_a_token(cli, option, monkeypatch, tmp_path):
    monkeypatch.setenv("STREAMDER_TOKEN", "")
    outcome = cli("serve", *option, "--db", tmp_path / "j")
    assert (outcome.status, "set STREAMDER_TOKEN" in outcome.err) == (2, True)


def test_tokens(tmp_path):
    with ServerProcess(tmp_path, env=os.environ | TOKENS) as server:
        assert scores_through(server.url, token="write-secret") == SECONDS
        assert parts(next(iter(streamder.subscribe(server.url, token="read-secret")))) == SECONDS
        for token, cause in [("read-secret", "403: that token may only read"), ("wrong-secret", "401"), (None, "401")]:
            with pytest.raises(streamder.ServerError, match=cause):
                scores_through(server.url, token=token)
        paths = ("/healthz", "/metrics", "/api/streams", "/api/streams?token=read-secret")
        assert [server.get(path)[0] for path in paths] == [200, 401, 401, 401]
        assert server.get("/metrics", Authorization="Bearer read-secret")[0] == 200
    assert "turned" in server.log.read_text()
    assert "secret" not in server.log.read_text()


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run(
        [*command.split(), "-out", "cert.pem", "-keyout", "key.pem"], cwd=tmp_path, check=True, capture_output=True
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))


def test_tls(tmp_path, certificate):
    with ServerProcess(tmp_path, "--certificate", "cert.pem", "--key", "key.pem") as server:
        assert scores_through(f"wss://localhost:{server.port}") == SECONDS


def test_tls_sends_no_session_tickets(tmp_path, certificate):
    with (
        ServerProcess(tmp_path, "--certificate", "cert.pem", "--key", "key.pem") as server,
        socket.create_connection(("127.0.0.1", server.port)) as raw,
        ssl.create_default_context().wrap_socket(raw, server_hostname="localhost") as secure,
    ):
        secure.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert (secure.recv(12), secure.session.has_ticket) == (b"HTTP/1.1 200", False)


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
def test_the_reverse_proxy_recipe(tmp_path, certificate):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ServerProcess(tmp_path, "--allow-host", "scores.example.org", env=os.environ | TOKENS) as server:
        recipe = block("server.md", "nginx").replace("443", f"127.0.0.1:{port}").replace("8765", str(server.port))
        recipe = recipe.replace("/etc/ssl/scores", str(tmp_path))
        folders = "".join(
            f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        settings = f"daemon off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {folders} {recipe} }}"
        (tmp_path / "nginx.conf").write_text(settings)
        with subprocess.Popen(
            ["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf", "-g", "master_process off;"]
        ) as proxy:
            try:
                eventually((tmp_path / "pid").exists)
                assert scores_through(f"wss://localhost:{port}", token="write-secret") == SECONDS
            finally:
                proxy.terminate()
        assert server.get("/healthz", Host="scores.example.org", Origin="https://scores.example.org")[0] == 200


def test_the_schema_fits_real_messages(server):
    schema = json.loads(server.get("/api/schema")[1])
    client, served = (
        jsonschema.Draft202012Validator({"$ref": f"#/$defs/{name}Message", "$defs": schema["$defs"]})
        for name in ("Client", "Server")
    )
    events = [json.loads(line) for line in block("protocol.md", "json").splitlines()]
    events += [{"type": "open", "recording": "r", "details": True, "frame": 0.01}, *whole("reference", REFERENCE)]
    batch = {"producer": "p", "seq": 1, "events": [*events, *whole("s", HYPOTHESIS), turn("s", "x", 0, 1)]}
    for message in (*events, batch):
        client.validate(message)
    with server.socket("/ingest") as ingest:
        for message in (ask(ingest, batch), ask(ingest, "{"), *server.streams().values()):
            served.validate(message)
    assert not client.is_valid(event("advance", "s", time="soon"))
    assert not served.is_valid(server.snapshot("r", "s") | {"der": "high"})


@pytest.fixture
def origin(tmp_path):
    """Another site, for a dashboard hosted elsewhere."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_the_browser_client(page, origin):
    with ServerThread(access=Access(token="write-secret", viewer_token="read/secret", origins=[origin])) as guarded:
        page.goto(f"{origin}/")
        follow = block("protocol.md", "js") + f"\nfollow('{guarded.url}', 'read/secret', now => window.now = now)"
        page.evaluate(f"() => {{ {follow} }}")
        scores_through(guarded.url, token="write-secret")
        assert parts(eventually(lambda: page.evaluate("window.now?.finished && window.now"))) == SECONDS

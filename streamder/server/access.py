"""Who may reach the server, and do what."""

import re
import socket
from collections.abc import Iterable
from hashlib import sha256
from hmac import compare_digest
from http import HTTPStatus
from urllib.parse import urlsplit

from websockets.datastructures import Headers

from streamder.core.model.errors import InputError
from streamder.live.network import check_token, is_address, is_loopback

# A page cannot set a websocket's headers, so it offers its token, in hex, as a second subprotocol.
SUBPROTOCOL, TOKEN_PREFIX = "streamder", "bearer."


class Denied(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Access:
    def __init__(
        self,
        host: str = "127.0.0.1",
        token: str | None = None,
        viewer_token: str | None = None,
        hosts: Iterable[str] = (),
        origins: Iterable[str] = (),
    ) -> None:
        self.host = host
        self._hosts = {"localhost", host.lower(), *map(str.lower, hosts)}
        self._origins = {origin.lower().rstrip("/") for origin in origins}
        self._exposed = not is_loopback(host)
        if self._exposed:
            self._hosts.add(socket.gethostname().lower())
        if not token and (self._exposed or viewer_token or hosts):
            raise InputError(
                "set STREAMDER_TOKEN: it is needed beyond loopback, with --allow-host, and beside a viewer token"
            )
        if token and token == viewer_token:
            raise InputError("STREAMDER_VIEWER_TOKEN must differ from STREAMDER_TOKEN")
        if not all(re.fullmatch(r"https?://[^/*\s]+", origin) for origin in self._origins):
            raise InputError("an allowed origin is like https://dashboard.example.org, with no path")
        self._writer, self._viewer = (_digest(check_token(given)) if given else None for given in (token, viewer_token))

    def check_names(self, headers: Headers) -> None:
        """Any page can reach a port on its visitor's machine, so both names that a browser sends must be ours."""
        host, origin = headers.get("Host", "").lower(), headers.get("Origin")
        name = urlsplit(f"//{host}").hostname or ""
        if not (name in self._hosts or is_loopback(name) or (self._exposed and is_address(name))):
            raise Denied(HTTPStatus.FORBIDDEN, "this server does not answer to that Host; see --allow-host")
        if origin is not None:
            foreign = origin.lower() not in self._origins and urlsplit(origin.lower()).netloc != host
        else:  # what a page embeds has no Origin; following a link is fine
            embedded = headers.get("Sec-Fetch-Dest") != "document"
            foreign = embedded and headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if foreign:
            raise Denied(HTTPStatus.FORBIDDEN, "pages from that origin are not allowed; see --allow-origin")

    def check_token(self, headers: Headers, writing: bool) -> None:
        if self._writer is None:
            return
        offered = _digest(_offered(headers))
        if compare_digest(offered, self._writer):
            return
        if self._viewer is None or not compare_digest(offered, self._viewer):
            raise Denied(HTTPStatus.UNAUTHORIZED, "send the server's token as `Authorization: Bearer TOKEN`")
        if writing:
            raise Denied(HTTPStatus.FORBIDDEN, "that token may only read")

    def may_read(self, headers: Headers) -> bool:
        try:
            self.check_token(headers, writing=False)
        except Denied:
            return False
        return True


def _offered(headers: Headers) -> str:
    scheme, _, token = headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    found = re.search(
        rf"{re.escape(TOKEN_PREFIX)}((?:[0-9a-f]{{2}})+)", ",".join(headers.get_all("Sec-WebSocket-Protocol"))
    )
    return bytes.fromhex(found[1]).decode("latin-1") if found else ""


def _digest(token: str) -> bytes:
    """Of one length, so that comparing tells nothing of the token's."""
    return sha256(token.encode(errors="backslashreplace")).digest()

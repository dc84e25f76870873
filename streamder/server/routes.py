"""The answers to plain GETs."""

from http import HTTPStatus

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from websockets.datastructures import Headers
from websockets.http11 import Response

from streamder.core.model.ticks import MAX_SECONDS
from streamder.live.protocol import encode
from streamder.live.schema import schema
from streamder.server.access import Denied
from streamder.server.feed import Feed, Filter
from streamder.server.hub import Hub
from streamder.server.metrics import Metrics
from streamder.web import views
from streamder.web.assets import PLOTLY, SERVED_POLICY, TYPES, assets

JSON, TEXT = "application/json", "text/plain; charset=utf-8"


def page(path: str) -> Response | None:
    """The dashboard's own files, which hold no data and so need no token."""
    name = "index.html" if path == "/" else path.removeprefix("/static/")
    if name == path or name not in assets():
        return None
    caching = "max-age=3600" if name == PLOTLY else "no-store"
    return respond(assets()[name], TYPES[name.rpartition(".")[2]], caching=caching)


async def data(path: str, query: dict[str, str], hub: Hub, feed: Feed, metrics: Metrics) -> tuple[bytes, str]:
    if path == "/api/streams":
        return b"[%s]" % b",".join(feed.present(Filter.of(query)).values()), JSON
    if path == "/api/runs":
        return b"[%s]" % b",".join(await hub.runs(query.get("recording", ""))), JSON
    if path == "/api/schema":
        return encode(schema()), JSON
    if path == "/metrics":
        return generate_latest(metrics.registry), CONTENT_TYPE_LATEST
    if path not in ("/api/history", "/api/timeline"):
        raise Denied(
            HTTPStatus.NOT_FOUND, "there are /, /ingest, /feed, /api/streams, /api/runs, /metrics and /healthz"
        )
    live = await hub.evaluator((query.get("recording", ""), query.get("system", "")))
    if live is None:
        raise Denied(HTTPStatus.NOT_FOUND, "no such stream")
    if path == "/api/history":
        return encode(views.stream_history(live)), JSON
    start, end = (min(float(query.get(edge, 0)), MAX_SECONDS) for edge in ("start", "end"))
    return encode(views.stream_timeline(live, start, end)), JSON


def respond(
    body: bytes,
    kind: str = TEXT,
    status: HTTPStatus = HTTPStatus.OK,
    origin: str | None = None,
    caching: str = "no-store",
) -> Response:
    headers = Headers(
        {
            "Content-Type": kind,
            "Content-Length": str(len(body)),
            "Connection": "close",
            "Cache-Control": caching,
            "Content-Security-Policy": SERVED_POLICY,
            "X-Content-Type-Options": "nosniff",
        }
    )
    if origin:
        headers["Access-Control-Allow-Origin"] = origin
    if status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    return Response(status.value, status.phrase, headers, body)

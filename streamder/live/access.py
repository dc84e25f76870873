"""Who may reach the server."""

from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import urlsplit

from websockets.datastructures import Headers


class Denied(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check(headers: Headers, bound: str) -> None:
    """Any web page can reach a port on its visitor's machine, so both names that a browser sends must be ours."""
    host = headers.get("Host", "")
    if is_loopback(bound) and not is_loopback(urlsplit(f"//{host}").hostname or ""):
        raise Denied(HTTPStatus.FORBIDDEN, "this server does not answer to that Host")
    if "Origin" in headers and urlsplit(headers["Origin"]).netloc != host:
        raise Denied(HTTPStatus.FORBIDDEN, "pages from that Origin are not allowed")

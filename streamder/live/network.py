"""What a client and a server agree on before the first message."""

import re
from ipaddress import ip_address

from streamder.core.model.errors import InputError

DEFAULT_PORT = 8765
DEFAULT_URL = f"ws://127.0.0.1:{DEFAULT_PORT}"


def check_token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("a token may hold only ASCII letters, digits and punctuation")
    return token


def is_loopback(host: str) -> bool:
    return ip_address(host).is_loopback if is_address(host) else host == "localhost"


def is_address(host: str) -> bool:
    """An address, unlike a name, cannot be pointed at this machine by a stranger's DNS."""
    try:
        ip_address(host)
    except ValueError:
        return False
    return True

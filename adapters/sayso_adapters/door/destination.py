"""Where a call is going, spelt in the one way that rules, cards and look-ups all use."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from sayso_adapters.door.errors import TurnedAway, malformed
from sayso_gate.site import host_and_port, parse_host

_URL = re.compile(r"(https?)://([^/?#]*)(.*)", re.IGNORECASE)
# No program needs to escape a letter or a digit.
_MISLEADING = re.compile(r"%(?:3[0-9]|[46][1-9a-f]|[57][0-9a])", re.IGNORECASE)
# Some servers take these for a step up, or for an end.
_ODD_WHEN_DECODED = re.compile(r"(?:^|/)\.\.?(?:[/;]|$)|[\\\x00-\x1f\x7f]")
_MOST_DECODINGS = 3


class Destination(NamedTuple):
    host: str
    port: int
    is_tls: bool

    @property
    def place(self) -> str:
        return host_and_port(self.host, self.port)

    @property
    def authority(self) -> str:
        """As a Host header gives it."""
        return self.place.removesuffix(":443" if self.is_tls else ":80")

    @property
    def origin(self) -> str:
        return f"{'https' if self.is_tls else 'http'}://{self.authority}"


@lru_cache(maxsize=1024)
def destination_of(authority: str, is_tls: bool) -> Destination:
    try:
        return Destination(*parse_host(authority, 443 if is_tls else 80), is_tls)
    except ValueError as error:
        raise TurnedAway(400, "bad_host", f"The host is not valid: {error}.") from None


def split_url(url: str) -> tuple[Destination, str]:
    """The destination, and the path with its query."""
    if not (found := _URL.fullmatch(url)):
        raise malformed("The door needs a whole http or https URL, or a CONNECT.")
    rest = found[3] if found[3].startswith("/") else f"/{found[3]}"
    return destination_of(found[2], found[1].lower() == "https"), rest


def decoded_path(path: str) -> str:
    """Refuses a path that a server might take for another than the one that is judged."""
    is_misleading = False
    for _ in range(_MOST_DECODINGS):
        if "%" in path:
            is_misleading |= bool(_MISLEADING.search(path))
            path = unquote(path)
    if is_misleading or _ODD_WHEN_DECODED.search(path) or unquote(path) != path:
        raise TurnedAway(
            400,
            "odd_path",
            "This path could mean another once it is decoded. Write it with no . or .. segment, "
            "no backslash, and no escaped letter or digit.",
        )
    return path

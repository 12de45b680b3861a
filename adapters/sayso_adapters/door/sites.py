"""What the door is told of sites and models, with their credentials."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct


class Credential(Struct, frozen=True):
    token: str
    header: str = "Authorization"
    prefix: str = "Bearer "

    def __repr__(self) -> str:
        return f"Credential({self.header})"


class OpenSite(Struct, frozen=True):
    hosts: tuple[str, ...]  # each as host:port
    credential: Credential | None = None
    ca_file: str | None = None
    graphql: str | None = None
    reads: tuple[str, ...] = ()
    problem: str | None = None  # why it cannot be called at the moment


class Model(Struct, frozen=True):
    """A coding agent's model: a site of one session, where only inference needs no card."""

    host: str  # as host:port
    inference: tuple[str, ...]  # calls, as for a site, whose bodies `wire` can judge
    wire: str
    credential: Credential | None = None  # without one, the agent's own login passes
    reads: tuple[str, ...] = ()  # other calls that need no card, such as a refresh of that login
    is_plain_http: bool = False


def is_among(calls: Iterable[str], method: str, path: str) -> bool:
    """Each call is a method and a path, in which * stands for any part of one segment."""
    found = path.split("/")
    for allowed, pattern in map(str.split, calls):
        wanted = pattern.split("/")
        if allowed == method and len(wanted) == len(found) and all(map(fnmatchcase, found, wanted)):
            return True
    return False

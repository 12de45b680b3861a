"""What the door is told of a site, with its credential."""

from msgspec import Struct


class Credential(Struct, frozen=True):
    token: str
    header: str = "Authorization"
    prefix: str = "Bearer "

    def __repr__(self) -> str:
        return f"Credential({self.header})"


class OpenSite(Struct, frozen=True):
    """Each call is written as a method and a path, in which * stands for part of one segment."""

    hosts: tuple[str, ...]  # each as host:port
    credential: Credential | None = None
    ca_file: str | None = None
    graphql: str | None = None
    reads: tuple[str, ...] = ()


class Model(Struct, frozen=True):
    """A coding agent's model: a site of one session, where only inference needs no card."""

    host: str  # as host:port
    inference: tuple[str, ...]  # calls, as for a site, whose bodies `wire` can judge
    wire: str
    credential: Credential | None = None  # without one, the agent's own login passes
    reads: tuple[str, ...] = ()  # other calls that need no card, such as a refresh of that login
    is_plain_http: bool = False

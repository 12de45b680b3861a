"""What a sandbox's launcher and the service say to each other.

The launcher sends a Hello and gets a Welcome. It then sends its door's Setup, with the listening
sockets, if it has a door. The session lasts until it hangs up, and is then told ENDED. A Hello with
`changes` only reports those, on a connection of its own.
"""

from pathlib import Path

from msgspec import Struct

from sayso_adapters.door.sites import Model
from sayso_adapters.linux.identity import abstract_name
from sayso_gate.errors import Code
from sayso_gate.launcher import Changes, Opened, Opening

ENDED = b"ended"


class Hello(Struct, frozen=True):
    credential: str
    opening: Opening
    refused_while_down: int = 0
    changes: Changes | None = None


class Pem(Struct, frozen=True):
    """A certificate authority."""

    certificate: str
    with_key: str


class Welcome(Struct, frozen=True):
    opened: Opened | None = None
    refusal: tuple[Code, str] | None = None
    authority: Pem | None = None  # a new one, for a door that has none yet


class Setup(Struct, frozen=True):
    """The launcher's part. It comes with one listening socket for each of `places`."""

    authority: str  # its certificate and its key, as PEM
    places: tuple[str | None, ...]  # the host:port that each stands for; None for the proxy
    models: tuple[Model, ...] = ()
    chatter: tuple[str, ...] = ()  # patterns of hosts or paths that are refused with no card


def socket_address(home: Path, api_socket: Path | None) -> str:
    """Beside the API's socket, where other users can reach it, or else an abstract name.

    A socket that a crash left in the home would keep many tools from copying that folder.
    """
    if api_socket:
        return str((home / api_socket).with_name("sandbox.sock"))
    return abstract_name("sayso", home)

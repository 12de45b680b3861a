"""What a sandbox's launcher and the service say to each other.

The launcher sends a Hello and gets a Welcome. It then sends its door's Setup, with the listening
sockets, if it has a door. The session lasts until it hangs up.
"""

from pathlib import Path

from msgspec import Struct

from sayso_config.schema import Server
from sayso_gate.errors import Code
from sayso_gate.sandboxes import Opened, Opening


class Hello(Struct, frozen=True):
    credential: str
    opening: Opening
    refused_while_down: int = 0


class Welcome(Struct, frozen=True):
    opened: Opened | None = None
    refusal: tuple[Code, str] | None = None


def socket_path(home: Path, server: Server) -> Path:
    """Beside the API's socket, where there is one, since other users can reach that."""
    return (
        (home / server.socket).with_name("sandbox.sock") if server.socket else home / "sandbox.sock"
    )

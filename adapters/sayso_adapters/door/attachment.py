"""What a sandbox's launcher and the service say to each other.

The launcher sends a Hello and gets a Welcome. It then sends its door's Setup, with the listening
sockets, if it has a door. The session lasts until it hangs up. A Hello with `changes` only
reports those, on a connection of its own.
"""

import hashlib
import os
from pathlib import Path

from msgspec import Struct

from sayso_adapters.linux.sockets import ABSTRACT
from sayso_config.schema import Server
from sayso_gate.errors import Code
from sayso_gate.sandboxes import Opened, Opening
from sayso_gate.sessions.traces import Changes


class Hello(Struct, frozen=True):
    credential: str
    opening: Opening
    refused_while_down: int = 0
    changes: Changes | None = None


class Welcome(Struct, frozen=True):
    opened: Opened | None = None
    refusal: tuple[Code, str] | None = None


def socket_address(home: Path, server: Server) -> str:
    """Beside the API's socket, where other users can reach it, or else an abstract name.

    A socket that a crash left in the home would keep many tools from copying that folder.
    """
    if server.socket:
        return str((home / server.socket).with_name("sandbox.sock"))
    identity = b"%d %b" % (home.stat().st_ino, os.fsencode(home.resolve()))
    return f"{ABSTRACT}sayso-{hashlib.sha256(identity).hexdigest()[:32]}"

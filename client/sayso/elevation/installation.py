"""What the helper relies on: its own files, its config, and the gate at the socket's far end."""

import pwd
import socket
import struct
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from sayso.client import Client
from sayso.elevation import CONFIG, COPIES, LAUNCHER
from sayso.elevation.ownership import swappable_part
from sayso.errors import Invalid, Unreachable
from sayso.transport import UNIX, Transport


def own_files() -> Iterator[Path]:
    yield from (LAUNCHER, CONFIG, COPIES, Path(sys.executable), *map(Path, sys.path))
    yield from LAUNCHER.parent.rglob("*")
    for module in list(sys.modules.values()):
        for attribute in ("__file__", "__cached__"):
            if name := getattr(module, attribute, None):
                yield Path(name)


def require_root_only(paths: Iterable[Path]) -> None:
    for path in paths:
        if swappable := swappable_part(path):
            raise Invalid(
                "unsafe_helper",
                f"The elevation helper relies on {path}, but someone besides root can change "
                f"{swappable}. Make that root's alone, then run `saysod install` again.",
            )


def connect(config: Path) -> Client:
    try:
        settings = tomllib.loads(config.read_text())
        path, user = str(settings["socket"]), pwd.getpwnam(settings["service_user"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Invalid(
            "bad_helper_config",
            f"{config} must give a `socket` and an existing `service_user` ({error}). "
            "Run `saysod install` again.",
        ) from None

    def check_peer(connection: socket.SocketType) -> None:
        # Whoever answers here can have anything run as root, so ask the kernel who that is.
        layout = struct.Struct("iII")
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size)
        if (uid := layout.unpack(peer)[1]) != user.pw_uid:
            raise Unreachable(
                "not_a_gate",
                f"{path} is served by uid {uid}, not by {user.pw_name}. "
                f"Stop that process, or correct {config}.",
            )

    return Client(Transport(UNIX + path, None, on_connect=check_peer))

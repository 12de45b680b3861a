"""What the kernel and the user database say about a process or a user."""

import grp
import hashlib
import os
import pwd
import socket
import struct
import sys
from pathlib import Path

ABSTRACT = "\0"  # starts a socket's address that is no file
GROUP_PREFIX = "sayso-"


def group_of(capability: str) -> str:
    return GROUP_PREFIX + capability.removeprefix("cap-")


def holds(os_user: str, capability: str) -> bool:
    """Asks afresh each time, so a removal counts at once. Raises if either is not to be found."""
    user, group = pwd.getpwnam(os_user), grp.getgrnam(group_of(capability))
    return os_user in group.gr_mem or user.pw_gid == group.gr_gid


def peer_uid(connection: socket.socket) -> int | None:
    """Who is at the other end of a Unix socket, or None where the kernel does not say."""
    return _peer(connection)[1]


def peer_pid(connection: socket.socket) -> int | None:
    return _peer(connection)[0]


def _peer(connection: socket.socket) -> tuple[int | None, ...]:
    if sys.platform != "linux" or connection.family != socket.AF_UNIX:
        return None, None
    layout = struct.Struct("iII")
    return layout.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size))


def abstract_name(purpose: str, folder: Path) -> str:
    """An address for a socket that belongs to a folder, but leaves no file in it."""
    identity = b"%d %b" % (folder.stat().st_ino, os.fsencode(folder.resolve()))
    return f"{ABSTRACT}{purpose}-{hashlib.sha256(identity).hexdigest()[:32]}"


def user_name(uid: int) -> str | None:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return None

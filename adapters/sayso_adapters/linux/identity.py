"""What the kernel and the user database say about a process or a user."""

import grp
import pwd
import socket
import struct
import sys

GROUP_PREFIX = "sayso-"


def group_of(capability: str) -> str:
    return GROUP_PREFIX + capability.removeprefix("cap-")


def holds(os_user: str, capability: str) -> bool:
    """Asks afresh each time, so a removal counts at once. Raises if either is not to be found."""
    user, group = pwd.getpwnam(os_user), grp.getgrnam(group_of(capability))
    return os_user in group.gr_mem or user.pw_gid == group.gr_gid


def peer_uid(connection: socket.socket) -> int | None:
    """Who is at the other end of a Unix socket, or None where the kernel does not say."""
    if sys.platform != "linux" or connection.family != socket.AF_UNIX:
        return None
    layout = struct.Struct("iII")
    _, uid, _ = layout.unpack(
        connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size)
    )
    return int(uid)


def user_name(uid: int) -> str | None:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return None

"""Under sudo, a verb works as the service user, and is root only for the moments that need it."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager


def work_as(name: str) -> None:
    """All that this process creates from now on is that user's. `as_root` is the way back."""
    user = pwd.getpwnam(name)
    os.initgroups(name, user.pw_gid)
    os.setegid(user.pw_gid)
    os.seteuid(user.pw_uid)


def give_up_root() -> None:
    """Makes `work_as` final."""
    uid, gid = os.geteuid(), os.getegid()
    if os.getuid() == 0 and uid != 0:
        os.seteuid(0)
        os.setgid(gid)
        os.setuid(uid)


@contextmanager
def as_root() -> Iterator[None]:
    """Does nothing in a process that root did not start."""
    uid, gid = os.geteuid(), os.getegid()
    if os.getuid() != 0 or uid == 0:
        yield
        return
    os.seteuid(0)
    os.setegid(0)
    try:
        yield
    finally:
        os.setegid(gid)
        os.seteuid(uid)

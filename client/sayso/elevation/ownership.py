"""Whether a path is certain to mean the same bytes a moment from now."""

import os
import stat
from collections.abc import Container
from pathlib import Path

MAX_LINKS = 40  # The kernel's own limit.


def swappable_part(path: Path, owners: Container[int] = (0,)) -> Path | None:
    """The first step on the way to `path` that someone besides `owners` could change.

    Links are followed one at a time, since the folder that holds a link decides where it leads.
    """
    here, ahead, links = Path("/"), list(path.absolute().parts), 0
    while ahead:
        name = ahead.pop(0)
        step = here.parent if name == ".." else here / name
        if step.parent == Path("/proc") and name.isdecimal():
            return step  # A process's links lead wherever that process likes.
        try:
            found = os.lstat(step)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return None  # Only the owners of `here` can put something there, or open it up.
        if stat.S_ISLNK(found.st_mode):
            links += 1
            if links > MAX_LINKS:
                return step
            ahead[:0] = step.readlink().parts
        # An ACL that lets anyone write shows in the group's bit. A sticky folder earns no trust.
        elif found.st_uid not in owners or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            return step
        else:
            here = step
    return None

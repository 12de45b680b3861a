"""Whether a path is certain to mean the same bytes a moment from now."""

import os
import stat
from collections.abc import Container, Iterator
from pathlib import Path

from sayso.descriptors import MAX_LINKS


def swappable_part(path: Path, owners: Container[int] = (0,)) -> Path | None:
    """The first step on the way to `path` that someone besides `owners` could change."""
    for step, found in steps_to(path):
        # An ACL that lets anyone write shows in the group's bit. A sticky folder earns no trust.
        if not found or found.st_uid not in owners or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            return step
    return None


def steps_to(path: Path) -> Iterator[tuple[Path, os.stat_result | None]]:
    """Each folder on the way, then the file. None marks a step that could lead anywhere.

    Links are followed one at a time, since the folder that holds a link decides where it leads.
    """
    here, ahead, links = Path("/"), list(path.absolute().parts), 0
    while ahead:
        name = ahead.pop(0)
        step = here.parent if name == ".." else here / name
        if step.parent == Path("/proc") and name.isdecimal():
            yield step, None  # A process's links lead wherever that process likes.
            return
        try:
            found = os.lstat(step)
        except OSError:
            return  # Only those who can change `here` can put something there, or open it up.
        if not stat.S_ISLNK(found.st_mode):
            yield step, found
            here = step
        elif (links := links + 1) > MAX_LINKS:
            yield step, None
            return
        else:
            ahead[:0] = step.readlink().parts

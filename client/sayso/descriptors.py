"""Open descriptors and named pipes, through which a command could read what no card showed."""

# ruff: noqa: PTH115, PTH116, PTH118, PTH208
# pathlib is slow to import.

import fcntl
import os
import re
import stat
from contextlib import suppress

MAX_LINKS = 40  # The kernel's own limit.


def named_by(word: str) -> int | None:
    """Which of this process's descriptors a path such as /dev/stdin or /dev/fd/63 leads to."""
    own = rf"(?:/dev|/proc/{os.getpid()}(?:/task/\d+)?)/fd/([0-9]{{1,9}})"
    path = word
    with suppress(OSError):  # Not a link, or not a path at all.
        for _ in range(MAX_LINKS):
            folder, name = os.path.split(path.rstrip("/"))
            path = os.path.join(folder := os.path.realpath(folder), name)
            if "/fd/" in path and (found := re.fullmatch(own, path)):
                return int(found[1])
            path = os.path.join(folder, os.readlink(path))
    return None


def is_output(number: int) -> bool:
    try:
        return number in (1, 2) or fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
    except OSError:
        return False


def is_pipe(word: str) -> bool:
    try:
        return stat.S_ISFIFO(os.stat(word).st_mode)
    except OSError:
        return False


def withhold_inputs() -> None:
    """Keep every descriptor that can be read, but for stdin, from the next program."""
    for number in map(int, os.listdir("/dev/fd")):
        if number and not is_output(number):
            with suppress(OSError):  # The listing's own is gone by now.
                os.set_inheritable(number, False)

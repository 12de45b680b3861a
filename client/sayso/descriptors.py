"""Open descriptors and named pipes, through which a command could read what no card showed."""

import fcntl
import os
import re
from contextlib import suppress
from pathlib import Path

MAX_LINKS = 40  # The kernel's own limit.


def named_by(word: str) -> int | None:
    """Which of this process's descriptors a path such as /dev/stdin or /dev/fd/63 leads to."""
    own = rf"(?:/dev|/proc/{os.getpid()}(?:/task/\d+)?)/fd/([0-9]{{1,9}})"
    path = Path(word)
    with suppress(OSError):  # Not a link, or not a path at all.
        for _ in range(MAX_LINKS):
            path = Path(os.path.realpath(path.parent), path.name)
            if found := re.fullmatch(own, str(path)):
                return int(found[1])
            path = path.parent / path.readlink()
    return None


def is_output(number: int) -> bool:
    try:
        return number in (1, 2) or fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
    except OSError:
        return False


def is_pipe(word: str) -> bool:
    try:
        return Path(word).is_fifo()
    except OSError:
        return False


def withhold_inputs() -> None:
    """Keep every descriptor that can be read, but for stdin, from the next program."""
    for number in (int(entry.name) for entry in Path("/dev/fd").iterdir()):
        if number and not is_output(number):
            with suppress(OSError):  # The listing's own is gone by now.
                os.set_inheritable(number, False)

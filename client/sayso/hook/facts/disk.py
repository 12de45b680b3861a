"""Ways to look at the disk that end in time, whatever is on it."""

import fnmatch
import os
import re
import stat
import time
from collections.abc import Iterator

SECONDS = 10.0  # for all the questions about one call
LARGEST = 8 * 2**20  # bytes of one file
MOST_MATCHES = 5000


class Unknown(Exception):
    """The question goes unanswered, so the gate asks a person."""


class Budget:
    def __init__(self, seconds: float = SECONDS) -> None:
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        if (left := self._end - time.monotonic()) <= 0:
            raise Unknown
        return left


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def upwards(path: str) -> Iterator[str]:
    """The path, and then each folder above it."""
    yield path
    while path != (path := os.path.dirname(path)):
        yield path


def entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


def content(path: str, most: int = LARGEST) -> bytes:
    """The start of a regular file. Anything else, such as a pipe, is never opened."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return b""
        with open(path, "rb") as file:
            return file.read(most)
    except (FileNotFoundError, NotADirectoryError):
        return b""


def whole_content(path: str) -> bytes:
    if len(found := content(path, LARGEST + 1)) > LARGEST:
        raise Unknown
    return found


def settings_text(path: str) -> str:
    try:
        return content(path, 2**18).decode("utf-8-sig", "replace")
    except OSError:
        return ""


def is_glob(text: str) -> bool:
    return bool(re.search(r"[*?\[]", text))


def expand(pattern: str, budget: Budget) -> list[str]:
    """What an absolute glob matches. As in a shell, `**` does not descend through links."""
    found = ["/"]
    for part in filter(None, pattern.split("/")):
        if part == "**":
            found = [each for folder in found for each in _tree(folder, budget)]
        elif is_glob(part):
            found = [each for folder in found for each in _matching(folder, part, budget)]
        else:
            found = [path for each in found if os.path.lexists(path := os.path.join(each, part))]
        found = list(dict.fromkeys(found))
    if len(found) > MOST_MATCHES:
        raise Unknown
    return sorted(found)


def _matching(folder: str, part: str, budget: Budget) -> list[str]:
    budget.left()
    names = [entry.name for entry in entries(folder)]
    if part.startswith((".", "[")):
        names += [".."] * os.path.isdir(folder)  # in many shells, `.*` matches it
    else:
        names = [name for name in names if not name.startswith(".")]
    return [os.path.join(folder, name) for name in fnmatch.filter(names, part)]


def _tree(folder: str, budget: Budget) -> Iterator[str]:
    yield folder
    waiting = [folder]
    while waiting:
        budget.left()
        for entry in entries(waiting.pop()):
            if not entry.name.startswith("."):
                yield entry.path
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)

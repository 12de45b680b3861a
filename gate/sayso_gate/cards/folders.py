"""Writes paths as shortly as they can be written without naming another file."""

import posixpath
import re
from dataclasses import dataclass

# `passwd` must never stand for /etc/passwd, whatever an agent gives as its folder.
_NO_PROJECT = re.compile(r"/(?:$|(?:etc|usr|s?bin|boot|dev|proc|sys|lib\w*)(?:/|$))")
LONGEST_PATH = 4096


def is_plain(path: str) -> bool:
    """Whether it is absolute, with no `..` or the like."""
    is_absolute = path.startswith("/") and not path.startswith("//")
    return is_absolute and len(path) <= LONGEST_PATH and posixpath.normpath(path) == path


def is_within(path: str, folder: str) -> bool:
    return is_plain(path) and (path == folder or path.startswith(f"{folder}/"))


def project_of(cwd: str, claimed: str | None) -> str:
    """The claimed project counts only if the action does happen inside it."""
    is_inside = claimed and is_plain(claimed) and is_within(cwd, claimed)
    return claimed if claimed and is_inside and not _NO_PROJECT.match(claimed) else cwd


@dataclass(frozen=True, slots=True)
class Folders:
    start: str  # what relative paths start from. The card must show it
    project: str

    def holds(self, path: str) -> bool:
        is_project = is_plain(self.start) and not _NO_PROJECT.match(self.project)
        return is_project and is_within(path, self.project)

    def short(self, path: str) -> str:
        if not self.holds(path):
            return path
        relative = posixpath.relpath(path, self.start)
        return relative if re.match(r"[\w.]", relative) else f"./{relative}"  # such as `~`

    def whole(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.start, path))

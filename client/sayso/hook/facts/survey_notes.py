"""Keeps a large project's survey from one call to the next, so only changed folders are listed.

The notes lie beside the profiles, where the agent may not write. A folder's time of change moves
whenever a name in it comes or goes, and no program can set it back.
"""

import marshal
import os
import time
from contextlib import suppress

from sayso import profile
from sayso.hook.facts.disk import entries
from sayso.hook.hashing import digest

SETTLED = 2.0  # seconds, since a second change within one tick of the clock leaves no mark
TRUSTED = 300  # seconds, for a file system that is late with its times

Stamp = tuple[int, int]
# Of one folder: its stamp, its number of entries, its subfolders, and its paths of each kind.
Note = tuple[Stamp, int, list[str], dict[str, list[str]]]


def stamp_of(folder: str) -> Stamp | None:
    """None if the folder has only just changed."""
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return (status.st_ino, status.st_ctime_ns) if time.time() - status.st_ctime > SETTLED else None


class Notes:
    """Losing them costs only time."""

    def __init__(self, project: str, patterns: dict[str, str]) -> None:
        self._folder = os.path.join(profile.folder_name(), "surveys")
        self._file = os.path.join(self._folder, digest(ascii([project, patterns]).encode()))
        self._began = time.time()
        self.by_folder: dict[str, Note] = {}
        with suppress(OSError, EOFError, ValueError, TypeError), open(self._file, "rb") as file:
            began, by_folder = marshal.loads(file.read())
            if 0 <= self._began - began < TRUSTED:
                self._began, self.by_folder = began, by_folder

    def save(self, by_folder: dict[str, Note]) -> None:
        with suppress(OSError):
            os.makedirs(self._folder, 0o700, exist_ok=True)
            with open(draft := f"{self._file}.{os.getpid()}", "wb") as file:
                file.write(marshal.dumps((self._began, by_folder)))
            os.replace(draft, self._file)
            for each in entries(self._folder):
                if time.time() - each.stat().st_mtime > TRUSTED:
                    os.remove(each.path)

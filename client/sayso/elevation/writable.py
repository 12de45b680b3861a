"""What the caller could change at a path, or anywhere below it. Run it with the caller's rights."""

import os
import re
import stat
from collections import deque
from collections.abc import Container, Iterator
from pathlib import Path

from sayso.elevation.ownership import steps_to

MOST_ENTRIES = 100_000
# The kernel's own folders. A link from another folder into them is still checked.
_NOT_SEARCHED = (Path("/proc"), Path("/sys"))
# For the command, `self` is the command. Its cwd, root and task entries lead on to other places.
_OWN_PROCESS = re.compile(r"/proc/(self/)?(fd/[012]|(net/)?(?!cwd|root|task|fd)[a-z_]+)")


class Writable:
    """Each answer is a phrase that says why a path cannot be relied on, or None if it can."""

    def __init__(self, trusted: Container[int]) -> None:
        self._is_trusted = os.getuid() in trusted
        self._searched: set[Path] = set()
        self._entries = 0

    def at(self, path: Path) -> str | None:
        for step, found in steps_to(path):
            if found is None:
                return None if _is_own_process(path) else f"{step} could lead anywhere"
            if self._may_write(step, found):
                return f"you can change {step}"
        return None

    def within(self, path: Path) -> str | None:
        if why := self.at(path):
            return why
        if not os.path.isdir(path):  # noqa: PTH112 (it never raises)
            return None
        folder = path.resolve()
        if why := self._above(folder) or self._below(folder):
            self._searched.clear()  # Some of those were only begun.
        return why

    def _above(self, folder: Path) -> str | None:
        """Programs look upwards too, for .git, a Makefile or a project's settings."""
        for parent in folder.parents:
            for entry in _listing(parent):
                is_settings = entry.name.startswith(".") or entry.name == "node_modules"
                if (is_settings or entry.is_file(follow_symlinks=False)) and (
                    why := self.at(Path(entry))
                ):
                    return why
        return None

    def _below(self, top: Path) -> str | None:
        ahead = deque([top])
        while ahead:
            folder = ahead.popleft()
            if folder in self._searched or any(map(folder.is_relative_to, _NOT_SEARCHED)):
                continue
            self._searched.add(folder)
            if os.access(folder, os.X_OK) and not os.access(folder, os.R_OK):
                return f"{folder} cannot be listed"
            for entry in _listing(folder):
                self._entries += 1
                if self._entries > MOST_ENTRIES:
                    return f"{top} is too large to check (over {MOST_ENTRIES:,} files)"
                if why := self._at_entry(entry):
                    return why
                if os.path.isdir(entry):  # noqa: PTH112
                    ahead.append(Path(entry).resolve())
        return None

    def _at_entry(self, entry: os.DirEntry[str]) -> str | None:
        if entry.is_symlink():
            return self.at(Path(entry))
        try:
            found = entry.stat()
        except OSError:  # It has gone, or its folder is closed to the caller.
            return None
        return f"you can change {entry.path}" if self._may_write(entry.path, found) else None

    def _may_write(self, path: Path | str, found: os.stat_result) -> bool:
        if not self._is_trusted and found.st_uid == os.getuid():
            return True
        # Writing to /dev/null or to a service's socket changes nothing that is read from it.
        if stat.S_ISCHR(found.st_mode) or stat.S_ISSOCK(found.st_mode):
            return False
        by_anyone = bool(found.st_mode & stat.S_IWOTH)
        return by_anyone or (not self._is_trusted and os.access(path, os.W_OK))


def _listing(folder: Path) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            yield from entries
    except OSError:
        return


def _is_own_process(path: Path) -> bool:
    for _ in range(3):  # As /etc/mtab leads to /proc/mounts, and /dev/stdout to /proc/self/fd/1.
        if _OWN_PROCESS.fullmatch(re.sub(r"^/dev/fd/", "/proc/self/fd/", str(path))):
            return True
        if not path.is_symlink():
            break
        path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))
    return False

"""Brings /etc into a sandbox that adds files of its own to it.

Nothing can be added to a read-only mount, so a folder that gains a file goes in by parts.
Bubblewrap reads the whole list of mounts again for each one that it adds, so small parts are
copied.
"""

import os
import resource
import stat
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import IO

from sayso_adapters.linux.find_private import is_private

ETC = Path("/etc")
_LARGEST_COPY, _MOST_COPIES = 100_000, 250  # each takes an open file
_FEW = 4  # entries, in a folder that is quicker to copy than to mount


class EtcParts:
    def __init__(self, added: Collection[Path], passed: Callable[[IO[bytes]], str]) -> None:
        """`passed` hands a file to bubblewrap, and returns its number."""
        self._added = set(map(str, added))
        self._gaining = {str(folder) for path in added for folder in path.parents}
        self._passed = passed
        self._room = min(_MOST_COPIES, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)

    def arguments(self) -> list[str]:
        return self._parts_of(str(ETC)) if str(ETC) in self._gaining else _mounted(str(ETC))

    def _parts_of(self, folder: str) -> list[str]:
        words, real_folder = ["--dir", folder], os.path.realpath(folder)
        with suppress(PermissionError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError, PermissionError):
                    words += self._part(entry, real_folder)
        return words

    def _part(self, entry: os.DirEntry[str], real_folder: str) -> list[str]:
        path = entry.path
        if path in self._added:
            return []
        if path in self._gaining:
            return self._parts_of(path) if entry.is_dir() and _is_public(path) else []
        if real_folder != os.path.dirname(path):  # noqa: PTH120
            # Behind a link nothing is masked, so it shows only if its real place does.
            return ["--symlink", f"{real_folder}/{entry.name}", path]
        if entry.is_symlink():
            return ["--symlink", os.readlink(path), path]  # noqa: PTH115 - pathlib is slow
        seen = entry.stat()
        if is_private(seen.st_mode):
            return []  # a mask takes its place
        if not self._room:
            return _mounted(path)
        with suppress(PermissionError):
            if entry.is_file() and seen.st_size <= _LARGEST_COPY:
                return self._copied(path)
            if entry.is_dir() and _holds_a_few_files(path):
                return self._parts_of(path)
        return _mounted(path)

    def _copied(self, path: str) -> list[str]:
        file = open(path, "rb", buffering=0)  # noqa: PTH123, SIM115 - `passed` closes it
        if is_private(mode := os.fstat(file.fileno()).st_mode):  # it has just been replaced
            file.close()
            return []
        self._room -= 1
        return ["--perms", f"{stat.S_IMODE(mode) & 0o777:04o}", "--file", self._passed(file), path]


def _is_public(folder: str) -> bool:
    real = Path(folder).resolve()
    return not any(is_private(each.stat().st_mode) for each in (real, *real.parents))


def _holds_a_few_files(folder: str) -> bool:
    with os.scandir(folder) as entries:
        return not any(
            count >= _FEW or entry.is_dir(follow_symlinks=False)
            for count, entry in enumerate(entries)
        )


def _mounted(path: str) -> list[str]:
    return ["--ro-bind-try", path, path]

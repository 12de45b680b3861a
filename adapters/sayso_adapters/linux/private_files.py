"""What a stranger could not read. An owner needs no capability to, so a sandbox must mask it."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import MsgspecError, Struct, msgpack

# They hold most of a system's files, and only its package manager writes there. That adds or
# replaces a file by its name, which changes the folder, so a look at the folders is enough.
_PACKAGED = frozenset(f"/usr/{name}" for name in ("include", "lib", "lib64", "share", "src"))
_TRUSTED_SECONDS = 24 * 3600


class _Found(Struct):
    at: float
    folders: dict[bytes, int]  # when each last changed
    private: list[bytes]


def is_private(mode: int) -> bool:
    if stat.S_ISDIR(mode):
        return not (mode & stat.S_IROTH and mode & stat.S_IXOTH)
    # A socket or a pipe still works on a read-only mount.
    return not (stat.S_ISREG(mode) and mode & stat.S_IROTH)


def private_in(folder: Path, notes: Path | None) -> Iterator[Path]:
    """`notes` is a folder out of any agent's reach, where a search is kept for the next start."""
    return (Path(os.fsdecode(each)) for each in _search(os.fsencode(folder), notes, {}))


def _search(folder: bytes, notes: Path | None, folders: dict[bytes, int]) -> Iterator[bytes]:
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                if entry.is_symlink():
                    continue
                if is_private(entry.stat().st_mode):
                    yield entry.path
                elif notes and entry.is_dir() and os.fsdecode(entry.path) in _PACKAGED:
                    yield from _noted(entry.path, notes / f"private-in-{os.fsdecode(entry.name)}")
                elif entry.is_dir():
                    folders[entry.path] = entry.stat().st_ctime_ns
                    yield from _search(entry.path, notes, folders)
            except FileNotFoundError:
                continue
            except PermissionError:
                yield entry.path


def _noted(folder: bytes, note: Path) -> list[bytes]:
    with suppress(OSError, MsgspecError):
        found = msgpack.decode(note.read_bytes(), type=_Found)
        is_recent = 0 <= time.time() - found.at < _TRUSTED_SECONDS
        if is_recent and all(_changed_at(each) == at for each, at in found.folders.items()):
            return found.private
    found = _Found(time.time(), {folder: _changed_at(folder)}, [])
    found.private += _search(folder, None, found.folders)
    with suppress(OSError):  # the next start searches again
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.write_bytes(msgpack.encode(found))
    return found.private


def _changed_at(folder: bytes) -> int:
    return os.lstat(folder).st_ctime_ns

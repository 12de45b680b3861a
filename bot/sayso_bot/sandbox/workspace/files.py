"""Reads and walks where an agent could have written, and follows no link there."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MOST_BYTES = 1 << 24
# Past the kernel's limit of 4,096, a folder could not be looked into by its path.
LONGEST_PATH = 3500


def is_direct(path: Path) -> bool:
    """Whether no step of the path is a link."""
    return os.path.realpath(path) == str(path)


def is_file(path: Path) -> bool:
    return os.path.isfile(path) and is_direct(path)  # noqa: PTH113 - Path raises for a closed folder


def is_folder(path: Path) -> bool:
    return os.path.isdir(path) and is_direct(path)  # noqa: PTH112


def read(path: Path, most: int = _MOST_BYTES) -> str:
    """The start of a plain file. Anything else, or a file behind a link, is empty."""
    try:
        handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except (OSError, ValueError):
        return ""
    try:
        status = os.fstat(handle)
        if stat.S_ISREG(status.st_mode) and Path(f"/proc/self/fd/{handle}").readlink() == path:
            return os.fsdecode(os.read(handle, min(most, status.st_size)))
        return ""
    finally:
        os.close(handle)


def write(path: Path, text: str) -> Path:
    """For sayso's own folders only."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(os.fsencode(text))
    return path


def make_as_owner(path: Path, *, is_folder: bool) -> None:
    """Makes it, and the folders above it. Under root, each belongs to its folder's owner."""
    if not os.path.lexists(path.parent):
        make_as_owner(path.parent, is_folder=True)
    if not is_direct(path.parent):
        raise NotADirectoryError(f"{path.parent} lies behind a link")
    if is_folder:
        path.mkdir()
    else:
        path.touch(exist_ok=False)
    owner = path.parent.stat()
    give(path, owner.st_uid, owner.st_gid)


def write_as_owner(path: Path, text: str) -> None:
    """A new file, since the old one could be a link of either kind."""
    allow(path.parent, stat.S_IRWXU)
    path.unlink(missing_ok=True)
    make_as_owner(path, is_folder=False)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
        file.write(os.fsencode(text))


def allow(path: Path | str, bits: int) -> None:
    """Gives the owner back a right, which an agent may have taken away to hide something."""
    with suppress(OSError):
        status = os.lstat(path)
        if status.st_mode & bits != bits and not stat.S_ISLNK(status.st_mode):
            Path(path).chmod(status.st_mode | bits)


def walk(top: Path) -> Iterator[tuple[str, dict[str, os.DirEntry[str]]]]:
    """Each folder with its entries by name. The caller may drop those that it need not enter."""
    waiting = [str(top)] if is_folder(top) else []
    while waiting:
        folder = waiting.pop()
        allow(folder, stat.S_IRUSR | stat.S_IXUSR)
        try:
            with os.scandir(folder) as listed:
                entries = {entry.name: entry for entry in listed}
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue  # gone, or another user's, and so closed to the agent too
        yield folder, entries
        if not is_too_deep(folder):
            waiting += [e.path for e in entries.values() if e.is_dir(follow_symlinks=False)]


def is_too_deep(folder: str) -> bool:
    return len(os.fsencode(folder)) > LONGEST_PATH


def give(top: Path, uid: int, gid: int) -> None:
    """Root hands over a folder that it has just made."""
    if os.geteuid() == 0:
        os.lchown(top, uid, gid)
        for _, entries in walk(top):
            for entry in entries.values():
                os.lchown(entry.path, uid, gid)


def remove(top: Path) -> None:
    for folder, _ in walk(top):
        allow(folder, stat.S_IRWXU)
    with suppress(RecursionError):
        shutil.rmtree(top, ignore_errors=True)

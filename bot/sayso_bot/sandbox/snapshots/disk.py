"""Reaches files through directory descriptors, so that no link is ever followed."""

# Pathlib has no bytes, and is too slow for every file of a project.
# ruff: noqa: PTH101, PTH123, PTH208

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from sayso_bot.sandbox.snapshots.model import MB, name_of, parent

PASS, LIST, CHANGE = stat.S_IXUSR, stat.S_IXUSR | stat.S_IRUSR, stat.S_IRWXU


@contextmanager
def held(folder: int, name: bytes, kind: int, needs: int = 0) -> Iterator[int]:
    """A handle on one name. The permissions that it needs are lent to it meanwhile."""
    handle = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
    lent = None
    try:
        seen = os.fstat(handle)
        if stat.S_IFMT(seen.st_mode) != kind:
            raise FileNotFoundError(0, "It, or a folder above it, has been replaced")
        # A hard link shares its mode with a file that may lie outside.
        is_alone = kind == stat.S_IFDIR or seen.st_nlink == 1
        if needs & ~seen.st_mode and is_alone and seen.st_uid == os.geteuid():
            with suppress(OSError):  # a read-only disk; the use itself then says what is wrong
                set_mode(handle, seen.st_mode | needs)
                lent = seen.st_mode
        yield handle
    finally:
        if lent is not None:
            set_mode(handle, lent)
        os.close(handle)


def set_mode(handle: int, mode: int) -> None:
    os.chmod(_path_of(handle), mode)


def names_in(folder: int) -> list[bytes]:
    return os.listdir(_path_of(folder))


def _path_of(handle: int) -> bytes:
    return b"/proc/self/fd/%d" % handle


@contextmanager
def folder_at(path: bytes, needs: int = PASS, *, make: bool = False) -> Iterator[int]:
    with ExitStack() as stack:
        handle = os.open("/", os.O_PATH)
        stack.callback(os.close, handle)
        names = path.split(b"/")[1:]
        for depth, name in enumerate(names, 1):
            if make and look(handle, name) is None:
                os.mkdir(name, dir_fd=handle)
            wanted = needs if depth == len(names) else PASS
            handle = stack.enter_context(held(handle, name, stat.S_IFDIR, wanted))
        yield handle


@contextmanager
def reading(folder: int, name: bytes) -> Iterator[BinaryIO]:
    with (
        held(folder, name, stat.S_IFREG, stat.S_IRUSR) as handle,
        open(_path_of(handle), "rb") as file,
    ):
        yield file


def look(folder: int, name: bytes) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def read(path: bytes, limit: int = 200 * MB) -> bytes:
    """The start of a regular file, or nothing if there is none to read."""
    try:
        with folder_at(parent(path)) as folder, reading(folder, name_of(path)) as file:
            return file.read(min(limit, os.fstat(file.fileno()).st_size))
    except OSError:
        return b""

"""Tells when a file is replaced from outside, which makes the kernel drop the mount over it."""

import asyncio
import ctypes
import os
import struct
from collections.abc import Generator, Iterable
from contextlib import suppress
from pathlib import Path

from sayso_adapters.linux.sandbox import SandboxError

_ATTRIB, _DELETE_SELF, _MOVE_SELF, _DONT_FOLLOW = 0x4, 0x400, 0x800, 0x2000000
_IS_DIR = 0x40000000
_EVENT = struct.Struct("iIII")  # the watch, what happened, a cookie, and the length of a name


class Watch:
    """Uses inotify, so that a sandbox is ended at once and not at the next look."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.lost: Path | None = None
        self._watched: dict[int, tuple[Path, int]] = {}
        self._handle = -1
        libc = ctypes.CDLL(None, use_errno=True)
        for path in paths:
            if self._handle < 0:
                self._handle = _checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), path)
            status = path.lstat()
            # While a replaced file is still open somewhere, only its count of links changes.
            events = _DELETE_SELF | _MOVE_SELF | _DONT_FOLLOW | (0 if path.is_dir() else _ATTRIB)
            number = libc.inotify_add_watch(self._handle, os.fsencode(path), events)
            if number < 0 and not os.access(path, os.R_OK):
                continue  # another user's, which the agent cannot read either
            self._watched[_checked(number, path)] = path, status.st_ino

    def __await__(self) -> Generator[object, None, None]:
        return self._wait().__await__()

    async def _wait(self) -> None:
        loop, stirred = asyncio.get_running_loop(), asyncio.Event()
        if self._handle < 0:
            await stirred.wait()
        handle = os.dup(self._handle)  # a cancelled wait may outlive `close`
        loop.add_reader(handle, stirred.set)
        try:
            while not self.check():
                await stirred.wait()
                stirred.clear()
        finally:
            loop.remove_reader(handle)
            os.close(handle)

    def check(self) -> Path | None:
        with suppress(BlockingIOError):
            while self._handle >= 0 and not self.lost:
                for number, event, _, _ in _EVENT.iter_unpack(os.read(self._handle, 4096)):
                    # An overflow names no watch, and any of them may have been lost in it.
                    path, inode = self._watched.get(number) or next(iter(self._watched.values()))
                    if event & ~_IS_DIR != _ATTRIB or _inode(path) != inode:
                        self.lost = path
        return self.lost

    def close(self) -> None:
        if self._handle >= 0:
            os.close(self._handle)
            self._handle = -1


def _inode(path: Path) -> int | None:
    with suppress(OSError):
        return path.lstat().st_ino
    return None


def _checked(result: int, path: Path) -> int:
    if result < 0:
        raise SandboxError(
            f"{path} cannot be watched: {os.strerror(ctypes.get_errno())}. Raise the sysctls "
            "fs.inotify.max_user_instances and fs.inotify.max_user_watches."
        )
    return result

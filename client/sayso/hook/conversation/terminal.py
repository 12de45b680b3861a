"""Tells whether someone is typing at a terminal, without taking or seeing their keys."""

import fcntl
import os
import sys
import termios
from contextlib import suppress


class Terminal:
    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        # A program that draws a screen takes each key as it comes, and not whole lines.
        self.shows_a_screen = not termios.tcgetattr(self._descriptor)[3] & termios.ICANON
        self._at_first = self._input()

    def last_key(self) -> float:
        """When a program last read from it, as `w` reports. Linux notes that every 8 seconds."""
        return os.fstat(self._descriptor).st_atime

    def has_had_a_key(self) -> bool:
        return self._input() != self._at_first

    def _input(self) -> tuple[float, int]:
        unread = 0
        with suppress(OSError):  # it has been closed
            count = fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4))
            unread = int.from_bytes(count, sys.byteorder)
        return self.last_key(), unread

    def say(self, line: str) -> None:
        with suppress(OSError):
            os.write(self._descriptor, f"\r\nsayso: {line}\r\n".encode())


def opened(path: str | None) -> Terminal | None:
    with suppress(OSError, termios.error):
        return Terminal(path) if path else None
    return None

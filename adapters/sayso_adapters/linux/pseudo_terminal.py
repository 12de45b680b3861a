"""Gives a sandbox a terminal of its own, so that it never holds the user's."""

import os
import re
import select
import termios
import threading
import tty
from contextlib import ExitStack, suppress

_MODE = re.compile(rb"\x1b\[\?([\d;]{1,40})([hl])")
# The cursor is shown. The second screen, and reports of the mouse, focus and pastes, are off.
_USUAL_MODES = {b"25": b"h"} | dict.fromkeys(b"1000 1002 1003 1004 1006 1049 2004".split(), b"l")


class PseudoTerminal:
    """Stands in for each of stdin, stdout and stderr that is a terminal."""

    def __init__(self, owner: tuple[int, int]) -> None:
        self._owner = owner
        self._modes: dict[bytes, bytes] = {}  # how the program last set each
        self._real = [number for number in range(3) if os.isatty(number)]
        self._stack = ExitStack()
        self.streams: list[int | None] = [None, None, None]

    def __enter__(self) -> "PseudoTerminal":
        if not self._real:
            return self
        self._ours, theirs = os.openpty()
        self._stack.callback(os.close, self._ours)
        os.fchown(theirs, self._owner[0], -1)
        termios.tcsetattr(theirs, termios.TCSANOW, termios.tcgetattr(self._real[0]))
        self.resize()
        self.streams = [theirs if number in self._real else None for number in range(3)]
        if self._real[0] == 0 and _is_in_foreground():
            self._pass_keys()
        output = threading.Thread(target=self._pass_output, daemon=True)
        output.start()
        self._stack.callback(self._reset)
        self._stack.callback(output.join)
        self._stack.callback(os.close, theirs)  # the output ends when its last holder is gone
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self._real = []

    def resize(self) -> None:
        if self._real:
            with suppress(termios.error):
                termios.tcsetwinsize(self._ours, termios.tcgetwinsize(self._real[0]))

    def _note_modes(self, output: bytes) -> None:
        for numbers, state in _MODE.findall(output):
            self._modes |= {each: state for each in numbers.split(b";") if each in _USUAL_MODES}

    def _reset(self) -> None:
        """A program that was killed could not put the screen back."""
        for number, usual in _USUAL_MODES.items():
            if self._modes.get(number, usual) != usual:
                with suppress(OSError):
                    _write_all(self._screen, b"\x1b[?" + number + usual)

    @property
    def _screen(self) -> int:
        return 1 if 1 in self._real else self._real[-1]

    def _pass_keys(self) -> None:
        before = termios.tcgetattr(0)
        tty.setraw(0, termios.TCSANOW)
        if self._real != [0, 1, 2]:  # a pipe's other end may print here too
            raw = termios.tcgetattr(0)
            raw[tty.OFLAG] = before[tty.OFLAG]
            termios.tcsetattr(0, termios.TCSANOW, raw)
        self._stack.callback(_restore, before)
        stopped, stop = os.pipe()
        self._stack.callback(os.close, stop)

        def copy() -> None:
            with suppress(OSError):
                while stopped not in select.select([0, stopped], [], [])[0]:
                    if not (keys := os.read(0, 4096)):
                        break
                    _write_all(self._ours, keys)
            os.close(stopped)

        threading.Thread(target=copy, daemon=True).start()

    def _pass_output(self) -> None:
        with suppress(OSError):
            while data := os.read(self._ours, 65536):
                self._note_modes(data)
                with suppress(OSError):  # with the screen gone, the program must still not block
                    _write_all(self._screen, data)


def _is_in_foreground() -> bool:
    """A job in the background would be stopped for touching the keyboard."""
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return True


def _restore(settings: list[object]) -> None:
    """Unread input goes, or the terminal's replies to the program would reach the user's shell."""
    with suppress(termios.error):
        termios.tcsetattr(0, termios.TCSAFLUSH, settings)  # type: ignore[arg-type]


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        select.select([], [descriptor], [])
        data = data[os.write(descriptor, data) :]

"""A terminal as a person's: it is the command's own, and it answers a program's questions."""

import fcntl
import os
import re
import select
import termios
import time

from tests.start.scene import PATIENCE

_CONTROL = re.compile(rb"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_][^\x07\x1b]*(\x07|\x1b\\)|.)|\s")
_REPLIES = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62;22c"}


class Terminal:
    def __init__(self, person, *args, env=None):
        self._ours, self.device = os.openpty()
        self.resize(40, 120)
        self.settings = termios.tcgetattr(self.device)
        self.output, self._seen = b"", 0
        self.process = person.spawn(
            *args,
            env={"TERM": "xterm-256color", "COLORTERM": "truecolor", **(env or {})},
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.device),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
        os.close(self.device)

    def resize(self, rows, columns):
        termios.tcsetwinsize(self._ours, (rows, columns))

    def type(self, keys):
        self._seen = len(self.output)
        os.write(self._ours, keys.encode())

    def expect(self, text):
        """Waits for it among what came since the last keys, however it is spaced or coloured."""
        wanted = "".join(text.split()).encode()
        self._until(lambda: wanted in _CONTROL.sub(b"", self.output[self._seen :]))

    def press(self, key, until):
        """Again and again, as a program may take a quick Enter for a paste, or want two Ctrl-C."""
        next_press = 0.0

        def has_worked():
            nonlocal next_press
            if not (is_met := until()) and time.monotonic() > next_press:
                os.write(self._ours, key.encode())
                next_press = time.monotonic() + 0.3
            return is_met

        self._until(has_worked)

    def wait_for(self, probe):
        """With no key pressed."""
        found = []
        self._until(lambda: found.append(probe()) or found[-1])
        return found[-1]

    def is_as_it_was(self):
        return termios.tcgetattr(self.device) == self.settings

    def exit_status(self):
        self._until(lambda: self.process.poll() is not None and not self._read())
        return self.process.returncode

    def _until(self, is_met):
        deadline = time.monotonic() + PATIENCE
        while not is_met():
            is_over = self.process.poll() is not None
            if (not self._read() and is_over and not is_met()) or time.monotonic() > deadline:
                raise AssertionError(_CONTROL.sub(b" ", self.output).decode(errors="replace"))

    def _read(self):
        if not select.select([self._ours], [], [], 0.05)[0]:
            return False
        self.output += (data := os.read(self._ours, 65536))
        for question, reply in _REPLIES.items():
            os.write(self._ours, reply * data.count(question))
        return True

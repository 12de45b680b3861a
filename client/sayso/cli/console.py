"""One invocation's output and connection. Results go to stdout, progress to stderr."""

import json
import os
import sys
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sayso import profile
from sayso.cli.signals import Signals
from sayso.client import Client
from sayso.errors import Invalid, Json, SaysoError
from sayso.light_typing import TYPE_CHECKING
from sayso.transport import UNIX, Transport, timestamp

if TYPE_CHECKING:
    from typing import Literal, TextIO

CLEAR_LINE = "\r\x1b[K"


class Console:
    def __init__(self) -> None:
        self.as_json = False
        self.profile_name: str | None = None
        self.signals = Signals()
        self._last_notice = ""
        self._counting = False

    def connect(self, role: 'Literal["agent", "approver", "either"]') -> Client:
        found = profile.load(self.profile_name)
        key, names = {
            "agent": (found.key, "SAYSO_KEY"),
            "approver": (found.approver_key, "SAYSO_APPROVER_KEY"),
            "either": (found.approver_key or found.key, "SAYSO_KEY or SAYSO_APPROVER_KEY"),
        }[role]
        if not key and (role == "approver" or not found.url.startswith(UNIX)):
            field = "approver_key" if role == "approver" else "key"
            raise Invalid(
                "no_key",
                f"No key. Set {names}, or `{field}` in the profile if you use one. "
                "The operator makes one with: saysod key issue NAME",
            )
        return Client(Transport(found.url, key, found.ca, self._pause))

    def result(self, value: Json, *lines: str) -> None:
        """Print `value` under --json, and `lines` otherwise."""
        for line in [json.dumps(value)] if self.as_json else lines:
            _write(sys.stdout, escape(line) + "\n")

    def verbatim(self, value: Json, text: str) -> None:
        """Like `result`, for a text that a program must get as it is. A terminal gets escapes."""
        if self.as_json or sys.stdout.isatty():
            self.result(value, *text.split("\n"))
        else:
            _write(sys.stdout, text + "\n")

    def say(self, *lines: str) -> None:
        for line in lines:
            _write(sys.stderr, (CLEAR_LINE if self._counting else "") + escape(line) + "\n")

    def confirm(self, question: str, *shown: str) -> bool:
        """Print `shown`, and ask. What a person typed before they could read it is no answer."""
        self.say(*shown)
        if os.isatty(0):
            termios.tcflush(0, termios.TCIFLUSH)
        _write(sys.stderr, f"{escape(question)} [y/N] ")
        answer = sys.stdin.buffer.readline()
        self.say("")
        return answer.strip().lower() in (b"y", b"yes")

    def fail(self, error: SaysoError) -> None:
        self.result(error.problem)
        self.say(f"sayso: {error.detail}")

    @contextmanager
    def countdown(self, seconds_left: Callable[[], float]) -> Iterator[None]:
        """Keep the time left on the last line of a terminal. A log or a pipe gets nothing."""
        if not sys.stderr.isatty():
            yield
            return
        import threading

        done = threading.Event()

        def tick() -> None:
            while not done.is_set():
                _write(sys.stderr, f"{CLEAR_LINE}{clock(seconds_left())} left")
                done.wait(1)

        thread = threading.Thread(target=tick, daemon=True)
        self._counting = True
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self._counting = False
            _write(sys.stderr, CLEAR_LINE)

    def _pause(self, seconds: float, why: SaysoError) -> None:
        # The first short pauses pass in silence, since most outages end within them.
        if seconds >= 1 and why.code != self._last_notice:
            self._last_notice = why.code
            cause = "is not answering" if why.code == "unreachable" else "asks for fewer calls"
            self.say(f"The gate {cause}; still trying.")
        with self.signals.held(False):
            time.sleep(seconds)


def escape(text: str) -> str:
    """Spell out control, bidi and invisible characters, so that text cannot redraw a terminal."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c == "\t" else c.encode("unicode_escape").decode() for c in text
    )


def local_time(moment: str) -> str:
    """A time of the gate's, in this terminal's zone."""
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(timestamp(moment)))


def clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}"


def _write(stream: "TextIO", text: str) -> None:
    stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding))
    stream.flush()

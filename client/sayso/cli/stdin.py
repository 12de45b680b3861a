"""The input of `sayso run`: read before the ask, so that the command gets only what was shown."""

# ruff: noqa: PTH116, PTH123
# pathlib is slow to import.

import os
import select
import stat

from sayso.binding import as_text, reading, unbindable
from sayso.credentials import is_credential
from sayso.errors import Json

LIMIT = 32_768
# Agents' shells and CI leave a pipe open that never gets data, so silence cannot be waited out.
FIRST_BYTE_SECONDS = 1.0
NEXT_BYTE_SECONDS = 5.0
OTHER_WAYS = "Name a file as an argument instead, or add </dev/null if the command needs no input."


class Stdin:
    def __init__(self, *, wait_for_end: bool) -> None:
        self.text = ""
        self.is_terminal = os.isatty(0)
        self._silent_pipe: int | None = None
        if self.is_terminal or _is_closed_or_null():
            return
        with reading("stdin"):
            if stat.S_ISREG(os.fstat(0).st_mode):
                self.text = _checked(_read_file())
            elif wait_for_end or _is_ready(0, FIRST_BYTE_SECONDS):
                self.text = _checked(_read_stream(None if wait_for_end else NEXT_BYTE_SECONDS))
            else:
                self._silent_pipe = os.dup(0)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)

    @property
    def params(self) -> Json:
        """Empty when there is no input, so that such a command keeps its digest."""
        if self.is_terminal:
            return {"stdin": {"terminal": True}}
        return {"stdin": {"text": self.text}} if self.text else {}

    @property
    def was_silent(self) -> bool:
        return self._silent_pipe is not None

    def arrived_late(self) -> bool:
        if self._silent_pipe is None or not _is_ready(self._silent_pipe, 0):
            return False
        with reading("stdin"):
            if os.read(self._silent_pipe, 1):
                return True
        self._silent_pipe = None  # It has ended, empty.
        return False

    def pass_on(self) -> None:
        """Make the text that was read this process's stdin again."""
        if self.text:
            import tempfile  # which is slow to import, and most commands get no input

            with tempfile.TemporaryFile() as file:
                file.write(self.text.encode())
                file.seek(0)
                os.dup2(file.fileno(), 0)


def _is_closed_or_null() -> bool:
    try:
        return os.path.samestat(os.fstat(0), os.stat(os.devnull))
    except OSError:
        return True


def _is_ready(descriptor: int, seconds: float | None) -> bool:
    return bool(select.select([descriptor], [], [], seconds)[0])


def _read_file() -> bytes:
    if is_credential(path := os.path.realpath("/dev/fd/0")):
        raise unbindable(f"Stdin goes on the card, and {path} may hold a credential. {OTHER_WAYS}")
    # The position stays, for a shell loop that reads the same file.
    return os.pread(0, LIMIT + 1, os.lseek(0, 0, os.SEEK_CUR))


def _read_stream(longest_pause: float | None) -> bytes:
    data = b""
    while len(data) <= LIMIT:
        if not _is_ready(0, longest_pause):
            raise unbindable(
                "Stdin has data but does not end, so it cannot be shown whole. Pass --stdin to "
                "wait for its end, or add </dev/null if the command needs no input."
            )
        if not (chunk := os.read(0, LIMIT + 1)):
            break
        data += chunk
    return data


def _checked(data: bytes) -> str:
    text = as_text(data)
    if text is None or len(data) > LIMIT:
        fault = f"over {LIMIT:,} bytes" if len(data) > LIMIT else "not UTF-8 text"
        raise unbindable(f"Stdin cannot be shown on the card, since it is {fault}. {OTHER_WAYS}")
    return text

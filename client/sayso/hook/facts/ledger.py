"""Remembers the files that the agent wrote, which it may therefore write over again."""

import json
import os
import time
from contextlib import suppress
from functools import cached_property

from sayso.hook.facts.disk import content, is_within
from sayso.hook.hashing import digest

MOST = 500
# Where a command's output is not known in advance, what is written this soon counts as that.
WRITTEN_WITHIN = 60
_SCRATCH = "scratch"


class Ledger:
    """Two hooks at once may lose each other's entries. That only costs a question."""

    def __init__(self) -> None:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        self.folder = os.path.join(state, "sayso")
        self._file = os.path.join(self.folder, "written.json")
        self._expected: dict[str, str | None] = {}
        self._forgotten: list[str] = []

    def is_own(self, path: str, held: bytes) -> bool:
        match self._entries.get(path):
            case [str(known), float(allowed_at)] if not known:
                return -2 <= os.stat(path).st_mtime - allowed_at <= WRITTEN_WITHIN
            case [str(known), _]:
                return known == digest(held)
        return False

    def is_scratch(self, path: str) -> bool:
        return f"{_SCRATCH} {path}" in self._entries

    def expect(self, path: str, data: bytes | None) -> None:
        is_second_write = path in self._expected
        self._expected[path] = "" if data is None or is_second_write else digest(data)

    def expect_scratch(self, path: str) -> None:
        self._expected[f"{_SCRATCH} {path}"] = ""

    def forget(self, path: str) -> None:
        """With all that is under it, since a folder brings its own files along."""
        under = [each for each in self._entries if each.startswith(f"{path}/")]
        self._expected |= dict.fromkeys([path, f"{_SCRATCH} {path}", *under])
        self._forgotten.append(path)

    def save(self) -> None:
        """For when the call has been allowed."""
        if not self._expected:
            return
        kept = [pair for pair in self._read().items() if pair[0] not in self._expected]
        # What a call moves somewhere is not the agent's, whatever else that call writes there.
        new = [
            (path, [to, time.time()])
            for path, to in self._expected.items()
            if to is not None and not any(is_within(path, each) for each in self._forgotten)
        ]
        with suppress(OSError):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            with open(draft := f"{self._file}.{os.getpid()}", "w") as file:
                json.dump(dict([*kept, *new][-MOST:]), file)
            os.replace(draft, self._file)

    @cached_property
    def _entries(self) -> dict[str, object]:
        return self._read()

    def _read(self) -> dict[str, object]:
        try:
            return dict(json.loads(content(self._file)))
        except (OSError, ValueError, TypeError):
            return {}

"""Two files for each session: which run of the hook is the newest, and when it last posted."""

import os
import time
from contextlib import suppress
from hashlib import sha256

from sayso import profile

LIFETIME = 7 * 86400  # seconds


class TurnFiles:
    def __init__(self, session: str) -> None:
        name = sha256(session.encode()).hexdigest()
        self._newest = profile.folder() / "turns" / name
        self._posted = self._newest.with_suffix(".posted")
        self._ours = ""

    def claim(self) -> None:
        """Any earlier run that still waits for the person is now out of date."""
        with suppress(OSError):
            self._newest.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._newest.write_text(ours := os.urandom(8).hex())
            self._ours = ours
            for each in self._newest.parent.iterdir():
                if time.time() - each.stat().st_mtime > LIFETIME:
                    each.unlink()

    def is_outdated(self) -> bool:
        try:
            return bool(self._ours) and self._newest.read_text() != self._ours
        except OSError:
            return True

    def note_posted(self) -> None:
        with suppress(OSError):
            self._posted.touch()

    def has_posted_since(self, moment: float) -> bool:
        with suppress(OSError):
            return self._posted.stat().st_mtime > moment
        return False

    def clear(self) -> None:
        for each in (self._newest, self._posted):
            with suppress(OSError):
                each.unlink()

"""The gate's time, which goes back only when told to."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], datetime]

SLACK = timedelta(seconds=10)


def system_clock() -> datetime:
    return datetime.now(UTC)


class ForwardClock:
    """Waits out a small step back of its source, and runs on by itself after a large one."""

    def __init__(self, source: Clock) -> None:
        self.source = source
        self.set(source())

    def set(self, time: datetime) -> None:
        self.latest, self._lead = time, timedelta()

    def now(self) -> datetime:
        now = self.source() + self._lead
        if now > self.latest:
            self.latest = now
        elif self.latest - now > SLACK:
            self._lead += self.latest - now  # standing still would keep every token alive
        return self.latest

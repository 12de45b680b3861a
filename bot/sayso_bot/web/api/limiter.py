"""Calls a minute, for each principal. Each process counts for itself."""

from collections import defaultdict, deque
from datetime import datetime, timedelta

from sayso_gate.errors import Refusal

_MINUTE = timedelta(minutes=1)


class Limiter:
    def __init__(self) -> None:
        self._calls: defaultdict[str, deque[datetime]] = defaultdict(deque)

    def count(self, name: str, limit: int, now: datetime) -> None:
        self.require_room(name, limit, now)
        self.add(name, now)

    def add(self, name: str, now: datetime) -> None:
        self._calls[name].append(now)

    def require_room(self, name: str, limit: int, now: datetime) -> None:
        calls = self._calls[name]
        while calls and not timedelta() <= now - calls[0] < _MINUTE:
            calls.popleft()
        if len(calls) >= limit:
            raise Refusal(
                "rate_limited",
                f"{name}: {limit} calls in a minute is the limit (limits.calls_per_minute).",
                retry_after=(calls[0] + _MINUTE - now).total_seconds(),
            )

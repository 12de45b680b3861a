"""What Discord's headers have said about when we may call again."""

import math
from collections.abc import Callable, Mapping
from datetime import datetime

from sayso_adapters.discord.wire.errors import RateLimited

_UNEXPLAINED_PAUSE = 60.0  # a 429 from Discord's proxy may say nothing about how long
_LONGEST_PAUSE = 3600.0  # or one wild answer would silence the channel for good


class RateLimits:
    """Refuses a call that would earn a 429. It never sleeps: the caller owns the schedule.

    A call that `gives_way` leaves the last of an allowance to the others, and a 429 that it earns
    does not stop those.
    """

    def __init__(self, clock: Callable[[], datetime]) -> None:
        self._clock = clock
        self._buckets: dict[str, str] = {}  # several routes can share one allowance
        self._closed_until: dict[tuple[str, str], float] = {}
        self._scarce_until: dict[tuple[str, str], float] = {}
        self._all_closed_until = 0.0

    def check(self, route: str, resource: str, gives_way: bool) -> None:
        key = self._key(route, resource)
        scarce_until = self._scarce_until.get(key, 0) if gives_way else 0
        until = max(self._all_closed_until, self._closed_until.get(key, 0), scarce_until)
        if (wait := until - self._now()) > 0:
            raise RateLimited(wait)

    def learn(self, route: str, resource: str, headers: Mapping[str, str]) -> None:
        if bucket := headers.get("X-RateLimit-Bucket"):
            self._buckets[route] = bucket
        remaining = headers.get("X-RateLimit-Remaining")
        if remaining in ("0", "1"):
            wait = _seconds(headers.get("X-RateLimit-Reset-After")) or 0
            closed = self._closed_until if remaining == "0" else self._scarce_until
            closed[self._key(route, resource)] = self._now() + wait

    def back_off(
        self,
        route: str,
        resource: str,
        gives_way: bool,
        headers: Mapping[str, str],
        body: Mapping[str, object],
    ) -> RateLimited:
        """Record a 429, and return the error to raise for it."""
        wait = (
            _seconds(body.get("retry_after"))
            or _seconds(headers.get("Retry-After"))
            or _UNEXPLAINED_PAUSE
        )
        if body.get("global", True):
            self._all_closed_until = self._now() + wait
        else:
            closed = self._scarce_until if gives_way else self._closed_until
            closed[self._key(route, resource)] = self._now() + wait
        return RateLimited(wait)

    def _key(self, route: str, resource: str) -> tuple[str, str]:
        return self._buckets.get(route, route), resource

    def _now(self) -> float:
        return self._clock().timestamp()


def _seconds(value: object) -> float | None:
    try:
        seconds = float(str(value))
    except ValueError:
        return None
    return min(seconds, _LONGEST_PAUSE) if 0 < seconds < math.inf else None

"""Keeps an agent whose calls are costly to a share of the service's time, so it slows only itself.

All calls run on one event loop. What one costs cannot be told from its size, since a small call can
load a huge request. So the time is measured, and the agent's next calls wait until it is paid off.
"""

from __future__ import annotations  # or each call would evaluate those of its inner functions

from asyncio import Lock, sleep
from collections.abc import Awaitable, Generator
from functools import lru_cache
from math import inf
from threading import get_ident
from time import monotonic as wall_clock
from time import thread_time
from types import coroutine
from typing import Any

from sayso_gate.core import Gate
from sayso_gate.principal import Principal
from sayso_gate.rule import P, Rule, T

SHARE = 0.15
COSTLY = 0.002  # seconds without a break; an ordinary call takes a tenth of that
FREE_SECONDS = 0.2  # so that an occasional large call never waits


def cpu_clock() -> float:
    """To within a millisecond, since an exact reading is a system call that slows every step."""
    return _cpu_time_in(int(wall_clock() * 1000), get_ident())


@lru_cache(maxsize=1)
def _cpu_time_in(millisecond: int, thread: int) -> float:
    return thread_time()


class UsedUp(Exception):
    pass


class TimeShare:
    def __init__(self) -> None:
        self._blocked_until = -inf
        self._queue = Lock()

    @property
    def is_used_up(self) -> bool:
        return wall_clock() < self._blocked_until

    async def wait(self) -> None:
        """Waiting calls go on one by one, in the order in which they came."""
        async with self._queue:
            await sleep(0)  # the one before is charged first
            while (seconds := self._blocked_until - wall_clock()) > 0:
                await sleep(seconds)

    def charge(self, seconds: float) -> None:
        with_all_free_time = wall_clock() - FREE_SECONDS / SHARE
        self._blocked_until = max(self._blocked_until, with_all_free_time) + seconds / SHARE


class Meter:
    """Charges one call to its caller's share."""

    def __init__(self, share: TimeShare) -> None:
        self.share = share
        self._is_costly = False

    @coroutine
    def run(self, work: Awaitable[T]) -> Generator[Any, None, T]:
        """Charges what `work` does itself, and not what others do while it waits."""
        steps = work.__await__()
        error: BaseException | None = None
        while True:
            began = cpu_clock()
            try:
                awaited = steps.throw(error) if error else steps.send(None)
            except StopIteration as done:
                result: T = done.value
                return result
            finally:
                if (seconds := cpu_clock() - began) > COSTLY:
                    self._is_costly = True
                    self.share.charge(seconds)
            try:
                error = None
                yield awaited
            except BaseException as thrown:  # a cancellation, which is the work's to handle
                error = thrown

    async def act(
        self, gate: Gate, rule: Rule[P, T], caller: Principal, /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Raises UsedUp, with nothing done, if the share is gone when the store gets to the rule.

        Many calls can be queued there before the first one shows what they cost.
        """
        began = None

        def metered(*given: Any, **named: Any) -> Awaitable[T]:
            nonlocal began
            if self.share.is_used_up and not self._is_costly:
                raise UsedUp
            began = wall_clock()
            return self.run(rule.function(*given, **named))

        try:
            return await gate.act(Rule(rule.audit_name, metered), caller, *args, **kwargs)
        finally:
            if began is not None and self._is_costly:  # no other change is written meanwhile
                self.share.charge(wall_clock() - began)

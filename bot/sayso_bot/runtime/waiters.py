"""Long polls. A commit wakes those who wait on its requests; nobody polls the store."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager

from sayso_gate.records import Request, Status
from sayso_gate.state import Change
from sayso_gate.view import View

Waiter = asyncio.Future[Request | None]


class Waiters:
    def __init__(self) -> None:
        self._waiting: dict[str, set[Waiter]] = {}
        self.closed = False

    @contextmanager
    def watching(self, request_id: str, seconds: float) -> Iterator[Waiter]:
        """Gives the request at its next change, or None when it is time to look again.

        Enter this before reading the request, or a change in between would be missed.
        """
        loop = asyncio.get_running_loop()
        waiter: Waiter = loop.create_future()
        timer = loop.call_later(seconds, _wake, waiter, None)
        others = self._waiting.setdefault(request_id, set())
        others.add(waiter)
        try:
            yield waiter
        finally:
            timer.cancel()
            others.remove(waiter)
            if not others:
                del self._waiting[request_id]

    async def wait_for(
        self,
        request_id: str,
        seconds: float,
        view: Callable[[], View],
        *,
        delivery: bool = False,
        resume: Callable[[], Awaitable[None]] | None = None,
    ) -> Request:
        """The request once it is decided, and with `delivery` also sent, or when the time is up.

        `resume` runs after each wait, and `view` is then taken afresh, since rights can be lost.
        """

        def is_over(request: Request) -> bool:
            return request.status is not Status.PENDING and not (delivery and request.is_queued)

        deadline = time.monotonic() + seconds
        changed: Request | None = None
        while True:
            left = deadline - time.monotonic()
            with self.watching(request_id, left) as change:
                request = await view().request(
                    request_id, changed if changed and is_over(changed) else None
                )
                if is_over(request) or left <= 0.001 or self.closed:
                    return request
                del request  # it may be large, and there may be thousands of waits
                changed = await change
            if resume:
                await resume()

    def on_commit(self, change: Change) -> None:
        latest = {record.id: record for record in change.writes if isinstance(record, Request)}
        for request_id, request in latest.items():
            for waiter in self._waiting.get(request_id, ()):
                _wake(waiter, request)

    def recheck(self, request_ids: Iterable[str]) -> None:
        """For what another process has changed."""
        for request_id in request_ids:
            for waiter in self._waiting.get(request_id, ()):
                _wake(waiter, None)

    def close(self) -> None:
        self.closed = True
        self.recheck(self._waiting)


def _wake(waiter: Waiter, request: Request | None) -> None:
    if not waiter.done():
        waiter.set_result(request)

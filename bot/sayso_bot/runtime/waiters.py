"""Long polls. A commit wakes those who wait on its requests; nobody polls the store."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sayso_gate.records import Request
from sayso_gate.state import Change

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

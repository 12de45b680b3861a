"""Blocking work on a thread of its own, which a function or a coroutine can wait for or abandon.

A pool would make one long wait queue behind others. And since an interrupt lands in the caller,
never in the work, a request cannot be created without its id becoming known.
"""

import asyncio
import logging
import threading
from _socket import SHUT_RDWR, socket
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from sayso.errors import SaysoError, Undecided

T = TypeVar("T")
log = logging.getLogger("sayso")


class Job:
    def __init__(self) -> None:
        self.undo: Callable[[], object] = lambda: None
        """What to tell the gate if the caller leaves. The work keeps it up to date."""
        self._abandoned = threading.Event()
        self._waiting = False
        self._connection: socket | None = None

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Mark calls that change nothing, and so may be cut off."""
        self._waiting = True
        try:
            yield
        finally:
            self._waiting, self._connection = False, None

    def _check(self, seconds: float = 0) -> None:
        if self._abandoned.wait(seconds):
            raise Undecided("interrupted", "Interrupted.")

    def _start(self, work: Callable[["Job"], T]) -> Future[T]:
        def run() -> T:
            _current.set(self)
            return work(self)

        return _spawn(run, daemon=True)

    def _abandon(self, running: Future[T]) -> Callable[[], None]:
        """Stop the work, and return what cleans up after it."""
        self._abandoned.set()
        if connection := self._connection:
            with suppress(OSError):
                # The plain method, since the TLS one is not safe during another thread's read.
                socket.shutdown(connection, SHUT_RDWR)

        def clean_up() -> None:
            running.exception()  # Waits, so that `undo` is final.
            self.undo()

        return clean_up


_current: ContextVar[Job] = ContextVar("job")


def pause(seconds: float, _why: SaysoError) -> None:
    """The transport's sleep between tries, which ends when the job is abandoned."""
    _current.get(Job())._check(seconds)


def on_connect(connection: socket) -> None:
    """See each connection before it is used, so that an abandoned job sends nothing more."""
    if job := _current.get(None):
        if job._waiting:
            job._connection = connection
        job._check()


def run(work: Callable[[Job], T]) -> T:
    job = Job()
    running = job._start(work)
    try:
        running.exception()
    except BaseException:
        last_call(job._abandon(running)).result()
        raise
    return running.result()


async def run_async(work: Callable[[Job], T]) -> T:
    job = Job()
    running = job._start(work)
    try:
        await finished(running)
    except asyncio.CancelledError:
        await finished(last_call(job._abandon(running)))
        raise
    return running.result()


def last_call(call: Callable[[], object]) -> Future[None]:
    """Start a last call to the gate. It outlives a cancelled caller, and delays the exit."""

    def attempt() -> None:
        try:
            call()
        except SaysoError as error:
            # Raising would hide what really happened to the caller's action.
            log.warning("The gate was not told how a request ended: %s", error)

    return _spawn(attempt, daemon=False)


async def finished(future: Future[T]) -> None:
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    await done.wait()


def _spawn(call: Callable[[], T], *, daemon: bool) -> Future[T]:
    future: Future[T] = Future()

    def record_result() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=record_result, name="sayso", daemon=daemon).start()
    return future

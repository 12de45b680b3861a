"""Keeps a channel's connection up."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from sayso_adapters.channels.base import Undelivered

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 15.0
STEADY_AFTER = 5.0  # a connection that drops sooner is flapping

log = logging.getLogger(__name__)


class GiveUp(Undelivered):
    """Trying again could get this address banned. A reload starts afresh."""


class Listener(Protocol):
    """A channel, or one of its several connections."""

    problem: str | None


async def stay_connected(channel: Listener, listen: Callable[[], Awaitable[None]]) -> None:
    """Runs `listen` again and again, with back-off, and keeps `channel.problem` true.

    `listen` sets `channel.problem` to None once it is connected, and raises Undelivered.
    """
    pause = FIRST_PAUSE
    while True:
        began = time.monotonic()
        try:
            await listen()
            failure = Undelivered("the connection was closed")
        except Undelivered as error:
            failure = error
        except Exception:
            log.exception("%s stopped listening", type(channel).__name__)
            failure = Undelivered("an unexpected error; see the log")
        was_steady = not channel.problem and time.monotonic() - began > STEADY_AFTER
        pause = FIRST_PAUSE if was_steady else min(pause * 2, LONGEST_PAUSE)
        if channel.problem != str(failure):
            log.warning("%s cannot hear presses: %s", type(channel).__name__, failure)
        channel.problem = str(failure)
        if isinstance(failure, GiveUp):
            return
        await asyncio.sleep(max(pause, failure.retry_after or 0))

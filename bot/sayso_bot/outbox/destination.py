"""One destination's share of the outbox, and its patience with a provider that fails."""

import logging
import time
from collections.abc import Awaitable, Sequence
from datetime import datetime, timedelta

from sayso_adapters.channels.base import Channel, MessageRefused, NudgesHeld, Posting, Undelivered
from sayso_adapters.store.engine import DamagedRow, StoreError
from sayso_bot.outbox.cards import Cards
from sayso_bot.outbox.statuses import Statuses
from sayso_gate.outbox import progress
from sayso_gate.records import OutboxRow

SHORTEST_PAUSE = 0.1  # whatever a provider says
LONGEST_PAUSE = 15.0
# A rate limit longer than this counts as a failure, so that routes escalate around it.
TOLERABLE_WAIT = 10.0
# The due list is read again this often, so that an urgent card need not wait behind it.
ROUND_SECONDS = 0.5

log = logging.getLogger(__name__)


class DestinationWorker:
    def __init__(self, channel: Channel, name: str, statuses: Statuses) -> None:
        self.name = name
        self.problem: str | None = None  # why the last message did not go out
        self.rate_limited = 0  # short waits, which are routine
        self._has_reported = False
        self._gate = channel.gate
        self._cards = Cards(channel, name, statuses)
        self._failures = 0
        self._paused_until: datetime | None = None
        self._is_down = False

    async def work(self, due: Sequence[OutboxRow]) -> None:
        if until := self._pause():
            await self._gate.run(progress.postpone, due, until, failed=self._is_down)
            return
        nudges: list[Posting] = []

        async def update_one(row: OutboxRow) -> None:
            if posting := await self._cards.update_one(row):
                nudges.append(posting)

        round_ends = time.monotonic() + ROUND_SECONDS
        for row in due:
            waiting = len(nudges)
            await self._try(update_one(row), [row])
            if self._pause() or (len(nudges) == waiting and time.monotonic() > round_ends):
                return
        if nudges:
            await self._try(self._cards.nudge(nudges), [posting.row for posting in nudges])

    def _pause(self) -> datetime | None:
        until = self._paused_until
        return until if until and self._gate.store.now() < until else None

    async def _try(self, step: Awaitable[None], rows: Sequence[OutboxRow]) -> None:
        sent = self._cards.messages
        try:
            await step
        except NudgesHeld as held:
            until = self._gate.store.now() + timedelta(seconds=held.retry_after or 0)
            await self._gate.run(progress.postpone, rows, until, failed=False)
            await self._report(str(held))
        except Undelivered as failure:
            await self._back_off(failure, rows)
        except DamagedRow as error:
            log.error("a card for %s must wait: %s", self.name, error)
            await self._gate.run(progress.postpone_damaged, rows)
        except StoreError:
            raise
        except Exception:
            log.exception("a message to %s could not be made", self.name)
            await self._back_off(MessageRefused("an unexpected error; see the log"), rows)
        else:
            self._failures = 0
            if self._cards.messages != sent:
                await self._report(None)

    async def _report(self, problem: str | None) -> None:
        if problem != self.problem or not self._has_reported:
            if problem:
                log.warning("%s did not take a message: %s", self.name, problem)
            self.problem, self._has_reported = problem, True
            await self._gate.run(progress.record_problem, self.name, problem)

    async def _back_off(self, failure: Undelivered, rows: Sequence[OutboxRow]) -> None:
        if failure.retry_after is None or failure.retry_after > TOLERABLE_WAIT:
            await self._report(str(failure))
        else:
            self.rate_limited += 1
        if failure.fallback:
            for row in rows:
                await self._gate.run(progress.close_destination, row, failure.fallback)
            return
        if isinstance(failure, MessageRefused):
            wait = timedelta(seconds=2 * _pause_after(max(row.failures for row in rows)))
            await self._gate.run(
                progress.postpone, rows, self._gate.store.now() + wait, failed=True
            )
            return
        if failure.retry_after is None:
            pause = _pause_after(self._failures)
            # These wait longer than the rest, so that one bad card cannot hold those up.
            retry, self._failures, self._is_down = 2 * pause, self._failures + 1, True
        else:
            pause = retry = max(failure.retry_after, SHORTEST_PAUSE)
            self._is_down = pause > TOLERABLE_WAIT
        now = self._gate.store.now()
        self._paused_until = now + timedelta(seconds=pause)
        until = now + timedelta(seconds=retry)
        await self._gate.run(progress.postpone, rows, until, failed=self._is_down)


def _pause_after(failures: int) -> float:
    return min(2.0 ** min(failures, 10) / 2, LONGEST_PAUSE)

"""Keeps each session's status message current, and tells a card which thread it belongs in."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256

from msgspec.structs import replace

from sayso_adapters.channels.base import CardGone, Channel, Undelivered
from sayso_adapters.channels.statuses import StatusBoard, StatusPosting
from sayso_adapters.store.engine import DamagedRow
from sayso_bot.outbox.audience import reader_at
from sayso_config.links import session_link
from sayso_gate.core import Gate
from sayso_gate.records import Request
from sayso_gate.sessions import statuses
from sayso_gate.sessions.access import may_follow
from sayso_gate.sessions.records import AgentSession, StatusRow, session_id
from sayso_gate.sessions.viewing import SessionView, Summary

THREAD_SECONDS = 1.5  # the longest that a session's first card waits for its thread
_NO_WAITING_FOR = timedelta(minutes=1)  # after a card has waited in vain
_POLL_SECONDS = 0.02

log = logging.getLogger(__name__)


class Statuses:
    """Those at one destination. `channel` is None if it has left the config."""

    def __init__(self, gate: Gate, channel: Channel | None, destination: str) -> None:
        self._gate, self._channel, self._destination = gate, channel, destination
        self._paused_until = self._no_waiting_until = gate.store.now()

    async def show_all(self, rows: Iterable[StatusRow]) -> None:
        for row in rows:
            if self._gate.store.now() < self._paused_until:
                return
            with suppress(DamagedRow):
                await self._show(row.session_id)

    async def thread_for(self, request: Request) -> str | None:
        """With None, the card is a plain message. Whatever goes wrong here leads to that."""
        if not (request.session and self._channel and self._channel.statuses):
            return None
        try:
            async with asyncio.timeout(THREAD_SECONDS):
                return await self._thread(session_id(request.requester, request.session))
        except TimeoutError:
            self._no_waiting_until = self._gate.store.now() + _NO_WAITING_FOR
        except DamagedRow:
            pass
        return None

    async def _thread(self, session_id: str) -> str | None:
        state = self._gate.store.state
        session = await state.get(AgentSession, session_id)
        if session is None or not session.may_post_status:
            return None
        row = await state.get(StatusRow, session_id, self._destination)
        is_new = row is None or not (row.thread is not None or row.failures or row.is_closed)
        if is_new and self._gate.store.now() >= max(self._no_waiting_until, self._paused_until):
            await self._show(session_id)
            while (row := await state.get(StatusRow, session_id, self._destination)) and (
                row.claimed_until
            ):
                await asyncio.sleep(_POLL_SECONDS)  # another task or replica is posting it
        return row.thread or None if row and not row.is_closed else None

    async def _show(self, session_id: str) -> None:
        if claimed := await self._gate.run(statuses.claim, session_id, self._destination):
            attempt = _Attempt(self._gate, *claimed)
            try:
                await self._make(attempt)
            finally:
                await asyncio.shield(
                    self._gate.run(statuses.release, attempt.row, attempt.began_at)
                )

    async def _make(self, attempt: "_Attempt") -> None:
        channel, now = self._channel, self._gate.store.now
        try:
            if channel is None or channel.statuses is None:
                attempt.close()
            else:
                link = session_link(channel.context.config.server, attempt.row.session_id)
                await attempt.make(channel.statuses, link)
        except CardGone:
            attempt.close()
        except Undelivered as failure:
            if failure.fallback:
                attempt.close()
            elif failure.retry_after is not None:
                self._paused_until = now() + timedelta(seconds=failure.retry_after)
            else:
                log.warning("%s did not take a session's status: %s", self._destination, failure)
                attempt.row = statuses.after_failure(attempt.row, now())
        except Exception:
            log.exception("a session's status at %s could not be made", self._destination)
            attempt.row = statuses.after_failure(attempt.row, now())


class _Attempt:
    """One attempt at one status message. `row` stays due until all of it has been done."""

    def __init__(self, gate: Gate, session: AgentSession, row: StatusRow) -> None:
        self._gate, self._session = gate, session
        self.began_at: datetime = gate.store.now()
        self.row = replace(row, due_at=row.due_at or self.began_at)
        if row.claimed_until:  # by an attempt that crashed
            self.row = replace(self.row, shown="")

    def close(self) -> None:
        self.row = replace(self.row, is_closed=True)

    async def make(self, board: StatusBoard, link: str | None) -> None:
        gate, destination = self._gate, self.row.destination
        reader = reader_at(gate.rules, destination)
        if await may_follow(gate.read_only(), reader, self._session):
            summary = await SessionView(gate, reader).summary(self._session)
            await self._bring_up_to_date(board, StatusPosting(summary, destination, link))
        self.row = replace(self.row, due_at=None, failures=0)

    async def _bring_up_to_date(self, board: StatusBoard, status: StatusPosting) -> None:
        ref, digest = self.row.ref, _digest(status.summary)
        if ref is None:
            # A second attempt may be answered with the first one's message, whatever it shows.
            was_tried = self.row.tried_at is not None
            self.row = replace(self.row, tried_at=self.row.tried_at or self.began_at)
            ref = (was_tried and await board.find(status)) or await board.post(status)
            self._note(ref, "" if was_tried else digest)
        if self.row.thread is None:
            self.row = replace(self.row, thread=await board.start_thread(status, ref))
        if self.row.shown != digest:
            self.row = replace(self.row, shown="")  # an edit may arrive unheard
            await board.update(status, ref)
            self._note(ref, digest)

    def _note(self, ref: str, shown: str) -> None:
        self.row = replace(self.row, ref=ref, shown=shown, shown_at=self.began_at)


def _digest(summary: Summary) -> str:
    said = (summary.project, summary.label, summary.counts_line, summary.can_stop)
    return sha256(repr(said).encode()).hexdigest()[:16]

"""Brings the cards at one destination up to date."""

from collections import deque
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from sayso_adapters.channels.base import CardGone, Channel, Posting
from sayso_bot.outbox.audience import Audience, audience, reader_at
from sayso_bot.outbox.recording import retry_until_stored
from sayso_bot.outbox.statuses import Statuses
from sayso_config.links import request_link
from sayso_gate.approval.ending import expire_by_id
from sayso_gate.outbox import progress
from sayso_gate.outbox.destinations import owner_of
from sayso_gate.records import OutboxRow, Request, Status
from sayso_gate.view import View


class Cards:
    """Whatever calls the channel raises Undelivered when it fails, and can be tried again."""

    def __init__(self, channel: Channel, destination: str, statuses: Statuses) -> None:
        self.messages = 0  # cards and nudges that went out
        self._channel = channel
        self._gate = channel.gate
        self._destination = destination
        self._statuses = statuses
        self._withdrawn: deque[str] = deque(maxlen=100)  # one merged nudge serves many cards

    async def update_one(self, row: OutboxRow) -> Posting | None:
        """Does what one row is due for. A nudge is returned instead, to go out with others."""
        request = await self._gate.store.state.get(Request, row.request_id)
        thread = await self._statuses.thread_for(request) if request and row.ref is None else None
        now = self._gate.store.now()
        if request is None or request.is_overdue(now):
            request = await self._gate.run(expire_by_id, row.request_id)
        people = audience(
            self._channel.context.config, self._gate.rules, self._destination, request, now
        )
        reader = reader_at(self._gate.rules, self._destination)
        card = await View(self._gate, reader).card(request)
        link = request_link(self._channel.context.config.server, request.id)
        posting = Posting(card, row, people.awake, people.wants_silence, link, thread)
        due_at = progress.next_due(row, request, now)
        if row.ref is None:
            await self._post(posting, people)
        elif row.shown != request.version:
            await self._record(await self._update(posting, row.ref))
        elif due_at is None or due_at > now:
            await self._record(row)
        elif not people.awake:
            await self._record(replace(row, nudge_at=self._next_nudge(request, people)))
        else:
            return posting
        return None

    async def nudge(self, postings: Sequence[Posting]) -> None:
        gone = await self._channel.missing(postings)
        await self._record(*(_without_card(posting.row) for posting in gone))
        gone_ids = {posting.row.request_id for posting in gone}
        postings = [posting for posting in postings if posting.row.request_id not in gone_ids]
        if not postings:
            return
        ref = await self._channel.nudge(postings)
        self.messages += 1
        now = self._gate.store.now()
        await self._record(
            *(
                progress.after_nudge(posting.row, ref, self._pace(posting.card.request), now)
                for posting in postings
            )
        )
        for posting in postings:
            if posting.row.nudge_ref != ref:
                await self._withdraw_nudge(posting.row)

    async def _post(self, posting: Posting, people: Audience) -> None:
        row, request = posting.row, posting.card.request
        ref = await self._channel.find(posting) if row.tried_at else None
        if ref is None and not request.is_worth_posting(self._gate.store.now()):
            await self._record(row)
            return
        if ref is None and people.is_empty and not people.has_voted and owner_of(self._destination):
            # A request is read only by those who may decide it.
            await self._gate.run(progress.close_destination, row, None)
            return
        if not row.tried_at and not await self._gate.run(progress.record_attempt, row):
            return
        ref = ref or await self._channel.post(posting)
        self.messages += 1
        now = self._gate.store.now()
        # A second attempt may have been answered with the first one's card, whatever it shows.
        is_current = row.tried_at is None or request.version == 1
        posted = replace(
            row,
            ref=ref,
            tried_at=row.tried_at or now,
            shown=request.version if is_current else 0,
            nudge_at=self._next_nudge(request, people),
        )
        await retry_until_stored(lambda: self._gate.run(progress.record_post, posted))

    async def _update(self, posting: Posting, ref: str) -> OutboxRow:
        row, request = posting.row, posting.card.request
        try:
            await self._channel.update(posting, ref)
        except CardGone:
            row = _without_card(row)
        if request.status is not Status.PENDING:
            await self._withdraw_nudge(row)
            return replace(row, shown=request.version, nudge_ref=None)
        # A raised risk quickens the pace.
        soonest = self._gate.store.now() + self._pace(request)
        nudge_at = row.nudge_at if posting.silent else min(row.nudge_at or soonest, soonest)
        return replace(row, shown=request.version, nudge_at=nudge_at)

    async def _withdraw_nudge(self, row: OutboxRow) -> None:
        ref = row.nudge_ref
        if ref and ref != row.ref and ref not in self._withdrawn:
            await self._channel.withdraw(self._destination, ref)
            self._withdrawn.append(ref)

    async def _record(self, *rows: OutboxRow) -> None:
        if rows:
            await retry_until_stored(lambda: self._gate.run(progress.record, rows))

    def _next_nudge(self, request: Request, people: Audience) -> datetime:
        """Not at the very end of quiet hours, when the morning report lists what waits."""
        return (people.quiet_until or self._gate.store.now()) + self._pace(request)

    def _pace(self, request: Request) -> timedelta:
        return self._gate.rules.tiers[request.risk].nudge


def _without_card(row: OutboxRow) -> OutboxRow:
    # Posting it again counts as a nudge, so that the provider does not take it for a retry.
    return replace(row, ref=None, tried_at=None, nudges=row.nudges + 1)

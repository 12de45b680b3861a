"""Records what became of each card and nudge.

The request may have changed while a provider was being called, so each of these reads it again
and works out afresh when its row is next due.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from sayso_gate.approval.guards import may_read
from sayso_gate.auth import ANY_APPROVER
from sayso_gate.outbox.destinations import channel_of, owner_of
from sayso_gate.principal import GATE
from sayso_gate.records import EVERYONE, OutboxRow, Request, Status, StoredValue
from sayso_gate.transaction import Transaction

ON_TIME = timedelta(seconds=1)
PROBLEM = "problem "  # and a destination: the name of a stored value


def next_due(row: OutboxRow, request: Request, now: datetime) -> datetime | None:
    if row.ref is None:
        return now if request.is_worth_posting(now) else None
    if row.shown != request.version:
        return now
    if request.is_notice:
        return None  # it is never nudged
    if request.status is Status.PENDING:
        return max(row.nudge_at or now, request.snoozed_until or request.created_at)
    return None


async def record(tx: Transaction, rows: Sequence[OutboxRow]) -> None:
    for row in rows:
        request = await tx.request(row.request_id)
        due_at = next_due(row, request, tx.now)
        tx.save(replace(row, risk=request.risk, failures=0, due_at=due_at))


async def record_attempt(tx: Transaction, row: OutboxRow) -> bool:
    """Precedes a first post, so that after a crash we know to look before posting again."""
    if not (await tx.request(row.request_id)).is_worth_posting(tx.now):
        tx.drop(row)
        return False
    tx.save(replace(row, tried_at=tx.now))
    return True


async def record_post(tx: Transaction, row: OutboxRow) -> None:
    request = await tx.request(row.request_id)
    tx.log("card.posted", GATE, request, place=row.destination)
    if not request.reached:
        tx.save(replace(request, reached=True))
    await record(tx, [row])


async def postpone(
    tx: Transaction, rows: Sequence[OutboxRow], until: datetime | None, *, failed: bool
) -> None:
    for stale in rows:
        row = await tx.state.get(OutboxRow, stale.request_id, stale.destination)
        if row is None:
            continue
        tx.save(replace(row, due_at=until, failures=row.failures + failed))
        if failed and not row.failures and row.ref is None:
            await _escalate(tx, row)


async def postpone_damaged(tx: Transaction, rows: Sequence[OutboxRow]) -> None:
    """For those that need a damaged row, so that they hold up no others."""
    await postpone(tx, rows, tx.now + timedelta(minutes=1), failed=False)


async def _escalate(tx: Transaction, failed: OutboxRow) -> None:
    """Brings the next step of the routes forward or, if there is none, tries every channel."""
    others = [
        n
        for n in await tx.state.all(OutboxRow, failed.request_id)
        if n.destination != failed.destination
    ]
    later = [
        (row.due_at, row)
        for row in others
        if row.due_at and row.due_at > tx.now and not (row.tried_at or row.failures)
    ]
    next_step = min((due_at for due_at, _ in later), default=None)
    for due_at, row in later:
        if due_at == next_step:
            tx.save(replace(row, due_at=tx.now))
    if not later and all(row.failures and not row.ref for row in others):
        tried = {row.destination for row in (failed, *others)}
        request = await tx.request(failed.request_id)
        for destination in tx.rules.default_destinations:
            if destination not in tried and _may_stand_in(tx, request, destination):
                tx.save(OutboxRow(failed.request_id, destination, failed.risk, tx.now))


def _may_stand_in(tx: Transaction, request: Request, destination: str) -> bool:
    """Only a route may put a request that some approvers cannot read in a shared channel."""
    return bool(owner_of(destination)) or may_read(tx.rules, ANY_APPROVER, request)


async def post_pending_again(tx: Transaction, kind: str) -> None:
    """Posts each pending card of one channel afresh, since presses may have been lost."""
    for request in await tx.state.open_requests(tx.now, EVERYONE):
        if request.status is not Status.PENDING or request.is_notice:
            continue
        for row in await tx.state.all(OutboxRow, request.id):
            if channel_of(row.destination) == kind and (row.ref or row.failures):
                tx.save(replace(row, ref=None, due_at=tx.now))


async def show_again(tx: Transaction, request_id: str, destination: str) -> None:
    """Has one posted card brought up to date, as if its request had changed."""
    row = await tx.state.get(OutboxRow, request_id, destination)
    if row and row.ref:
        tx.save(replace(row, shown=0, due_at=tx.now))


async def record_problem(tx: Transaction, destination: str, problem: str | None) -> None:
    """Kept for `saysod doctor`, which runs in another process."""
    stored = StoredValue(PROBLEM + destination, f"{problem}, at {tx.now:%Y-%m-%d %H:%M} UTC")
    if problem:
        tx.save(stored)
    else:
        tx.drop(stored)


async def close_destination(tx: Transaction, row: OutboxRow, fallback: str | None) -> None:
    """Gives up on one destination. The card goes to the fallback or, with none, up the routes."""
    request = await tx.request(row.request_id)
    is_due = request.status in (Status.PENDING, Status.POSTED)
    if fallback is None or not is_due or not _may_stand_in(tx, request, fallback):
        await postpone(tx, [row], None, failed=True)
        return
    tx.save(replace(row, due_at=None))
    there = await tx.state.get(OutboxRow, request.id, fallback)
    if there is None or there.tried_at is None:
        tx.save(OutboxRow(request.id, fallback, request.risk, tx.now))


def after_nudge(row: OutboxRow, ref: str, every: timedelta, now: datetime) -> OutboxRow:
    # After a late nudge, the next is timed from now, so that no backlog follows it.
    last = row.nudge_at if row.nudge_at and now - row.nudge_at < ON_TIME else now
    return replace(row, nudge_ref=ref, nudges=row.nudges + 1, nudge_at=last + every)

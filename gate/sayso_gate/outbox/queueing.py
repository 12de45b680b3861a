"""The outbox rows that keep each card true to its request."""

from datetime import timedelta

from msgspec.structs import replace

from sayso_gate.records import EVERYONE, OutboxRow, Request, Status
from sayso_gate.risk import Risk
from sayso_gate.transaction import Transaction


def queue_cards(tx: Transaction, request: Request, known: frozenset[str] = frozenset()) -> None:
    destinations = tx.rules.destinations(request.action, request.risk, request.requester)
    urgency = request.risk
    if request.is_notice:
        # It does not escalate, and it waits behind the cards that need a person.
        first, urgency = min(destinations.values(), default=None), Risk.TRIVIAL
        destinations = {each: delay for each, delay in destinations.items() if delay == first}
    for destination, delay in destinations.items():
        if destination not in known:
            tx.save(OutboxRow(request.id, destination, urgency, tx.now + delay))


async def queue_pending_cards(tx: Transaction) -> None:
    """Gives a channel that has just been switched on the cards that are already waiting."""
    for request in await tx.state.open_requests(tx.now, EVERYONE):
        if request.status is Status.PENDING:
            rows = await tx.state.all(OutboxRow, request.id)
            queue_cards(tx, request, known=frozenset(row.destination for row in rows))
            for row in rows:
                if row.due_at is None:
                    tx.save(replace(row, due_at=tx.now))


async def save_and_update_cards(tx: Transaction, request: Request) -> Request:
    """Saves a request that now reads differently, and has each of its cards follow."""
    request = tx.save(replace(request, version=request.version + 1))
    stored = await tx.state.all(OutboxRow, request.id) if request.asked_person else []
    rows = [row for row in stored if row.is_card]
    is_pending = request.status is Status.PENDING
    for row in rows:
        if row.tried_at:
            tx.save(replace(row, risk=request.risk, due_at=tx.now))
        elif not (is_pending or (request.is_notice and request.is_worth_posting(tx.now))):
            tx.drop(row)
        elif row.due_at:
            # A raised risk can bring an escalation forward.
            destinations = tx.rules.destinations(request.action, request.risk, request.requester)
            routed_at = request.created_at + destinations.get(row.destination, timedelta(days=365))
            tx.save(replace(row, risk=request.risk, due_at=min(row.due_at, routed_at)))
    if is_pending:
        queue_cards(tx, request, known=frozenset(row.destination for row in rows))
    return request

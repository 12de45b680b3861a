"""The outbox rows that tell the operator's own programs that a request has ended."""

from collections.abc import Mapping
from datetime import timedelta

from msgspec.structs import replace

from sayso_gate.outbox.progress import record_problem
from sayso_gate.principal import GATE
from sayso_gate.records import WEBHOOK_DESTINATION, OutboxRow, Request
from sayso_gate.risk import Risk
from sayso_gate.transaction import Transaction

LONGEST_PAUSE = timedelta(minutes=5)
TRIED_FOR = timedelta(days=3)


def queue_webhooks(tx: Transaction, request: Request) -> None:
    for name, webhook in tx.rules.webhooks.items():
        if webhook.is_told_of(request):
            # All have one urgency, so the oldest goes first.
            tx.save(OutboxRow(request.id, WEBHOOK_DESTINATION + name, Risk.TRIVIAL, tx.now))


async def record_attempts(
    tx: Transaction, destination: str, problems: Mapping[OutboxRow, str | None]
) -> None:
    """A row with no problem is done."""
    await record_problem(tx, destination, next(filter(None, problems.values()), None))
    for row, problem in problems.items():
        since = row.tried_at or tx.now
        if problem is None:
            tx.drop(row)
        elif tx.now - since >= TRIED_FOR:
            tx.drop(row)
            tx.log(
                "webhook.abandoned",
                GATE,
                level="warning",
                request=row.request_id,
                place=destination,
            )
        else:
            pause = min(timedelta(seconds=2 ** min(row.failures, 10)), LONGEST_PAUSE)
            tx.save(replace(row, tried_at=since, failures=row.failures + 1, due_at=tx.now + pause))

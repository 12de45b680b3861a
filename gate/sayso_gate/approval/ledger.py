"""What each agent has spent of each budget.

Every entry holds the running total. So two entries tell what a period holds, however many lie
between them.
"""

from datetime import UTC, datetime, timedelta
from decimal import MAX_PREC, Context, Decimal

from msgspec.structs import replace

from sayso_gate.budget import Budget
from sayso_gate.records import Spending
from sayso_gate.transaction import Transaction

EXACT = Context(prec=MAX_PREC)  # the usual context rounds to 28 digits

_STAMP = "%Y%m%d%H%M%S%f"
_TICK = timedelta(microseconds=1)
# An entry that is further ahead than this came from a wrong clock, and must not last for years.
_MOST_AHEAD = timedelta(days=1)


async def left(tx: Transaction, budget: Budget, agent: str) -> Decimal:
    first = await tx.state.first_spending(budget.key, agent, _stamp(tx.now - budget.per))
    last = first and await tx.state.last_spending(budget.key, agent)
    if first is None or last is None or _is_from_a_wrong_clock(tx, last):
        return budget.at_most
    spent = EXACT.subtract(last.total, first.total_before)
    return max(EXACT.subtract(budget.at_most, spent), Decimal())


async def add(tx: Transaction, budget: Budget, agent: str, amount: Decimal) -> None:
    last = await tx.state.last_spending(budget.key, agent)
    if last and _is_from_a_wrong_clock(tx, last):
        for entry in await tx.state.all(Spending, budget.key, agent):
            tx.drop(entry)
        last = None
    # Entries must sort in the order of their totals, even if two replicas' clocks differ.
    at = max(tx.now, _time_of(last) + _TICK) if last else tx.now
    before = last.total if last else Decimal()
    total = EXACT.add(before, amount)
    tx.save(Spending(budget.key, agent, _stamp(at), before, total, at + budget.per))


def retire(tx: Transaction, entry: Spending) -> None:
    """Drops an entry whose period is over, unless a longer one now reaches back to it."""
    periods = [
        rule.budget.per
        for rule in tx.rules.policies
        if rule.budget and rule.budget.key == entry.budget
    ]
    until = _time_of(entry) + max(periods, default=timedelta())
    if until > tx.now:
        tx.save(replace(entry, until=until))
    else:
        tx.drop(entry)


def _is_from_a_wrong_clock(tx: Transaction, entry: Spending) -> bool:
    return _time_of(entry) > tx.now + _MOST_AHEAD


def _stamp(at: datetime) -> str:
    return at.astimezone(UTC).strftime(_STAMP)


def _time_of(entry: Spending) -> datetime:
    return datetime.strptime(entry.stamp, _STAMP).replace(tzinfo=UTC)

"""Erases what agents and people wrote. The audit chain holds only digests, so it stays whole."""

from datetime import timedelta

from msgspec.structs import replace

from sayso_gate.principal import GATE
from sayso_gate.records import Alias, Message, Request, StoredValue
from sayso_gate.state import R
from sayso_gate.transaction import Transaction

_AT_ONCE = 100


async def erase_older_than(tx: Transaction, age: timedelta) -> bool:
    """Takes one step, oldest first. Returns whether there is more to do."""
    cutoff = tx.now - age
    requests, aliases = [], []
    for request in await _next(tx, Request):
        ended_at = request.ended_at or tx.now
        if ended_at > tx.now:  # by a clock that ran ahead, and it would hold up all the rest
            ended_at = request.created_at
        if ended_at >= cutoff or request.is_spendable(tx.now):
            break
        requests.append(tx.save(request.without_text()))
    for alias in await _next(tx, Alias):
        if alias.deadline >= cutoff:
            break
        aliases.append(tx.save(replace(alias, echo={})))
    for kind, done in ((Request, requests), (Alias, aliases)):
        if done:
            tx.save(StoredValue(_cursor(kind), done[-1].id))
    for message in await tx.state.all(Message):
        if message.sent_at < cutoff:
            tx.drop(message)
    if requests:
        tx.log("params.erased", GATE, count=len(requests), through=requests[-1].id)
    return _AT_ONCE in (len(requests), len(aliases))


def start_over(tx: Transaction) -> None:
    """After the clock went back, new ids can sort before those that are done."""
    for kind in (Request, Alias):
        tx.drop(StoredValue(_cursor(kind), ""))


def _cursor(kind: type) -> str:
    return f"erased {kind.__name__}"


async def _next(tx: Transaction, kind: type[R]) -> list[R]:
    stored = await tx.state.get(StoredValue, _cursor(kind))
    return await tx.state.after(kind, stored.value if stored else "", _AT_ONCE)

"""Erases old text, and drops records that are no longer needed.

Each rule here takes one step, and returns whether there may be more to do. The audit chain holds
only digests, so it stays whole.
"""

from datetime import timedelta

from msgspec.structs import replace

from sayso_gate.approval import ledger
from sayso_gate.principal import GATE
from sayso_gate.records import Grant, IdempotencyRecord, Message, SignIn, Spending, Wall
from sayso_gate.sessions.records import AgentSession, Phase, StatusRow, Trace
from sayso_gate.transaction import Transaction

# How long a record outlasts its end. No client goes on repeating a call for that long.
KEPT_AFTER_END = timedelta(days=7)

_AT_ONCE = 100


async def erase_older_than(tx: Transaction, age: timedelta) -> bool:
    cutoff = tx.now - age
    requests, is_more = await tx.state.ended_with_text(cutoff, tx.now, _AT_ONCE)
    for request in requests:
        tx.save(request.without_text())
    if requests:
        tx.log("params.erased", GATE, count=len(requests), through=requests[-1].id)
    aliases = await tx.state.aliases_with_text(cutoff, _AT_ONCE)
    for alias in aliases:
        # One from an earlier release is found whatever its age, until it has been saved again.
        tx.save(replace(alias, echo={}) if alias.deadline < cutoff else alias)
    for message in await tx.state.all(Message):
        if message.sent_at < cutoff:
            tx.drop(message)
    is_more |= await _erase_sessions(tx, age)
    return is_more or len(aliases) == _AT_ONCE


async def _erase_sessions(tx: Transaction, age: timedelta) -> bool:
    traces = await tx.state.ended(Trace, tx.now - age, _AT_ONCE)
    for trace in traces:
        tx.drop(trace)
    # A stop holds only while its record stays.
    sessions = await tx.state.ended(AgentSession, tx.now - max(age, KEPT_AFTER_END), _AT_ONCE)
    for session in sessions:
        if session.is_proven and session.phase is not Phase.ENDED:
            tx.save(replace(session, seen_at=tx.now))  # its sandbox still runs
            continue
        for row in await tx.state.all(StatusRow, session.id):
            tx.drop(row)
        tx.drop(session)
    return _AT_ONCE in (len(traces), len(sessions))


async def drop_ended(tx: Transaction) -> bool:
    cutoff = tx.now - KEPT_AFTER_END
    for record in await tx.state.ended(IdempotencyRecord, cutoff, _AT_ONCE):
        tx.drop(record)
    for wall in await tx.state.ended(Wall, cutoff, _AT_ONCE):
        if wall.denials:
            tx.save(replace(wall, until=None))  # only a yes ends a run of denials
        else:
            tx.drop(wall)
    for grant in await tx.state.ended(Grant, cutoff, _AT_ONCE):
        tx.drop(grant)
    for entry in await tx.state.ended(Spending, cutoff, _AT_ONCE):
        ledger.retire(tx, entry)
    for row in await tx.state.finished_cards(cutoff, _AT_ONCE):
        tx.drop(row)
    for sign_in in await tx.state.all(SignIn):
        if sign_in.until < cutoff:
            tx.drop(sign_in)
    return bool(tx.change.writes)

"""Records what became of each status message. One replica at a time works on one."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from sayso_gate.sessions.records import PACE, AgentSession, StatusRow
from sayso_gate.transaction import Transaction

_CLAIM = timedelta(seconds=90)  # longer than all the calls that one attempt can make
_LONGEST_PAUSE = timedelta(minutes=10)
_MOST_FAILURES = 40  # in a row, which takes about five hours


async def claim(
    tx: Transaction, session_id: str, destination: str
) -> tuple[AgentSession, StatusRow] | None:
    """Returns the row as it was. A crash from here on leaves it marked as tried."""
    session = await tx.state.get(AgentSession, session_id)
    row = await tx.state.get(StatusRow, session_id, destination)
    row = row or StatusRow(session_id, destination, tx.now)
    due_at = row.claimed_until or row.due_at
    if session is None or due_at is None or tx.now < due_at:
        return None
    tried_at = row.tried_at or tx.now
    tx.save(replace(row, due_at=None, claimed_until=tx.now + _CLAIM, tried_at=tried_at))
    return session, row


async def release(tx: Transaction, row: StatusRow, read_at: datetime) -> None:
    """`row` is as the attempt left it, with a `due_at` only if that could not finish."""
    session = await tx.state.get(AgentSession, row.session_id)
    stored = await tx.state.get(StatusRow, row.session_id, row.destination)
    if session is None or stored is None:
        return
    # Calls within PACE of the last one that was noted do not make the row due by themselves.
    later = (session.seen_at + PACE, session.silent_at)
    times = [stored.due_at, *(each for each in later if each and read_at < each)]
    due_at = min(filter(None, times), default=None)
    due_at = row.due_at or (due_at and max(due_at, read_at + PACE))
    is_closed = row.is_closed or row.failures >= _MOST_FAILURES
    due_at = None if is_closed else due_at
    tx.save(replace(row, due_at=due_at, claimed_until=None, is_closed=is_closed))


def after_failure(row: StatusRow, now: datetime) -> StatusRow:
    pause = min(timedelta(seconds=2**row.failures), _LONGEST_PAUSE)
    return replace(row, failures=row.failures + 1, due_at=now + pause)

"""Keeps each session's record current. Most calls cost one look-up, and no write."""

from datetime import timedelta

from msgspec.structs import replace

from sayso_gate.cards.masking import masked
from sayso_gate.errors import Refusal
from sayso_gate.records import Request
from sayso_gate.sessions.records import PACE, AgentSession, Phase, StatusRow, session_id
from sayso_gate.transaction import Transaction

# Of one agent's new sessions in an hour. The calls of any more are judged as usual.
MOST_RECORDED = 120
MOST_WITH_A_STATUS = 20


async def find(tx: Transaction, agent: str, name: str) -> AgentSession | None:
    """As this transaction has left it, since one rule may end several of its requests."""
    wanted = session_id(agent, name)
    for write in reversed(tx.change.writes):
        if isinstance(write, AgentSession) and write.id == wanted:
            return write
    return await tx.state.get(AgentSession, wanted)


async def begin(
    tx: Transaction, agent: str, name: str, project: str | None, *, is_proven: bool
) -> AgentSession | None:
    """None for an agent that invents too many. A sandbox is opened by a person, so has no limit."""
    lately = 0 if is_proven else await tx.state.count_sessions(agent, tx.now - timedelta(hours=1))
    if lately >= MOST_RECORDED:
        return None
    session = AgentSession(
        id=session_id(agent, name),
        agent=agent,
        name=name,
        project=project and masked(project),
        is_proven=is_proven,
        started_at=tx.now,
        seen_at=tx.now - PACE,  # so that its first call is noted
        may_post_status=lately < MOST_WITH_A_STATUS,
    )
    return tx.save(session)


async def note_call(tx: Transaction, draft: Request) -> None:
    """Refuses the call of a session that was stopped."""
    if not draft.session:
        return
    agent, name = draft.requester, draft.session
    session = await find(tx, agent, name) or await begin(
        tx, agent, name, draft.project, is_proven=draft.origin_proven
    )
    if session is None:
        return
    require_not_stopped(session)
    # A notice is often a session's last word, so it is no sign that work goes on.
    if draft.is_notice and session.silent_at and session.silent_at <= tx.now:
        return
    noted = with_phase(session, session.phase if draft.is_notice else Phase.WORKING, draft.project)
    if noted == session and session.seen_at <= tx.now < session.seen_at + PACE:
        return
    rows = await save(tx, noted)
    if session.may_post_status and not rows:
        for destination, delay in tx.rules.destinations(draft.action, draft.risk, agent).items():
            if not delay:
                tx.save(StatusRow(session.id, destination, tx.now))


def with_phase(session: AgentSession, phase: Phase, project: str | None) -> AgentSession:
    """A session keeps the first project that it names."""
    return replace(session, phase=phase, project=session.project or (project and masked(project)))


async def note_ending(tx: Transaction, request: Request) -> None:
    """A card that has ended changes its session's counts, and may end its wait."""
    if not (request.session and request.asked_person):
        return
    session = await find(tx, request.requester, request.session)
    if session and request.decision and session.phase is not Phase.ENDED:
        await save(tx, session)  # its silence starts now
    elif session:
        await _queue_status(tx, session)


async def save(tx: Transaction, session: AgentSession) -> list[StatusRow]:
    """Notes a sign of life, and has each status message follow. Returns the rows of those."""
    return await _queue_status(tx, tx.save(replace(session, seen_at=tx.now)))


async def _queue_status(tx: Transaction, session: AgentSession) -> list[StatusRow]:
    rows = await tx.state.all(StatusRow, session.id)
    for row in rows:
        soonest = max(tx.now, row.shown_at + PACE) if row.shown_at else tx.now
        if not (row.is_closed or row.failures) and (row.due_at is None or soonest < row.due_at):
            tx.save(replace(row, due_at=soonest))
    return rows


async def was_stopped(tx: Transaction, request: Request) -> bool:
    session = await find(tx, request.requester, request.session) if request.session else None
    return bool(session and session.stopped_by)


async def require_running(tx: Transaction, agent: str, name: str) -> None:
    require_not_stopped(await find(tx, agent, name))


def require_not_stopped(session: AgentSession | None) -> None:
    if session and session.stopped_by:
        raise Refusal(
            "session_stopped",
            f"This session was stopped by {session.stopped_by}. Nothing more is allowed in it.",
        )

"""The ways in which a session pauses or ends: the agent reports it, or a person presses Stop."""

from msgspec.structs import replace

from sayso_gate import sandboxes
from sayso_gate.approval import grants
from sayso_gate.approval.ending import withdraw
from sayso_gate.approval.guards import is_frozen
from sayso_gate.approval.origin import require_own_session
from sayso_gate.errors import Refusal
from sayso_gate.permission import APPROVE
from sayso_gate.principal import Principal
from sayso_gate.rule import audited_as
from sayso_gate.sessions import tracking
from sayso_gate.sessions.access import may_stop, session_to_follow
from sayso_gate.sessions.names import session_name
from sayso_gate.sessions.records import AgentSession, Phase
from sayso_gate.transaction import Transaction


@audited_as("report_session")
async def report(
    tx: Transaction, agent: Principal, name: str, phase: Phase, project: str | None
) -> None:
    """The agent says how its session stands. An ended one may resume, but not a stopped one."""
    require_own_session(agent, name)
    name = agent.session or session_name(name)
    session = await tracking.find(tx, agent.name, name)
    if session is None and phase is not Phase.ENDED:
        session = await tracking.begin(tx, agent.name, name, project, is_proven=agent.confined)
    tracking.require_not_stopped(session)
    if phase is Phase.ENDED and agent.confined:
        phase = Phase.WAITING  # only its launcher knows that nothing runs there any more
    if phase is Phase.ENDED:
        await grants.end_with_session(tx, agent.name, name)
    if session and (noted := tracking.with_phase(session, phase, project)) != session:
        await tracking.save(tx, noted)
        if phase is Phase.ENDED and session.phase is not phase:
            tx.log("session.ended", agent.name, session=session.id, agent=agent.name)


@audited_as("stop_session")
async def stop(tx: Transaction, person: Principal, session_id: str) -> AgentSession:
    """It leaves no walls, and touches nothing of the agent's other sessions."""
    tx.rules.permissions.require(person, APPROVE)
    session = await session_to_follow(tx, person, session_id)
    if not may_stop(tx.rules, person, session) or await is_frozen(tx, person):
        raise Refusal("forbidden", f"Only someone who may decide for {session.agent} can stop it.")
    if session.stopped_by:
        return session
    if session.is_proven and session.phase is Phase.ENDED:
        raise Refusal("request_ended", "This session has already ended.")
    session = replace(session, phase=Phase.ENDED, stopped_by=person.name)
    await tracking.save(tx, session)
    tx.log("session.stopped", person.name, session=session.id, agent=session.agent)
    for request in await tx.state.open_requests(tx.now, session.agent):
        if request.session == session.name:
            await withdraw(tx, request, person.name, f"Its session was stopped by {person.name}.")
    await grants.end_with_session(tx, session.agent, session.name)
    if session.is_proven:
        await sandboxes.close(tx, session.name)
    return session

"""Who may follow a session, and who may stop it."""

from sayso_gate.approval.guards import readable_by
from sayso_gate.errors import Refusal
from sayso_gate.principal import Principal
from sayso_gate.rulebook import Rulebook
from sayso_gate.sessions.records import AgentSession
from sayso_gate.transaction import Transaction


async def may_follow(tx: Transaction, reader: Principal, session: AgentSession) -> bool:
    """Whoever may read every request or, failing that, at least one of this session's."""
    readable = readable_by(tx.rules, reader)
    if readable.hides_nothing:
        return True
    if reader.name == session.agent:
        return reader.session in (None, session.name)
    return await tx.state.has_request_in(session, readable)


async def session_to_follow(tx: Transaction, reader: Principal, session_id: str) -> AgentSession:
    session = await tx.state.get(AgentSession, session_id)
    if session is None or not await may_follow(tx, reader, session):
        raise Refusal("not_found", "There is no such session, or it is not yours to see.")
    return session


def may_stop(rules: Rulebook, follower: Principal, session: AgentSession) -> bool:
    """An approver who can follow a session may decide its requests, so no more is checked."""
    return readable_by(rules, follower).is_approver and follower.name != session.agent

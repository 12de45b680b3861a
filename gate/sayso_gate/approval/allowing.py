"""Finds what allows an ask with no card: an allow rule, or the default for a sandbox."""

from sayso_gate.kinds import kind_of
from sayso_gate.principal import BY_SANDBOX, Principal
from sayso_gate.records import Request, Session
from sayso_gate.rulebook import Terms
from sayso_gate.transaction import Transaction


async def allowed_by(
    tx: Transaction, requester: Principal, request: Request, terms: Terms
) -> str | None:
    action = request.action
    if rule := tx.rules.allowing_rule(action, terms, requester):
        return rule
    session = await session_of(tx, request)
    is_default = (
        session is not None
        and await kind_of(action).is_free_in(tx, session, action)
        and tx.rules.is_unopposed(action, terms, requester)
    )
    return BY_SANDBOX if is_default else None


async def session_of(tx: Transaction, request: Request) -> Session | None:
    """Its sandbox, while that runs."""
    if not (request.origin_proven and request.session):
        return None
    return await tx.state.get(Session, request.session)

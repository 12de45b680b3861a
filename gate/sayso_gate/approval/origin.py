"""Where an ask comes from. A sandbox's key proves it; anybody else only claims it."""

from msgspec.structs import replace

from sayso_gate.errors import Refusal
from sayso_gate.kinds import kind_of
from sayso_gate.launcher import SANDBOX_ID
from sayso_gate.permission import ELEVATE
from sayso_gate.principal import Principal
from sayso_gate.records import Request, Session
from sayso_gate.transaction import Transaction


def require_own_session(requester: Principal, claimed: str | None) -> None:
    if claimed and claimed != requester.session and SANDBOX_ID.fullmatch(claimed):
        raise Refusal("forbidden", "session: only a sandbox's own key asks in its session.")


async def with_origin(tx: Transaction, requester: Principal, draft: Request) -> Request:
    require_own_session(requester, draft.session)
    if not requester.confined:
        return draft
    if ELEVATE in kind_of(draft.action).demands(draft.action).capabilities:
        raise Refusal("forbidden", "Nothing runs as another user in a sandbox. Leave out --as.")
    session = await running_session(tx, requester)
    return replace(draft, session=session.id, project=session.project, origin_proven=True)


async def running_session(tx: Transaction, caller: Principal) -> Session:
    if caller.session and (session := await tx.state.get(Session, caller.session)):
        return session
    raise session_ended()


def session_ended() -> Refusal:
    return Refusal("unauthenticated", "This sandbox's session has ended. Start it again.")

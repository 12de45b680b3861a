"""The rules for a sandbox's door. Its calls are ordinary asks, and its yeses ordinary tokens."""

from collections.abc import Mapping

from msgspec.structs import replace

from sayso_gate import auth
from sayso_gate.action import Action
from sayso_gate.approval import asking, tokens
from sayso_gate.approval.ending import void
from sayso_gate.approval.freezing import was_frozen_since
from sayso_gate.approval.guards import is_own
from sayso_gate.approval.lapsing import why_lapsed
from sayso_gate.approval.origin import running_session, session_ended
from sayso_gate.cards.story import until_decided
from sayso_gate.cards.text import visible
from sayso_gate.errors import Refusal, no_such_request
from sayso_gate.kinds import kind_of
from sayso_gate.kinds.door import is_listed, place_of
from sayso_gate.principal import GATE, Principal
from sayso_gate.records import ApiKey, Cause, DoorCall, Request, Session, Status
from sayso_gate.rule import audited_as
from sayso_gate.sessions import traces
from sayso_gate.site import READ
from sayso_gate.transaction import Transaction

MOST_UNLISTED_HOSTS = 500  # for one session


def agent_at_door(tx: Transaction, session: Session) -> Principal:
    return replace(auth.by_name(tx.rules, session.agent), session=session.id)


async def _session(tx: Transaction, agent: Principal) -> Session:
    session = await running_session(tx, agent)
    key = await tx.state.get(ApiKey, session.key_hash)
    if not session.has_door or key is None or key.revoked_at or key.kind is not agent.kind:
        raise session_ended()
    return session


async def unused_yes(tx: Transaction, agent: Principal, action: Action) -> Request | None:
    """The yes that an earlier try of this call was given, if it still holds."""
    session = await _session(tx, agent)
    call = await tx.state.get(DoorCall, session.id, action.digest)
    request = await tx.request(call.request_id) if call else None
    if request is None or not request.is_spendable(tx.now):
        return None
    if why := await why_lapsed(tx, request):
        await void(tx, request, GATE, why)
        return None
    return request


@audited_as("door")
async def ask(tx: Transaction, agent: Principal, action: Action) -> Request:
    if request := await unused_yes(tx, agent, action):
        return request
    request = (await asking.ask(tx, agent, asking.Ask(action, ""))).request
    # A write that needs no card has a yes of its own, so that repeats do not compete for one.
    is_for_reads = action.name == READ and request.status is Status.APPROVED
    if (request.status is Status.PENDING or is_for_reads) and agent.session:
        tx.save(DoorCall(agent.session, action.digest, request.id))
    return request


async def approved(tx: Transaction, agent: Principal, request_id: str) -> Request:
    """Nothing is looked up for a call until this has passed."""
    await _session(tx, agent)
    request = await tx.request(request_id)
    if not (is_own(agent, request) and request.action.from_door):
        raise no_such_request()
    if request.status is not Status.APPROVED:
        raise Refusal("not_approved", "This call is not approved.")
    if why := await _why_ended(tx, agent, request):
        raise Refusal("token_invalid", why)
    return request


async def _why_ended(tx: Transaction, agent: Principal, request: Request) -> str | None:
    why = await why_lapsed(tx, request)
    if why is None and (request.voided or await was_frozen_since(tx, request, agent)):
        why = request.withdrawal or "The gate was frozen."
    if why is None and not request.redeemed_at and not request.is_spendable(tx.now):
        why = "It has run out."
    return why and f"The approval for this call no longer holds. {why}"


@audited_as("door")
async def let_out(tx: Transaction, agent: Principal, request_id: str) -> None:
    """Spends the yes, unless it is for reads. No byte may leave until this is on disk."""
    request, session = await approved(tx, agent, request_id), await _session(tx, agent)
    place = place_of(request.action)
    is_new = place not in session.hosts_read and not await is_listed(tx, session, request.action)
    if is_new and len(session.hosts_read) >= MOST_UNLISTED_HOSTS:
        raise Refusal(
            "forbidden", f"A session may reach {MOST_UNLISTED_HOSTS} unlisted hosts at most."
        )
    if request.action.name != READ:
        if request.redeemed_at:
            words = "Another copy of this call has used the yes, so this one was not sent."
            raise Refusal("token_spent", words)
        await tokens.spend(tx, agent.name, request, request.action)
        tx.drop(DoorCall(session.id, request.action.digest, request.id))
    else:
        await traces.note_use(tx, request)
    after = kind_of(request.action).after_going_out(session, request.action)
    if is_new:
        after = replace(after, hosts_read=(*session.hosts_read, place))
    if after is not session:
        tx.save(after)


async def log_refusal(
    tx: Transaction, agent: Principal, code: str, about: Mapping[str, object]
) -> None:
    tx.log("door.refused", agent.name, session=agent.session, code=code, **about)


async def log_counts(tx: Transaction, agent: Principal, reads: Mapping[str, int]) -> None:
    for place, count in reads.items():
        tx.log("door.read", agent.name, session=agent.session, host=place, count=count)


def words_for_agent(request: Request) -> str:
    """Why a call has not gone out, and what to do next."""
    if request.status is Status.PENDING:
        return (
            f"This call needs a person's yes, and nothing was sent. Run `sayso wait {request.id}`, "
            "then repeat the same call."
        )
    story, decision = until_decided(request).text, request.decision
    if request.status is not Status.DENIED or decision is None:
        return f"{story} Nothing was sent. Ask the user before you try again."
    note = f' The note: "{visible(decision.note)}"' if decision.note else ""
    final = f"{story}{note} This is final: do not retry it, or look for another way."
    if decision.cause is Cause.FROZEN:
        return final
    return f'{final} If you are stuck, ask a question instead: sayso question "TEXT"'

"""Standing grants: a person's yes to one agent for a while, for one digest or for an offer."""

from datetime import timedelta

from msgspec.structs import replace

from sayso_gate.approval import offers, walls
from sayso_gate.approval.allowing import session_of
from sayso_gate.approval.ending import end, void
from sayso_gate.approval.guards import may_decide, objection_to, request_to_decide, require_human
from sayso_gate.auth import by_name
from sayso_gate.errors import Refusal
from sayso_gate.kinds import kind_of
from sayso_gate.offer import Offer, Scope
from sayso_gate.principal import GATE, Kind, Principal
from sayso_gate.records import EVERYONE, Cause, Decision, Grant, Request, Status
from sayso_gate.rule import audited_as
from sayso_gate.rulebook import Rulebook
from sayso_gate.transaction import Transaction

LONGEST = timedelta(days=1)
OFFERED = {15: "15 minutes", 60: "an hour", 1440: "a day"}  # by buttons, in minutes


def can_cover(rules: Rulebook, request: Request) -> bool:
    return (
        rules.terms(request.action, request.risk).grantable
        and request.quorum == 1
        and request.unedited is None
        and by_name(rules, request.requester).kind is not Kind.EPHEMERAL
    )


def check(tx: Transaction, giver: Principal, request: Request, length: timedelta | None) -> None:
    require_human(giver, "give a standing grant")
    if length and length > LONGEST:
        raise Refusal("invalid", "grant_seconds: a grant lasts a day (86400 s) at most")
    if not can_cover(tx.rules, request):
        raise Refusal(
            "forbidden",
            "No grant covers a critical action, a quorum, an edit or an ephemeral requester.",
        )


def give(tx: Transaction, giver: Principal, request: Request, length: timedelta) -> None:
    until = tx.now + length
    tx.save(Grant(request.requester, request.action.digest, request.id, giver.name, until))
    tx.log("grant.given", giver.name, request, until=until)


async def give_offer(tx: Transaction, giver: Principal, request: Request, offer: Offer) -> Request:
    """Returns the request for the caller to end. Other cards that the offer covers end here."""
    session, until = (
        request.session if offer.scope is Scope.SESSION else None,
        tx.now + offers.LASTS,
    )
    grant = Grant(request.requester, offer.key, request.id, giver.name, until, offer.text, session)
    tx.save(grant)
    tx.log("grant.given", giver.name, request, until=until, offer=offer.id)
    for other in await tx.state.open_requests(tx.now, request.requester):
        if other.id != request.id and await _answers(tx, grant, other):
            other, yes = approved_by(tx, grant, other)
            await end(tx, other, Status.APPROVED, yes)
    return replace(request, offer_key=offer.key)


async def _answers(tx: Transaction, grant: Grant, waiting: Request) -> bool:
    """Whether the grant would approve it, if it were asked now."""
    return (
        waiting.status is Status.PENDING
        and grant.key in await _keys(tx, waiting)
        and not await objection_to(tx, waiting)
        and not await walls.blocking_request(tx, waiting.requester, waiting.action.wall_key)
        and await _holds_for(tx, grant, waiting)
    )


def approved_by(tx: Transaction, grant: Grant, draft: Request) -> tuple[Request, Decision]:
    key = grant.key if grant.offer else None
    return (
        replace(draft, granted_by=grant.request_id, offer_key=key, token_expires_at=grant.until),
        Decision(grant.giver, GATE, Cause.GRANT, tx.now, "A standing grant covers this."),
    )


async def covering(tx: Transaction, draft: Request) -> Grant | None:
    for key in await _keys(tx, draft):
        grant = await tx.state.get(Grant, draft.requester, key)
        if grant and await _holds_for(tx, grant, draft):
            return grant
    return None


async def _keys(tx: Transaction, request: Request) -> list[str]:
    """Those of the grants that could cover it."""
    if request.status is not Status.PENDING:
        return [request.grant_key]  # its params may since have been erased
    action, session = request.action, await session_of(tx, request)
    offer_holds = session and kind_of(action).offer_holds_in(session, action)
    return [action.digest, *(offer.key for offer in offers.drafted_for(request) if offer_holds)]


async def _holds_for(tx: Transaction, grant: Grant, draft: Request) -> bool:
    return (
        tx.now < grant.until
        and can_cover(tx.rules, draft)
        and kind_of(draft.action).has_same_effect(await tx.request(grant.request_id), draft)
        and may_decide(tx.rules, by_name(tx.rules, grant.giver), draft)
        # An offer covers what nobody has seen, so it yields to noes to the like.
        and not (grant.offer and await _has_run_of_denials(tx, draft))
    )


async def _has_run_of_denials(tx: Transaction, request: Request) -> bool:
    return bool(await walls.blocking_request(tx, request.requester, walls.run_key(request)))


async def given_with(tx: Transaction, request: Request) -> Grant | None:
    """The grant that was given with this request or approved it, and not a later one."""
    grant = await tx.state.get(Grant, request.requester, request.grant_key)
    if grant and tx.now < grant.until and grant.request_id in (request.id, request.granted_by):
        return grant
    return None


def reach(grant: Grant) -> str:
    exact = f"{grant.requester} may repeat this, with exactly these params, as often as it likes."
    return grant.offer or exact


async def why_paused(tx: Transaction, request: Request) -> str | None:
    """What keeps the grant from approving this request again now. Give it a read-only `tx`."""
    if wall := await walls.blocking_request(tx, request.requester, request.action.wall_key):
        return f"The same request was {wall.status} later, and its wall stands."
    if request.erased:
        return None  # there are no params left to judge
    if request.offer_key and await _has_run_of_denials(tx, request):
        return "Several asks like this were denied in a row, and their wall stands."
    if denial := await objection_to(tx, request):
        return denial.note
    if not can_cover(tx.rules, request):
        return "Under the present config, no grant covers this action."
    kind = kind_of(request.action)
    if request.send and not request.secrets_erased:
        try:
            if not kind.has_same_effect(request, await kind.prepare(tx, request)):
                return "Its target has changed."
        except Refusal as refusal:
            return refusal.detail
    return None


@audited_as("revoke")
async def revoke(tx: Transaction, approver: Principal, request_id: str) -> None:
    request = await request_to_decide(tx, approver, request_id)
    grant = await given_with(tx, request)
    if grant is None:
        raise Refusal("not_found", "No grant stands for that request.")
    await _end_with_its_tokens(tx, grant, approver.name, request)


async def end_without_authority(tx: Transaction) -> None:
    """Follows each change of config, so that a role which comes back revives no grant."""
    for grant in await tx.state.unexpired(Grant, tx.now):
        request = await tx.request(grant.request_id)
        if not may_decide(tx.rules, by_name(tx.rules, grant.giver), request):
            await _end_with_its_tokens(tx, grant, GATE, request)


async def end_frozen(tx: Transaction, scope: str, actor: str) -> None:
    """The freeze itself voids their tokens."""
    for grant in await tx.state.unexpired(Grant, tx.now):
        if scope in (EVERYONE, grant.requester):
            _end(tx, grant, actor, await tx.request(grant.request_id))


async def end_with_session(tx: Transaction, agent: str, session: str) -> None:
    """The session's end itself voids their tokens."""
    for grant in await tx.state.all(Grant, agent):
        if grant.session == session:
            _end(tx, grant, GATE, await tx.request(grant.request_id))


async def _end_with_its_tokens(tx: Transaction, grant: Grant, actor: str, about: Request) -> None:
    _end(tx, grant, actor, about)
    for request in await tx.state.open_requests(tx.now, grant.requester):
        # The yes that took an offer goes too, or a host would stay open for its session.
        is_under_it = request.rests_on is Cause.GRANT or request.offer_key is not None
        if request.grant_key == grant.key and is_under_it:
            await void(tx, request, actor, f"Its standing grant was ended by {actor}.")


def _end(tx: Transaction, grant: Grant, actor: str, about: Request) -> None:
    tx.drop(grant)
    tx.log("grant.revoked", actor, about)

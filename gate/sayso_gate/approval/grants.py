"""Standing grants: a person's yes to one agent for a while, for one digest or for an offer."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from sayso_gate.approval import budgets, offers, walls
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
            "No grant covers a critical action, a quorum, an edit, an ephemeral requester "
            "or a proposed recipient.",
        )


def give(tx: Transaction, giver: Principal, request: Request, length: timedelta) -> None:
    until = tx.now + length
    tx.save(Grant(request.requester, request.action.digest, request.id, giver.name, until))
    tx.log("grant.given", giver.name, request, until=until)


async def give_offer(tx: Transaction, giver: Principal, request: Request, offer: Offer) -> Request:
    """Returns the request for the caller to end. Other cards that the offer covers end here."""
    agent, until = request.requester, tx.now + offer.lasts
    session = request.session if offer.scope is Scope.SESSION else None
    for key, text in offer.parts:
        tx.save(Grant(agent, key, request.id, giver.name, until, text, session))
    tx.log("grant.given", giver.name, request, until=until, offer=offer.id)
    for other in await tx.state.open_requests(tx.now, agent):
        if other.id != request.id and (found := await _answering(tx, other, request.id)):
            other, yes = approved_by(tx, found, other)
            await end(tx, other, Status.APPROVED, yes)
    return replace(request, offer_keys=tuple(part.key for part in offer.parts))


async def _answering(tx: Transaction, waiting: Request, given_with_id: str) -> list[Grant]:
    """The grants that would approve it if it were asked now, provided that one is the new one."""
    if waiting.status is not Status.PENDING or waiting.is_overdue(tx.now):
        return []
    found = await covering(tx, waiting)
    is_answered = (
        any(grant.request_id == given_with_id for grant in found)
        # One transaction cannot read its own charges, so such a card keeps waiting for its person.
        and not (
            budgets.is_charged_under(found, waiting.action) and budgets.may_apply(tx.rules, waiting)
        )
        and not await objection_to(tx, waiting)
        and not await walls.blocking_request(tx, waiting.requester, waiting.action.wall_key)
    )
    return found if is_answered else []


def approved_by(
    tx: Transaction, covering: Sequence[Grant], draft: Request
) -> tuple[Request, Decision]:
    # The grants of one offer are listed as one, so a call counts once among them.
    for grant in {grant.request_id: grant for grant in covering}.values():
        tx.save(replace(grant, uses=grant.uses + 1, last_used_at=tx.now))
    first, until = covering[0], min(grant.until for grant in covering)
    keys = tuple(grant.key for grant in covering if grant.offer)
    return (
        replace(draft, granted_by=first.request_id, offer_keys=keys, token_expires_at=until),
        Decision(first.giver, GATE, Cause.GRANT, tx.now, "A standing grant covers this."),
    )


async def covering(tx: Transaction, request: Request) -> list[Grant]:
    """A grant of this very action, or one for each of its needs, or none."""
    if request.status is not Status.PENDING:
        # Its params may since have been erased, so it is held to the grants that it names.
        wanted = [[key] for key in request.grant_keys]
        return (
            [] if _offers_no_longer_apply(tx, request) else await _one_of_each(tx, request, wanted)
        )
    if exact := await _one_of_each(tx, request, [[request.action.digest]]):
        return exact
    action, session = request.action, await session_of(tx, request)
    if action.from_door and not (session and kind_of(action).offer_holds_in(session, action)):
        return []
    return await _one_of_each(tx, request, offers.covering_keys(tx.rules, request))


def _offers_no_longer_apply(tx: Transaction, request: Request) -> bool:
    """Whether the operator has since written a rule against it, or taken its project away."""
    is_from_hook = bool(request.offer_keys) and not request.action.from_door
    return is_from_hook and tx.rules.starters_verdict(request) is None


async def _one_of_each(tx: Transaction, request: Request, wanted: list[list[str]]) -> list[Grant]:
    found = {}
    for keys in wanted:
        for key in keys:
            grant = await _stored(tx, request.requester, key)
            if grant and await _holds_for(tx, grant, request):
                found[key] = grant
                break
        else:
            return []
    # An offer covers calls that nobody has seen, so a run of denials of similar ones overrides it.
    if any(grant.offer for grant in found.values()) and await walls.ending_a_run(tx, request):
        return []
    return [*found.values()]


async def _stored(tx: Transaction, requester: str, key: str) -> Grant | None:
    """As this transaction has left it: one offer may answer several cards that wait."""
    for saved in reversed(tx.change.writes):
        if isinstance(saved, Grant) and (saved.requester, saved.key) == (requester, key):
            return saved
    return await tx.state.get(Grant, requester, key)


async def _holds_for(tx: Transaction, grant: Grant, draft: Request) -> bool:
    return (
        tx.now < grant.until
        and can_cover(tx.rules, draft)
        and kind_of(draft.action).has_same_effect(await tx.request(grant.request_id), draft)
        and may_decide(tx.rules, by_name(tx.rules, grant.giver), draft)
    )


async def _given_with_or_used(tx: Transaction, request: Request) -> list[Grant]:
    """Those that were given with this request or approved it, and not later ones."""
    found = [await tx.state.get(Grant, request.requester, key) for key in request.grant_keys]
    givers = (request.id, request.granted_by)
    return [each for each in found if each and tx.now < each.until and each.request_id in givers]


async def given_with(tx: Transaction, request: Request) -> Grant | None:
    """What still stands of the grants that were given with it, as one."""
    given = [
        each for each in await _given_with_or_used(tx, request) if each.request_id == request.id
    ]
    if not given:
        return None
    return replace(
        given[0],
        offer=" ".join(dict.fromkeys(each.offer for each in given if each.offer)) or None,
        uses=sum(each.uses for each in given),
        last_used_at=max(filter(None, (each.last_used_at for each in given)), default=None),
    )


def reach(grant: Grant) -> str:
    exact = f"{grant.requester} may repeat this, with exactly these params, as often as it likes."
    return grant.offer or exact


async def why_paused(tx: Transaction, request: Request) -> str | None:
    """What keeps the grant from approving this request again now. Give it a read-only `tx`."""
    if wall := await walls.blocking_request(tx, request.requester, request.action.wall_key):
        return f"The same request was {wall.status} later, and its wall stands."
    if request.erased:
        return None  # there are no params left to judge
    if request.offer_keys and await walls.ending_a_run(tx, request):
        return "Several asks like this were denied in a row, and their wall stands."
    if denial := await objection_to(tx, request):
        return denial.note
    if not can_cover(tx.rules, request) or _offers_no_longer_apply(tx, request):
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
    found = await _given_with_or_used(tx, request)
    if not found:
        raise Refusal("not_found", "No grant stands for that request.")
    given_with_id = found[0].request_id
    if given_with_id != request.id:  # the rest of that offer goes too
        found = await _given_with_or_used(tx, await tx.request(given_with_id))
    await _end_with_their_tokens(tx, found, approver.name, request)


async def end_without_authority(tx: Transaction) -> None:
    """Follows each change of config, so that a role which comes back revives no grant."""
    by_request: dict[str, list[Grant]] = {}
    for grant in await tx.state.unexpired(Grant, tx.now):
        by_request.setdefault(grant.request_id, []).append(grant)
    for request_id, given in by_request.items():
        request = await tx.request(request_id)
        if not may_decide(tx.rules, by_name(tx.rules, given[0].giver), request):
            await _end_with_their_tokens(tx, given, GATE, request)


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


async def _end_with_their_tokens(
    tx: Transaction, ended: Sequence[Grant], actor: str, about: Request
) -> None:
    for grant in ended:
        _end(tx, grant, actor, about)
    for request in await tx.state.open_requests(tx.now, about.requester):
        # The yes that took an offer goes too, or a host would stay open for its session.
        is_under_one = request.rests_on is Cause.GRANT or bool(request.offer_keys)
        if is_under_one and any(grant.key in request.grant_keys for grant in ended):
            await void(tx, request, actor, f"Its standing grant was ended by {actor}.")


def _end(tx: Transaction, grant: Grant, actor: str, about: Request) -> None:
    tx.drop(grant)
    tx.log("grant.revoked", actor, about)

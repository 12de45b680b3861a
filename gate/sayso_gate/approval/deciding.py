"""The one way to decide. Each channel proves who answered, and calls `decide`."""

from datetime import timedelta
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from sayso_gate.action import Action, Params
from sayso_gate.approval import grants, offers, walls
from sayso_gate.approval.ending import already_ended, end, not_an_approval, require_pending
from sayso_gate.approval.guards import (
    is_frozen,
    may_decide,
    objection_to,
    request_to_decide,
    require_human,
)
from sayso_gate.auth import by_name
from sayso_gate.errors import Refusal
from sayso_gate.kinds import kind_of
from sayso_gate.outbox.queueing import save_and_update_cards
from sayso_gate.principal import Kind, Principal
from sayso_gate.records import Cause, Decision, Request, Status
from sayso_gate.risk import Risk
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction

MAX_NOTE = 4000
SNOOZE_NUDGES = 3  # a snooze lasts this many of the tier's intervals


class Verdict(StrEnum):
    APPROVE = "approve"
    DENY = "deny"


class Answer(Struct, frozen=True):
    verdict: Verdict
    via: str  # the channel that vouched for the approver
    digest: str | None = None  # as it was shown
    note: str | None = None
    params: Params | None = None  # an edit
    grant: timedelta | None = None
    unsigned: bool = False  # the channel has a signed mode, and this did not come through it
    risk: Risk | None = None  # as it was shown
    confirmed: bool = False  # by a second, deliberate step
    offer: str | None = None  # the id of the one that is taken


@audited_as("decide")
async def decide(tx: Transaction, approver: Principal, request_id: str, answer: Answer) -> Request:
    request = await request_to_decide(tx, approver, request_id)
    if not request.is_approval:
        raise not_an_approval(request)
    await require_pending(tx, request)
    _require_shown(request, answer)
    request = replace(request, reached=request.reached or approver.kind is Kind.HUMAN)
    if answer.note and len(answer.note) > MAX_NOTE:
        raise Refusal("invalid", f"note: use {MAX_NOTE:,} characters at most")
    decision = Decision(approver.name, answer.via, Cause.APPROVER, tx.now, answer.note)
    if answer.verdict is Verdict.APPROVE:
        return await _approve(tx, approver, request, answer, decision)
    if answer.params is not None or answer.grant or answer.offer is not None:
        raise Refusal("invalid", "params, grant_seconds and offer go only with the verdict approve")
    walled = replace(request, walled_until=await walls.after_denial(tx, request))
    return await end(tx, walled, Status.DENIED, decision)


def _require_shown(request: Request, answer: Answer) -> None:
    needs_digest = request.unedited and answer.verdict is Verdict.APPROVE
    if answer.digest != request.action.digest and (answer.digest is not None or needs_digest):
        fix = "with its digest" if answer.digest is None else "the one that stands now"
        raise Refusal(
            "request_changed",
            f"This is not the action that you were shown. Look again, and answer {fix}.",
        )
    if answer.verdict is Verdict.APPROVE and answer.risk and answer.risk.level < request.risk.level:
        raise Refusal(
            "request_changed",
            f"Its risk has risen to {request.risk} since it was shown to you. Look again.",
        )


def require_signed(tx: Transaction, request: Request, *, is_unsigned: bool) -> None:
    if not is_unsigned:
        return
    risk = tx.rules.terms(request.action, request.risk).risk
    if tx.rules.tiers[risk].require_signed:
        raise Refusal("forbidden", f"A {risk} request needs a signed press, or the CLI.")


async def _approve(
    tx: Transaction, approver: Principal, request: Request, answer: Answer, decision: Decision
) -> Request:
    terms = tx.rules.terms(request.action, request.risk)
    require_signed(tx, request, is_unsigned=answer.unsigned)
    if denial := await objection_to(tx, request):
        raise already_ended(await end(tx, request, Status.DENIED, denial))
    if terms.needs_confirmation and not answer.confirmed:
        raise Refusal(
            "confirmation_required", "This is critical: approve it by itself, and confirm."
        )

    shown = request
    if answer.params is not None:
        request = await _edit(tx, approver, request, answer.params)
    offer = None if answer.offer is None else offers.named(tx.rules, request, answer.offer)
    if offer and answer.grant:
        raise Refusal("invalid", "Give either offer or grant_seconds: an offer has its own length.")
    if offer or answer.grant:
        grants.check(tx, approver, request, answer.grant)
    if request is not shown:
        tx.log("request.edited", approver.name, request, was=shown.action.digest)

    own_note = next((each.note for each in request.decisions if each.by == approver.name), None)
    decision = replace(decision, note=decision.note or own_note)  # a second press erases nothing
    earlier = [name for name in request.approvals if name != approver.name]
    others = [name for name in earlier if await _still_counts(tx, name, request)]
    quorum = max(request.quorum, terms.quorum)
    request = replace(request, approvals=(*others, approver.name), quorum=quorum)
    votes = tuple(vote for vote in request.votes if vote.by in others)
    if len(request.approvals) < quorum:
        tx.log("request.endorsed", approver.name, request, via=answer.via)
        return await save_and_update_cards(tx, replace(request, votes=(*votes, decision)))
    request = replace(request, votes=votes)
    if answer.grant:
        grants.give(tx, approver, request, answer.grant)
    if offer:
        request = await grants.give_offer(tx, approver, request, offer)
    walls.remove(tx, request, *walls.runs_of(tx.rules, request))
    return await end(tx, request, Status.APPROVED, decision)


async def _still_counts(tx: Transaction, name: str, request: Request) -> bool:
    giver = by_name(tx.rules, name)
    return may_decide(tx.rules, giver, request) and not await is_frozen(tx, giver)


async def _edit(tx: Transaction, editor: Principal, request: Request, params: Params) -> Request:
    require_human(editor, "edit a request")
    if not request.editable:
        raise Refusal("forbidden", "Only an ask that says `editable` can be edited, never a cmd.")
    action = Action.of(request.action.name, params)
    if action.digest == request.action.digest:
        return request
    kind = kind_of(action)
    edited = await kind.prepare(
        tx, replace(request, action=action, unedited=request.asked, approvals=())
    )
    if not kind.has_same_effect(request, edited):
        raise Refusal("request_changed", "The target has changed since this card was made.")
    if denial := await objection_to(tx, edited):
        raise Refusal("forbidden", f"The edit was not taken. {denial.note}")
    return edited


@audited_as("snooze")
async def snooze(tx: Transaction, approver: Principal, request_id: str) -> Request:
    """Pauses the nudges. The deadline stays where it is."""
    request = await request_to_decide(tx, approver, request_id)
    await require_pending(tx, request)
    until = tx.now + tx.rules.tiers[request.risk].nudge * SNOOZE_NUDGES
    tx.log("request.snoozed", approver.name, request, until=until)
    return await save_and_update_cards(tx, replace(request, snoozed_until=until, reached=True))

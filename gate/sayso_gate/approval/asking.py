"""Answers an ask, by the steps that docs/rules.md lists. A person is asked if none applies."""

from datetime import timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sayso_gate.action import Action
from sayso_gate.approval import budgets, grants, limits, walls
from sayso_gate.approval.allowing import allowed_by, session_of
from sayso_gate.approval.ending import end, expire_if_overdue
from sayso_gate.approval.guards import objection
from sayso_gate.approval.idempotency import IdempotentCall
from sayso_gate.approval.origin import with_origin
from sayso_gate.cards.story import after_a_run_of_denials
from sayso_gate.kinds import kind_of
from sayso_gate.kinds.question import takes_an_answer
from sayso_gate.outbox.queueing import queue_cards, save_and_update_cards
from sayso_gate.outbox.webhooks import queue_webhooks
from sayso_gate.principal import BY_SANDBOX, GATE, Principal
from sayso_gate.records import Cause, Decision, Request, Status, new_id
from sayso_gate.risk import Risk
from sayso_gate.rule import audited_as
from sayso_gate.rulebook import Terms
from sayso_gate.sessions import tracking
from sayso_gate.sessions.names import masked_name, session_name
from sayso_gate.transaction import Transaction


class Ask(Struct, frozen=True):
    action: Action
    reason: str
    risk: Risk | None = None
    ttl: timedelta | None = None
    again: bool = False
    editable: bool = False
    idempotency_key: str | None = None
    # The agent's claims. A sandbox's key overrules the first two.
    session: str | None = None
    project: str | None = None
    subagent: str | None = None


class Asked(NamedTuple):
    request: Request
    is_new: bool  # False when it was joined, replayed or walled


@audited_as("ask")
async def ask(tx: Transaction, requester: Principal, ask: Ask) -> Asked:
    body = (ask.action.digest, ask.reason, ask.risk, ask.ttl, ask.again, ask.editable)
    origin = filter(None, (ask.session, ask.project, ask.subagent))
    call = IdempotentCall(requester.scope, "ask", ask.idempotency_key, (*body, *origin))
    if earlier := await call.earlier(tx):
        return Asked(await expire_if_overdue(tx, earlier), is_new=False)
    asked = await _answer(tx, requester, ask)
    call.remember(tx, asked.request.id, asked.request.open_until)
    return asked


async def _answer(tx: Transaction, requester: Principal, ask: Ask) -> Asked:
    terms = tx.rules.terms(ask.action, ask.risk)
    draft = await with_origin(tx, requester, _draft(tx, requester, ask, terms))
    await tracking.note_call(tx, draft)

    if denial := await objection(tx, requester, ask.action, terms):
        return Asked(await _end_at_once(tx, draft, Status.DENIED, denial), is_new=True)

    if not draft.is_approval:
        return await _question_or_notice(tx, draft, terms)

    kind = kind_of(ask.action)
    draft = await kind.prepare(tx, draft)

    if walled := await _walled(tx, draft, ask.again):
        tx.log("request.walled", requester.name, walled)
        return Asked(walled, is_new=False)

    duplicates = await tx.state.pending_duplicates(requester.name, ask.action.digest)
    if duplicate := next((each for each in duplicates if each.session == draft.session), None):
        duplicate = await expire_if_overdue(tx, duplicate)
        is_outdated = not (duplicate.unedited or kind.has_same_effect(duplicate, draft))
        if duplicate.status is Status.PENDING and is_outdated:
            # The config has changed under it, so it would be blocked whatever the answer.
            why = "Its target was changed, and the agent has asked afresh."
            duplicate = await end(tx, replace(duplicate, withdrawal=why), Status.CANCELLED)
        if duplicate.status is Status.PENDING:
            return Asked(await _join(tx, duplicate, terms), is_new=False)
        if not ask.again and duplicate.walled_until and tx.now < duplicate.walled_until:
            tx.log("request.walled", requester.name, duplicate)
            return Asked(duplicate, is_new=False)

    draft = await _approve_unasked(tx, requester, draft, terms)
    if draft.status is Status.APPROVED:
        return Asked(draft, is_new=True)

    if last := await walls.ending_a_run(tx, draft):
        draft = replace(draft, walled_until=last.walled_until)
        denied = await _end_at_once(tx, draft, Status.DENIED, after_a_run_of_denials(tx.now))
        return Asked(denied, is_new=False)

    request = await _ask_a_person(tx, draft)
    if ask.again:
        walls.remove(tx, request, walls.expiry_key(request))
    return Asked(request, is_new=True)


async def _question_or_notice(tx: Transaction, draft: Request, terms: Terms) -> Asked:
    """It meets no wall, grant or allow rule, and one answer is enough."""
    for duplicate in await tx.state.pending_duplicates(draft.requester, draft.action.digest):
        if duplicate.session == draft.session and not duplicate.is_overdue(tx.now):
            return Asked(await _join(tx, duplicate, terms), is_new=False)
    if not takes_an_answer(draft.action):
        draft = replace(draft, status=Status.POSTED, ended_at=tx.now)
    request = await _ask_a_person(tx, replace(draft, quorum=1))
    if request.ended_at:
        tx.log(f"request.{request.status}", request.requester, request)
        queue_webhooks(tx, request)
    return Asked(request, is_new=True)


def _draft(tx: Transaction, requester: Principal, ask: Ask, terms: Terms) -> Request:
    return Request(
        id=new_id(),
        requester=requester.name,
        action=ask.action,
        reason=ask.reason,
        risk=terms.risk,
        created_at=tx.now,
        expires_at=tx.now + min(terms.ttl, ask.ttl or terms.ttl),
        editable=ask.editable and kind_of(ask.action).can_be_edited,
        quorum=terms.quorum,
        checked_version=0,
        session=ask.session and session_name(ask.session),
        project=ask.project and masked_name(ask.project),
        subagent=ask.subagent and masked_name(ask.subagent),
    )


async def _walled(tx: Transaction, draft: Request, again: bool) -> Request | None:
    if denied := await walls.blocking_request(tx, draft.requester, draft.action.wall_key):
        return _as_wall(denied)
    return (
        None
        if again
        else await walls.blocking_request(tx, draft.requester, walls.expiry_key(draft))
    )


def _as_wall(denied: Request) -> Request:
    return replace(denied, decision=denied.decision and replace(denied.decision, cause=Cause.WALL))


async def _join(tx: Transaction, duplicate: Request, terms: Terms) -> Request:
    if terms.risk.level > duplicate.risk.level:
        expires_at = min(duplicate.expires_at, tx.now + terms.ttl)
        # The approvals so far were given to a lower risk.
        raised = replace(
            duplicate, risk=terms.risk, risk_raised=True, expires_at=expires_at, approvals=()
        )
        duplicate = await save_and_update_cards(tx, raised)
    tx.log("request.joined", duplicate.requester, duplicate, risk=duplicate.risk)
    return duplicate


async def _approve_unasked(
    tx: Transaction, requester: Principal, draft: Request, terms: Terms
) -> Request:
    """The approved request or, if a person must be asked, the draft."""
    covering = await grants.covering(tx, draft)
    rule = None if covering else await allowed_by(tx, requester, draft, terms)
    is_charged = rule or budgets.is_charged_under(covering, draft.action)
    if is_charged and (warning := await budgets.charge(tx, requester.name, draft.action, terms)):
        return replace(draft, warnings=(*draft.warnings, warning))
    if covering:
        draft, yes = grants.approved_by(tx, covering, draft)
    elif rule:
        note = (
            "The sandbox needs no card for this." if rule == BY_SANDBOX else "A policy allows this."
        )
        yes = Decision(rule, GATE, Cause.POLICY, tx.now, note)
    else:
        return draft
    return await _end_at_once(tx, draft, Status.APPROVED, yes)


async def _end_at_once(
    tx: Transaction, draft: Request, status: Status, decision: Decision | None
) -> Request:
    tx.log("request.asked", draft.requester, draft, risk=draft.risk)
    return await end(tx, draft, status, decision)


async def _ask_a_person(tx: Transaction, draft: Request) -> Request:
    await limits.require_room(tx, draft)
    session = await session_of(tx, draft)
    hosts_read = session.hosts_read if session else ()
    request = tx.save(replace(draft, asked_person=True, hosts_read=hosts_read))
    tx.log("request.asked", request.requester, request, risk=request.risk)
    queue_cards(tx, request)
    return request

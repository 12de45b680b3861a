"""What a person can do with a request. Every face draws its buttons from this."""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum

from sayso_gate.approval import grants, offers
from sayso_gate.approval.guards import may_decide
from sayso_gate.auth import ANY_APPROVER
from sayso_gate.kinds import kind_of
from sayso_gate.offer import Offer
from sayso_gate.principal import Kind, Principal
from sayso_gate.records import Request, Status
from sayso_gate.rulebook import Rulebook


class Choice(StrEnum):
    APPROVE = "approve"
    CONFIRM = "confirm"  # approving takes a second step
    BATCH = "batch"  # it can be approved together with others
    GRANT = "grant"
    EDIT = "edit"
    DENY = "deny"
    SNOOZE = "snooze"
    LIFT = "lift"
    RESEND = "resend"
    ARRIVED = "arrived"  # a send of unknown outcome can be marked so
    ANSWER = "answer"  # a question, or a notice that takes a reply


_FOR_HUMANS = {Choice.GRANT, Choice.EDIT, Choice.LIFT, Choice.RESEND, Choice.ARRIVED}


def choices_for(
    rules: Rulebook, reader: Principal, request: Request, now: datetime
) -> frozenset[Choice]:
    if not _might_decide(rules, reader, request):
        return frozenset()
    possible = frozenset(_possible(rules, request, now))
    return possible if reader.kind is Kind.HUMAN else possible - _FOR_HUMANS


def offers_for(rules: Rulebook, reader: Principal, request: Request) -> tuple[Offer, ...]:
    can_take_one = (
        request.status is Status.PENDING
        and reader.kind is Kind.HUMAN
        and _might_decide(rules, reader, request)
        and grants.can_cover(rules, request)
    )
    return tuple(offers.drafted_for(rules, request)) if can_take_one else ()


def _might_decide(rules: Rulebook, reader: Principal, request: Request) -> bool:
    # Where many read one card, it offers whatever one of them might do. Each press is checked.
    return reader is ANY_APPROVER or may_decide(rules, reader, request)


def _possible(rules: Rulebook, request: Request, now: datetime) -> Iterator[Choice]:
    if request.status is Status.PENDING and not request.is_approval:
        yield Choice.ANSWER
        if not request.is_notice:
            yield Choice.SNOOZE
    elif request.status is Status.PENDING:
        yield from (Choice.APPROVE, Choice.DENY, Choice.SNOOZE)
        needs_confirmation = rules.terms(request.action, request.risk).needs_confirmation
        yield Choice.CONFIRM if needs_confirmation else Choice.BATCH
        is_worth_repeating = kind_of(request.action).is_worth_repeating(request.action)
        if is_worth_repeating and grants.can_cover(rules, request):
            yield Choice.GRANT
        if request.editable:
            yield Choice.EDIT
    elif request.needs_a_person:
        yield from (Choice.RESEND, Choice.ARRIVED)
    elif request.walled_until and now < request.walled_until:
        yield Choice.LIFT

"""A request as JSON, which is the same in the API's answers and in a webhook."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, convert

from sayso_gate.action import Purpose
from sayso_gate.approval.choices import Choice
from sayso_gate.cards.story import Tone, told_decision, told_note
from sayso_gate.offer import Offer
from sayso_gate.records import Decision, Delivery, Report, Request, Send, Status
from sayso_gate.risk import Risk


class CardView(Struct, kw_only=True):
    headline: Annotated[str, Meta(description="Who wants to do what, and where. It is masked.")]
    warnings: tuple[str, ...]
    summary: str
    text: str
    status_line: Annotated[str, Meta(description="How it stands or ended, in sentences.")]
    status_label: Annotated[str, Meta(description="The same in a word or two.")]
    tone: Tone
    choices: Annotated[list[Choice], Meta(description="What the caller can do with it.")]


class DeliveryView(Struct, kw_only=True):
    status: Delivery
    result: Annotated[Any, Meta(description="What the target answered: untrusted text.")]
    detail: str | None
    attempts: int
    deadline: datetime | None


class OfferView(Struct, kw_only=True):
    id: str
    text: Annotated[str, Meta(description="All that its grant would cover, in words.")]


class AnswerView(Struct, kw_only=True):
    text: Annotated[str, Meta(description="The chosen choices, then whatever the person wrote.")]
    chosen: Annotated[tuple[int, ...], Meta(description="Their numbers, which start at 1.")]
    by: str
    via: str
    at: datetime


class RequestView(Struct, kw_only=True):
    id: str
    kind: Purpose
    status: Status
    action: str
    params: dict[str, Any]
    digest: str
    risk: Risk
    reason: str
    requester: str
    session: str | None
    project: str | None
    subagent: str | None
    from_door: Annotated[bool, Meta(description="A program's call, which has no token.")]
    created_at: datetime
    expires_at: datetime
    retryable: Annotated[
        bool, Meta(description="Whether asking the same again could be of any use.")
    ]
    decision: Decision | None
    answer: Annotated[AnswerView | None, Meta(description="To a question or a notice.")]
    token: Annotated[str | None, Meta(description="Only for the requester, while it can be spent.")]
    token_expires_at: datetime | None
    redeemed_at: datetime | None
    outcome: Report | None
    reached: Annotated[bool, Meta(description="Whether any channel has shown the card.")]
    walled_until: datetime | None
    quorum: int
    approvals: tuple[str, ...]
    decisions: Annotated[
        list[Decision], Meta(description="Each answer of an approver that counts, with its note.")
    ]
    note: Annotated[str | None, Meta(description="Their notes as one text.")]
    withdrawal: Annotated[
        str | None, Meta(description="Why its approval was withdrawn, or the gate ended it early.")
    ]
    erased: Annotated[bool, Meta(description="Retention has removed its params and text.")]
    secrets_erased: Annotated[
        bool, Meta(description="Its secrets now read [erased], so the digest is of other params.")
    ]
    editable: bool
    edited: Annotated[bool, Meta(description="If so, params and digest are the approver's.")]
    risk_raised: Annotated[bool, Meta(description="Its risk has risen since it was first asked.")]
    delivery: Annotated[
        DeliveryView | None, Meta(description="For a send, once its request has ended.")
    ]
    offers: Annotated[
        list[OfferView], Meta(description="Grants that you can give with a yes, narrowest first.")
    ]
    card: CardView | None = None


def request_view(
    request: Request, token: str | None = None, offers: Iterable[Offer] = ()
) -> RequestView:
    action = request.action
    return RequestView(
        id=request.id,
        kind=action.purpose,
        status=request.status,
        action=action.name,
        params=action.params,
        digest=action.digest,
        risk=request.risk,
        reason=request.reason,
        requester=request.requester,
        session=request.session,
        project=request.project,
        subagent=request.subagent,
        from_door=action.from_door,
        created_at=request.created_at,
        expires_at=request.expires_at,
        retryable=request.status is Status.CANCELLED,
        decision=told_decision(request),
        answer=_answer(request),
        token=token,
        token_expires_at=request.token_expires_at,
        redeemed_at=request.redeemed_at,
        outcome=request.report,
        reached=request.reached,
        walled_until=request.walled_until,
        quorum=request.quorum,
        approvals=request.approvals,
        decisions=request.decisions,
        note=told_note(request),
        withdrawal=request.withdrawal,
        erased=request.erased,
        secrets_erased=request.secrets_erased,
        editable=request.editable,
        edited=request.unedited is not None,
        risk_raised=request.risk_raised,
        delivery=_delivery(request.send),
        offers=[OfferView(id=offer.id, text=offer.text) for offer in offers],
    )


def _answer(request: Request) -> AnswerView | None:
    given = request.decision
    if request.status is not Status.ANSWERED or given is None:
        return None
    text = given.note or ""  # retention erases it
    return AnswerView(text=text, chosen=request.chosen, by=given.by, via=given.via, at=given.at)


def _delivery(send: Send | None) -> DeliveryView | None:
    if send is None or send.status is None:
        return None
    return convert(send, DeliveryView, from_attributes=True)

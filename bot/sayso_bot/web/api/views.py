"""A request as one caller may see it."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import convert

from sayso_adapters.store.engine import StoreError
from sayso_bot.web.api.call import Call
from sayso_bot.web.api.models import AnswerView, CardView, DeliveryView, OfferView, RequestView
from sayso_gate.approval.choices import offers_for
from sayso_gate.cards.story import told_decision, told_note
from sayso_gate.records import Request, Send, Status


def view(call: Call, request: Request) -> RequestView:
    action, offers = request.action, offers_for(call.service.gate.rules, call.caller, request)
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
        token=call.view.token(request),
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


async def view_with(call: Call, request: Request, *, card: bool) -> RequestView:
    shown = view(call, request)
    if card:
        made = await call.view.card(request)
        # A huge card is costly to make, and its requester can never approve it.
        text = made.text(whole=call.caller.name != request.requester)
        shown.card = CardView(
            headline=made.headline,
            warnings=made.warnings,
            summary=made.summary,
            text=text,
            status_line=made.status_line,
            status_label=made.story.label,
            tone=made.story.tone,
            choices=sorted(made.choices),
        )
    return shown


async def mark_seen(call: Call, requests: Sequence[Request]) -> None:
    """For cards that go to a person. A store that takes no writes must still be readable."""
    with suppress(StoreError):
        await call.view.mark_seen(requests)

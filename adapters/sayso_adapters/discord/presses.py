"""What each button does. Whether it may is for the gate's rules to say."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from sayso_adapters.discord import batch, editing, layout, sessions
from sayso_adapters.discord.buttons import Button, Verb
from sayso_adapters.discord.delivery import Ref
from sayso_adapters.discord.editing import FORM_LENGTH, Box, Drafts
from sayso_adapters.discord.interaction import Interaction, form, in_place, one_to_one, privately
from sayso_adapters.discord.markup import relative
from sayso_adapters.discord.question_presses import answer_question
from sayso_adapters.discord.wire.rest import Json
from sayso_gate.approval import grants, presses, walls
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.deciding import MAX_NOTE, Answer, Verdict, decide, snooze
from sayso_gate.approval.ending import already_ended
from sayso_gate.auth import ANY_APPROVER
from sayso_gate.cards.card import Card
from sayso_gate.errors import Refusal
from sayso_gate.link import attempts
from sayso_gate.principal import Principal
from sayso_gate.records import OutboxRow, Request, Status
from sayso_gate.view import View


async def answer_press(view: View, event: Interaction, drafts: Drafts, *, signed: bool) -> Json:
    gate, person, via = view.gate, view.reader, "discord" if signed else "discord-gateway"

    def answer(verdict: Verdict) -> Answer:
        return Answer(verdict, via, unsigned=not signed)

    if verdict := batch.VERDICTS.get(event.data.custom_id):
        return await batch.answer(view, event, answer(verdict))
    if event.data.custom_id.startswith(sessions.STOP):
        return privately(await sessions.stop(view, event.data.custom_id))
    button = Button.parse(event.data.custom_id)
    if button is None:
        raise Refusal("invalid", "This is not a button of sayso's. Try `/sayso pending`.")
    is_safe = button.verb is Verb.REVIEW or event.is_on_private_message
    was_pressed = None if is_safe else partial(_was_pressed, event, person)
    request = await gate.act(presses.press, person, button.request_id, was_pressed)
    card = view.short_card(request)
    match button.verb:
        case Verb.REVIEW:
            return privately(layout.review(await view.card(request), 0))
        case Verb.PAGE:
            _require_unchanged(button, request)
            return one_to_one(event, layout.review(await view.card(request), button.number))
        case Verb.CHOOSE | Verb.TICK | Verb.WRITE:
            return await answer_question(view, event, button, card, via, signed=signed)
        case Verb.NOTE:
            if Choice.DENY not in card.choices:
                raise already_ended(request)
            on_submit, longest = replace(button, verb=Verb.DENY), min(MAX_NOTE, FORM_LENGTH)
            return form(
                on_submit, "Deny with a note", [Box("What should the agent know?")], longest
            )
        case Verb.MORE:
            _require_unchanged(button, request)
            return one_to_one(event, layout.options(await view.card(request)))
        case Verb.EDIT:
            _require_unchanged(button, request)
            return _edit_form(card, drafts.of(card))
        case Verb.REVOKE:
            await gate.act(grants.revoke, person, request.id)
            return privately("The grant is revoked.")
        case Verb.SNOOZE:
            until = (await gate.act(snooze, person, request.id)).snoozed_until
            return privately(
                f"Nudges are paused, and resume {relative(until or request.expires_at)}. "
                f"The request still expires {relative(request.expires_at)}."
            )
        case Verb.LIFT:
            await gate.act(walls.lift, person, request.id)
            return privately(f"The wall is lifted: `{request.requester}` may ask this again.")
        case Verb.RESEND:
            await gate.act(attempts.resend, person, request.id, button.number or None)
            return privately("It is queued again. Its card will show how that went.")
        case Verb.ARRIVED:
            await gate.act(attempts.mark_arrived, person, request.id)
            return privately("It is marked as arrived. Nothing was sent again.")
        case Verb.APPROVE if Choice.CONFIRM in card.choices:
            _require_unchanged(button, request)
            return one_to_one(event, layout.confirmation(await view.card(request)))
        case Verb.APPROVE | Verb.CONFIRM:
            given = replace(answer(Verdict.APPROVE), confirmed=button.verb is Verb.CONFIRM)
        case Verb.GRANT:
            given = replace(answer(Verdict.APPROVE), grant=timedelta(minutes=button.number))
        case Verb.OFFER:
            given = replace(answer(Verdict.APPROVE), offer=button.offer)
        case Verb.EDITED:  # submitting the form is the second step
            given = replace(answer(Verdict.APPROVE), confirmed=True)
        case Verb.DENY:
            given = replace(answer(Verdict.DENY), note="".join(event.typed).strip() or None)
    given = replace(given, digest=button.digest, risk=button.risk)
    if button.verb is Verb.EDITED:
        return await _approve_edit(view, card, given, event.typed, drafts)
    decided = await gate.act(decide, person, request.id, given)
    # The message may be one that others see too.
    return _outcome(View(gate, ANY_APPROVER).short_card(decided))


def _edit_form(card: Card, draft: Sequence[str]) -> Json:
    request, boxes = card.request, editing.boxes(card)
    if request.status is not Status.PENDING:
        raise already_ended(request)
    if not boxes:
        raise Refusal("forbidden", "This cannot be edited here. Use the inbox or `sayso approve`.")
    title = "Edit, then approve"
    if len(draft) == len(boxes):
        title = "Your last edit, to approve"
        boxes = [box._replace(value=text) for box, text in zip(boxes, draft, strict=True)]
    return form(Button.on(request, Verb.EDITED), f"{title} ({request.risk} risk)", boxes)


async def _approve_edit(
    view: View, card: Card, given: Answer, typed: Sequence[str], drafts: Drafts
) -> Json:
    request = card.request
    drafts.keep(card, typed)
    try:
        if request.status is not Status.PENDING:
            raise already_ended(request)
        edit = replace(given, params=editing.typed_params(card, typed))
        decided = await view.gate.act(decide, view.reader, request.id, edit)
    except Refusal as refusal:
        # Edit would vouch for the request as it is now, so one that has changed is shown first.
        is_as_shown = (given.digest, given.risk) == (request.action.digest, request.risk)
        can_go_on = is_as_shown and refusal.code not in ("request_changed", "request_ended")
        return privately(layout.refused_edit(card, refusal.detail, typed, can_go_on=can_go_on))
    drafts.drop(card)
    return _outcome(View(view.gate, ANY_APPROVER).short_card(decided))


def _was_pressed(event: Interaction, person: Principal, row: OutboxRow) -> bool:
    """Whether the press came from the card that this row stands for, and not from a copy."""
    if event.message is None:
        return False
    if row.ref:
        return row.ref == str(Ref(event.channel_id, event.message.id))
    # A card can be pressed before its id is on disk, or after a crash lost it.
    here = (event.channel_id, event.channel.parent_id) if event.member else (f"@{person.name}",)
    return row.destination in (f"discord:{address}" for address in here)


def _outcome(card: Card) -> Json:
    if card.request.status is Status.PENDING:
        # The outbox redraws the card. Done from here, it could paint over a later decision.
        return privately(f"Your approval is counted. {card.status_line}")
    if card.request.is_queued:  # and from here, "Sending" could paint over "Sent"
        return privately(card.status_line)
    return in_place(layout.card_message(card))


def _require_unchanged(button: Button, request: Request) -> None:
    # The next view gets fresh buttons, which must not vouch for pages that nobody saw.
    if button.digest != request.action.digest:
        raise Refusal("request_changed", "The action has been edited since. Review it again.")

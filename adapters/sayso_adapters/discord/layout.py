"""Cards, reviews and lists as Discord messages. All is in the text, since embeds can be off."""

from collections.abc import Sequence

from sayso_adapters.discord import editing, question_layout
from sayso_adapters.discord.buttons import Button, Verb, rows
from sayso_adapters.discord.markup import (
    MESSAGE_LIMIT,
    bold,
    exact,
    excerpt,
    fenced,
    inline,
    paged,
    plain,
    relative,
    size,
)
from sayso_adapters.discord.wire.rest import NO_PREVIEWS, Json
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.grants import OFFERED
from sayso_gate.cards.card import WHERE_LENGTH, Card
from sayso_gate.cards.story import Tone
from sayso_gate.cards.text import block, cut, visible
from sayso_gate.records import Status
from sayso_gate.risk import Risk

MOST_LISTED = 10

_ACTION_ROOM = 1450  # with the heading and the warnings; the rest is for the gate's own lines
_LAST_LINES_ROOM = 150  # the status, a snooze and the id
_PREVIEW_ROOM = 500
_NOTE_ROOM = 300
_SUMMARY_ROOM = 200
_WARNINGS_ROOM = 300
_RISK_MARKS = dict(zip(Risk, "⚪🟢🟡🟠🔴", strict=True))
_TONE_MARKS = {
    Tone.WAITING: "📤",
    Tone.GOOD: "✅",
    Tone.BAD: "⛔",
    Tone.UNSURE: "❓",
    Tone.NEUTRAL: "⌛",
}
_SERVES = {
    Verb.APPROVE: {Choice.APPROVE},
    Verb.CONFIRM: {Choice.CONFIRM},
    Verb.DENY: {Choice.DENY},
    Verb.NOTE: {Choice.DENY},
    Verb.SNOOZE: {Choice.SNOOZE},
    Verb.MORE: {Choice.GRANT, Choice.EDIT},
    Verb.RESEND: {Choice.RESEND},
    Verb.ARRIVED: {Choice.ARRIVED},
    Verb.LIFT: {Choice.LIFT},
}
_AFTERWARDS = (Verb.ARRIVED, Verb.RESEND, Verb.LIFT)


def message(text: str, buttons: Sequence[Json] = (), ping: Sequence[str] = ()) -> Json:
    """Mentions as many of `ping` as there is room for. Nothing in the text can notify anyone."""
    users: list[str] = []
    for user in ping:
        longer = text + (" " if users else "\n") + f"<@{user}>"
        if size(longer) <= MESSAGE_LIMIT:
            text = longer
            users.append(user)
    return {
        "content": text,
        "components": rows(list(buttons)),
        "allowed_mentions": {"parse": [], "users": users},
        "flags": NO_PREVIEWS,
    }


def card_message(card: Card, ping: Sequence[str] = (), link: str | None = None) -> Json:
    """What a whole channel sees, so secrets are masked."""
    request = card.request
    if not request.is_approval:
        return message(*question_layout.card(head(card), card), ping)
    if len(_pages(card, card.body_start)) > 1:
        preview = excerpt(card.masked_body_start, _PREVIEW_ROOM)
        inbox = f" So does <{link}>" if link else ""
        action, first = f"{preview}\n**Cut short.** Review shows all of it.{inbox}", Verb.REVIEW
    elif card.is_masked:
        preview = excerpt(card.masked_body_start, _room(card))
        action, first = f"{preview}\n**Secrets are masked.** Review shows all of it.", Verb.REVIEW
    else:
        action, first = whole(card.body_start), Verb.APPROVE
    more = [Verb.MORE] if first is Verb.APPROVE else []
    buttons = _allowed_buttons(card, first, Verb.DENY, Verb.NOTE, Verb.SNOOZE, *more, *_AFTERWARDS)
    action, offers = _with_offers(card, action)
    ping = ping if request.needs_a_person else ()
    return message(_around(card, action, _ping_room(ping)), buttons + offers, ping)


def review(card: Card, page: int) -> Json:
    """One page of the unmasked action, for one approver's eyes. Approve is on the last."""
    if not card.request.is_approval:
        return question_page(card, page)
    request, pages = card.request, _pages(card, card.body)
    page = min(max(page, 0), len(pages) - 1)
    is_last = page == len(pages) - 1
    buttons = [Button.on(request, Verb.PAGE, page - 1).drawn("Back")] if page else []
    if not is_last:
        buttons.append(Button.on(request, Verb.PAGE, page + 1).drawn())
    verbs = [Verb.APPROVE, Verb.DENY, Verb.NOTE, Verb.MORE] if is_last else [Verb.DENY, Verb.NOTE]
    buttons += _allowed_buttons(card, *verbs, *_AFTERWARDS)
    action, offers = _with_offers(card, _page(pages, page))
    return message(_around(card, action), buttons + offers)


def question_page(card: Card, page: int | None, ticked: Sequence[int] = ()) -> Json:
    return message(*question_layout.page(head(card), card, page, ticked))


def confirmation(card: Card) -> Json:
    """Follows a press of Approve, which stood beside the page that is repeated here."""
    pages = _pages(card, card.body)
    action = f"{_page(pages, len(pages) - 1)}\n**This is critical.** Confirm to approve it."
    # Deny takes the place where Approve was, so that a double tap cannot confirm.
    return message(_around(card, action), _allowed_buttons(card, Verb.DENY, Verb.CONFIRM))


def options(card: Card) -> Json:
    """Follows a press of More, which stood beside the page that is repeated here."""
    request, pages = card.request, _pages(card, card.body)
    action, buttons = _page(pages, len(pages) - 1), []
    if Choice.GRANT in card.choices:
        action += "\n**A grant** lets this agent repeat exactly this, unasked, and nothing else."
        buttons += [
            Button.on(request, Verb.GRANT, minutes).drawn(f"Approve for {label}")
            for minutes, label in OFFERED.items()
        ]
    if editing.boxes(card):
        buttons.append(Button.on(request, Verb.EDIT).drawn())
    if not buttons:
        action += "\nIt takes no grant, and cannot be edited here."
    return message(_around(card, action), buttons)


def refused_edit(card: Card, why: str, typed: Sequence[str], *, can_go_on: bool) -> Json:
    """For its author's eyes. Edit opens the form again with what they typed."""
    text = f"{excerpt(visible(why), _PREVIEW_ROOM)}\n**Nothing was approved.** Your edit is kept:\n"
    text += excerpt(block("\n\n".join(typed)), MESSAGE_LIMIT - size(text))
    button = Button.on(card.request, Verb.EDIT if can_go_on else Verb.REVIEW)
    return message(text, [button.drawn()])


def listing(heading: str, cards: Sequence[Card], ping: Sequence[str] = ()) -> Json:
    """A line for each request, with Review and never Approve."""
    text, buttons = f"**{heading}**", []
    room = MESSAGE_LIMIT - _ping_room(ping) - 80
    for number, card in enumerate(cards[:MOST_LISTED], 1):
        request = card.request
        entry = f"\n**{number}** {_mark(card)} {_heading(card)} · {_state(card)}"
        entry += f"\n{excerpt(card.subject, _SUMMARY_ROOM)}" if card.subject else ""
        if size(text + entry) > room:
            break
        text += entry
        label = f"Review {number}" if len(cards) > 1 else None
        buttons.append(Button.on(request, Verb.REVIEW).drawn(label))
    if more := len(cards) - len(buttons):
        text += f"\nAnd {more} more."
    return message(text, buttons, ping)


def head(card: Card) -> str:
    """What stands above the action: who wants to do what and where, and the warnings."""
    return f"{_mark(card)} {_heading(card)} · {_state(card)}{_below_heading(card)}"


def _heading(card: Card) -> str:
    parts = (bold(card.request.requester), inline(card.where, WHERE_LENGTH), bold(card.verb))
    return " · ".join(filter(None, parts))


def _below_heading(card: Card) -> str:
    lead = card.lead if card.request.is_approval else ""
    warnings = (
        f"⚠️ **{plain(cut(' '.join(card.warnings), _WARNINGS_ROOM))}**" if card.warnings else ""
    )
    return "".join(f"\n{line}" for line in (inline(lead), warnings) if line)


def _allowed_buttons(card: Card, *verbs: Verb) -> list[Json]:
    """Those of these buttons that the gate lets the card's reader press."""
    return [
        Button.on(card.request, verb, card.request.version if verb is Verb.RESEND else 0).drawn()
        for verb in verbs
        if verb is Verb.REVIEW or card.choices & _SERVES[verb]
    ]


def _with_offers(card: Card, action: str) -> tuple[str, list[Json]]:
    """The action, followed by as many offers as there is room for, and their buttons."""
    buttons = []
    for offer in card.offers:
        longer = f"{action}\n**{offer.label}** approves this, and then:\n{fenced(offer.text)}"
        if size(head(card) + longer) > MESSAGE_LIMIT - _LAST_LINES_ROOM:
            break
        action = longer
        buttons.append(Button.on(card.request, Verb.OFFER, offer=offer.id).drawn(offer.label))
    return action, buttons


def _around(card: Card, action: str, reserved: int = 0) -> str:
    """The action and what frames it. The extras share what room the action leaves."""
    request = card.request
    top, last = f"{head(card)}\n{action}", f"\n-# {request.id}"
    if request.status is Status.PENDING and request.snoozed_until:
        last = f" Snooze ends {relative(request.snoozed_until)}.{last}"
    denied = f"\n⚠️ Recently denied ({len(card.denials)})" if card.denials else ""
    room = MESSAGE_LIMIT - reserved - size(top + last + denied)

    def taken(text: str) -> str:
        nonlocal room
        text = text if size(text) <= room else ""
        room -= size(text)
        return text

    def labelled(label: str, text: str, most: int = MESSAGE_LIMIT) -> str:
        shown = excerpt(text, min(room - size(label), most)) if text else ""
        return taken(label + shown if shown else "")

    status = taken(f"\n{cut(card.status_line, min(room - 1, _PREVIEW_ROOM))}")
    notes = "".join(
        labelled(f"\nNote from {bold(by)}:\n", text, _NOTE_ROOM) for by, text in card.notes
    )
    denied += labelled(":\n", "\n".join(card.denials), _PREVIEW_ROOM)
    starts = (cut(remark, _SUMMARY_ROOM) for remark in card.remarks)  # so that none hides the next
    remarks = labelled("\n", "\n".join(starts), _PREVIEW_ROOM)
    origin = (
        taken(f"\n-# {inline(card.origin, _SUMMARY_ROOM)}")
        if card.origin and room > _PREVIEW_ROOM
        else ""
    )
    reason = labelled("\nReason, as the agent claims:\n", card.reason)
    routine = taken(f"\n-# Routine: {plain(card.routine)}") if card.routine else ""
    return top + reason + denied + remarks + notes + origin + routine + status + last


def _room(card: Card) -> int:
    # Only what goes with the digest counts, or pages could shift under a reader and hide a part.
    return _ACTION_ROOM - size(_heading(card) + _below_heading(card))


def _pages(card: Card, text: str) -> list[str]:
    return paged(text, _room(card))


def _page(pages: list[str], page: int) -> str:
    count = f"\n**Page {page + 1} of {len(pages)}.**" if len(pages) > 1 else ""
    return whole(pages[page]) + count


def whole(text: str) -> str:
    return fenced(text) if text else "It has no params."


def _ping_room(ping: Sequence[str]) -> int:
    return min(sum(len(f" <@{user}>") for user in ping), _PREVIEW_ROOM)


def _mark(card: Card) -> str:
    if not card.request.is_approval:
        return "📣" if card.request.is_notice else "💬"
    is_pending = card.request.status is Status.PENDING
    return _RISK_MARKS[card.request.risk] if is_pending else _TONE_MARKS[card.story.tone]


def _state(card: Card) -> str:
    request = card.request
    if request.is_notice and request.status is not Status.ANSWERED:
        return exact(request.created_at)
    if request.status is Status.PENDING and not request.is_approval:
        return f"expires {relative(request.expires_at)}"
    if request.status is Status.PENDING:
        return f"{request.risk} risk · expires {relative(request.expires_at)}"
    return f"{card.story.label} · {exact(request.ended_at or request.expires_at)}"

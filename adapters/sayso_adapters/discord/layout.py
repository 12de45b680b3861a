"""Cards, reviews and lists as Discord messages. All is in the text, since embeds can be off."""

from collections.abc import Sequence

from sayso_adapters.discord.buttons import Button, Verb, rows
from sayso_adapters.discord.markup import MESSAGE_LIMIT, excerpt, fenced, paged, relative, size
from sayso_adapters.discord.wire.rest import Json
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.grants import OFFERED
from sayso_gate.cards.card import Card
from sayso_gate.cards.text import cut, editable
from sayso_gate.records import Request, Status
from sayso_gate.risk import Risk

NO_PREVIEWS = 4
MOST_LISTED = 10
FORM_LENGTH = 4000

_ACTION_ROOM = 1450  # with the two names; the rest of a message is kept for the gate's own lines
_PREVIEW_ROOM = 500
_SUMMARY_ROOM = 200
_RISK_MARKS = dict(zip(Risk, "⚪🟢🟡🟠🔴", strict=True))
_END_MARKS = {
    Status.APPROVED: "✅",
    Status.DENIED: "⛔",
    Status.EXPIRED: "⌛",
    Status.CANCELLED: "🚫",
}
_SERVES = {
    Verb.APPROVE: {Choice.APPROVE},
    Verb.CONFIRM: {Choice.CONFIRM},
    Verb.DENY: {Choice.DENY},
    Verb.NOTE: {Choice.DENY},
    Verb.SNOOZE: {Choice.SNOOZE},
    Verb.MORE: {Choice.GRANT, Choice.EDIT},
    Verb.RESEND: {Choice.RESEND},
    Verb.LIFT: {Choice.LIFT},
}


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
    if len(_pages(card, card.body_start)) > 1:
        preview = excerpt(card.masked_body_start, _PREVIEW_ROOM)
        inbox = f" So does <{link}>" if link else ""
        action, first = f"{preview}\n**Cut short.** Review shows all of it.{inbox}", Verb.REVIEW
    elif card.is_masked:
        preview = excerpt(card.masked_body_start, _room(request))
        action, first = f"{preview}\n**Secrets are masked.** Review shows all of it.", Verb.REVIEW
    else:
        action, first = whole(card.body_start), Verb.APPROVE
    more = [Verb.MORE] if first is Verb.APPROVE else []
    buttons = _offered(
        card, first, Verb.DENY, Verb.NOTE, Verb.SNOOZE, *more, Verb.RESEND, Verb.LIFT
    )
    ping = ping if request.needs_a_person else ()
    return message(_around(card, action, _ping_room(ping)), buttons, ping)


def review(card: Card, page: int) -> Json:
    """One page of the unmasked action, for one approver's eyes. Approve is on the last."""
    request, pages = card.request, _pages(card, card.body)
    page = min(max(page, 0), len(pages) - 1)
    is_last = page == len(pages) - 1
    buttons = [Button.on(request, Verb.PAGE, page - 1).drawn("Back")] if page else []
    if not is_last:
        buttons.append(Button.on(request, Verb.PAGE, page + 1).drawn())
    verbs = [Verb.APPROVE, Verb.DENY, Verb.NOTE, Verb.MORE] if is_last else [Verb.DENY, Verb.NOTE]
    buttons += _offered(card, *verbs, Verb.RESEND, Verb.LIFT)
    return message(_around(card, _page(pages, page)), buttons)


def confirmation(card: Card) -> Json:
    """Follows a press of Approve, which stood beside the page that is repeated here."""
    pages = _pages(card, card.body)
    action = f"{_page(pages, len(pages) - 1)}\n**This is critical.** Confirm to approve it."
    # Deny takes the place where Approve was, so that a double tap cannot confirm.
    return message(_around(card, action), _offered(card, Verb.DENY, Verb.CONFIRM))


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
    if editable_text(card):
        buttons.append(Button.on(request, Verb.EDIT).drawn())
    if not buttons:
        action += "\nIt takes no grant, and cannot be edited here."
    return message(_around(card, action), buttons)


def listing(heading: str, cards: Sequence[Card], ping: Sequence[str] = ()) -> Json:
    """A line for each request, with Review and never Approve."""
    text, buttons = f"**{heading}**", []
    room = MESSAGE_LIMIT - _ping_room(ping) - 80
    for number, card in enumerate(cards[:MOST_LISTED], 1):
        request = card.request
        entry = (
            f"\n**{number}** {_mark(request)} `{request.requester}` · {_state(request)}\n"
            + excerpt(card.summary, _SUMMARY_ROOM)
        )
        if size(text + entry) > room:
            break
        text += entry
        label = f"Review {number}" if len(cards) > 1 else None
        buttons.append(Button.on(request, Verb.REVIEW).drawn(label))
    if more := len(cards) - len(buttons):
        text += f"\nAnd {more} more."
    return message(text, buttons, ping)


def title(request: Request) -> str:
    asks = f"`{request.requester}` asks: **`{request.action.name}`**"
    return f"{_mark(request)} {asks} · {_state(request)}"


def editable_text(card: Card) -> str | None:
    """Only what fits whole in Discord's form can be edited there."""
    text = editable(card.request.action.params) if Choice.EDIT in card.choices else None
    return text if text and size(text) <= FORM_LENGTH else None


def _offered(card: Card, *verbs: Verb) -> list[Json]:
    """Those of these buttons that the gate offers to the card's reader."""
    return [
        Button.on(card.request, verb).drawn()
        for verb in verbs
        if verb is Verb.REVIEW or card.choices & _SERVES[verb]
    ]


def _around(card: Card, action: str, reserved: int = 0) -> str:
    """The action and what frames it. The extras share what room the action leaves."""
    request = card.request
    top = f"{title(request)}\n{action}"
    bottom = f"\n{cut(card.status_line, 140)}"
    if request.status is Status.PENDING and request.snoozed_until:
        bottom += f" Snooze ends {relative(request.snoozed_until)}."
    bottom += f"\n-# {request.id}"
    denied = f"\n⚠️ Recently denied ({len(card.denials)})" if card.denials else ""

    def labelled(label: str, text: str, *taken: str, most: int = MESSAGE_LIMIT) -> str:
        room = MESSAGE_LIMIT - reserved - size("".join((top, bottom, label, *taken)))
        block = excerpt(text, min(room, most)) if text else ""
        return label + block if block else ""

    note = labelled(
        "\nNote:\n", "\n".join(f"{n.by}: {n.text}" for n in card.notes), denied, most=_PREVIEW_ROOM
    )
    denied += labelled(":\n", "\n".join(card.denials), denied, note, most=_PREVIEW_ROOM)
    reason = labelled("\nReason, as the agent claims:\n", card.reason, denied, note)
    return top + reason + denied + note + bottom


def _room(request: Request) -> int:
    # Only what cannot change counts, or pages could shift under a reader and hide a part.
    return _ACTION_ROOM - len(request.requester) - len(request.action.name)


def _pages(card: Card, text: str) -> list[str]:
    return paged(text, _room(card.request))


def _page(pages: list[str], page: int) -> str:
    count = f"\n**Page {page + 1} of {len(pages)}.**" if len(pages) > 1 else ""
    return whole(pages[page]) + count


def whole(text: str) -> str:
    return fenced(text) if text else "It has no params."


def _ping_room(ping: Sequence[str]) -> int:
    return min(sum(len(f" <@{user}>") for user in ping), _PREVIEW_ROOM)


def _mark(request: Request) -> str:
    return _END_MARKS.get(request.status) or _RISK_MARKS[request.risk]


def _state(request: Request) -> str:
    if request.status is Status.PENDING:
        return f"{request.risk} risk · expires {relative(request.expires_at)}"
    ended_at = request.ended_at or request.expires_at
    return f"{request.risk} risk · {request.status} {relative(ended_at)}"

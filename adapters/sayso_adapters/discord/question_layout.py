"""A question or a notice as a message's text and buttons. Nothing on it is green or red."""

from collections.abc import Collection

from sayso_adapters.discord.buttons import Button, Verb
from sayso_adapters.discord.markup import (
    MESSAGE_LIMIT,
    excerpt,
    fenced,
    inline,
    paged,
    relative,
    size,
)
from sayso_adapters.discord.wire.rest import Json
from sayso_gate.approval.choices import Choice
from sayso_gate.cards.card import Card
from sayso_gate.cards.text import cut
from sayso_gate.records import Status

_TEXT_ROOM = 1250  # the rest is for the heading, the gate's own lines and the answer
_ANSWER_ROOM = 500
_HOSTS_ROOM = 250
_ORIGIN_ROOM = 150
_PINGS_ROOM = 100
_LABEL_LENGTH = 38  # Discord takes 80, and may count a character twice


def card(head: str, card: Card) -> tuple[str, list[Json]]:
    """A choice has a button only once all of the question has been shown."""
    pages = _pages(card)
    if len(pages) == 1:
        return _around(head, card, fenced(pages[0])), _ways_to_answer(card) + _snooze(card)
    buttons = [Button.on(card.request, Verb.REVIEW).drawn("Read all"), *_write(card)]
    return _around(head, card, f"{fenced(pages[0])}\n**Cut short.**"), buttons + _snooze(card)


def page(
    head: str, card: Card, number: int | None, ticked: Collection[int] = ()
) -> tuple[str, list[Json]]:
    """For one person's eyes; with no number, the last. `ticked` is what they have picked so far."""
    request, pages = card.request, _pages(card)
    last = len(pages) - 1
    number = last if number is None else min(max(number, 0), last)
    buttons = [Button.on(request, Verb.PAGE, number - 1).drawn("Back")] if number else []
    if number < last:
        buttons += [Button.on(request, Verb.PAGE, number + 1).drawn(), *_write(card)]
    else:
        buttons = _ways_to_answer(card, ticked) + buttons
    count = f"\n**Page {number + 1} of {len(pages)}.**" if last else ""
    return _around(head, card, fenced(pages[number]) + count), buttons


def as_bits(numbers: Collection[int]) -> int:
    """A button carries a set of choices as one number."""
    return sum(1 << (number - 1) for number in numbers)


def from_bits(bits: int) -> tuple[int, ...]:
    return tuple(place + 1 for place in range(bits.bit_length()) if bits >> place & 1)


def _pages(card: Card) -> list[str]:
    return paged(card.body, _TEXT_ROOM)


def _ways_to_answer(card: Card, ticked: Collection[int] = ()) -> list[Json]:
    if Choice.ANSWER not in card.choices:
        return []
    request, wording, buttons = card.request, card.wording, []
    for number, option in enumerate(wording.options, 1):
        if wording.takes_several:
            button = Button.on(request, Verb.TICK, as_bits(set(ticked) ^ {number}))
        else:
            button = Button.on(request, Verb.CHOOSE, as_bits([number]))
        buttons.append(button.drawn(cut(option.label, _LABEL_LENGTH) + " ✓" * (number in ticked)))
    if ticked:
        buttons.append(Button.on(request, Verb.CHOOSE, as_bits(ticked)).drawn("Send these"))
    return buttons + _write(card, ticked)


def _write(card: Card, ticked: Collection[int] = ()) -> list[Json]:
    if Choice.ANSWER not in card.choices:
        return []
    label = "Reply" if card.request.is_notice else "Send with a note" if ticked else None
    return [Button.on(card.request, Verb.WRITE, as_bits(ticked)).drawn(label)]


def _snooze(card: Card) -> list[Json]:
    return [Button.on(card.request, Verb.SNOOZE).drawn()] if Choice.SNOOZE in card.choices else []


def _around(head: str, card: Card, words: str) -> str:
    request, lines = card.request, [head, words, card.caution]
    if request.status is not Status.PENDING:
        lines += [] if request.status is Status.POSTED else [card.status_line]
    elif request.snoozed_until:
        lines.append(f"Snooze ends {relative(request.snoozed_until)}.")
    if request.status is Status.PENDING and card.wording.takes_several:
        lines.append("You can pick several.")
    text, last = "\n".join(lines), f"\n-# {request.id}"
    for note in card.notes:
        text += f"\n{excerpt(note.text, min(_ANSWER_ROOM, MESSAGE_LIMIT - size(text + last) - 1))}"
    room = min(_HOSTS_ROOM, MESSAGE_LIMIT - _PINGS_ROOM - size(text + last) - 1)
    if card.hosts_read and (hosts := excerpt(card.hosts_read, room)):
        text += f"\n{hosts}"
    origin = f"\n-# {inline(card.origin, _ORIGIN_ROOM)}" if card.origin else ""
    return (
        text + (origin if size(text + origin + last) <= MESSAGE_LIMIT - _PINGS_ROOM else "") + last
    )

"""Cards as notifications. Each stands alone, since not every phone can replace or clear one."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sayso_adapters.channels.action_text import layouts
from sayso_adapters.channels.base import Posting
from sayso_adapters.channels.screen import Screen
from sayso_gate.approval.phone_buttons import Button, buttons_on
from sayso_gate.cards.card import Card
from sayso_gate.cards.text import cut
from sayso_gate.records import Status

MOST_CHARACTERS = 1024  # Android cuts here, counting in UTF-16
MOST_LISTED = 8
LEAST_REASON = 100  # even where the phone has no rows left for it
ELSEWHERE = "Approve it where all of it shows: Discord, the inbox or `sayso approve`."


@dataclass(frozen=True, slots=True)
class Notification:
    title: str  # holds none of the agent's text
    message: str  # never the agent's text alone
    buttons: tuple[Button, ...] = ()

    def without_buttons(self, why: str) -> "Notification":
        return replace(self, message=f"{why}\n{self.message}", buttons=())


@dataclass(frozen=True, slots=True)
class NotificationFormat:
    screen: Screen
    can_be_pushed: Callable[[str], bool]  # whether a message is small enough for the provider

    def card(self, posting: Posting, now: datetime, *, is_nudge: bool) -> Notification:
        card = posting.card
        if card.request.status is not Status.PENDING:
            return self.outcome(card)
        prefix = "Still waiting: " if is_nudge else ""
        return self._pending(card, now, prefix, buttons_on(card), posting.link)

    def second_step(self, card: Card, now: datetime) -> Notification:
        """What follows Approve on a critical request: the whole action again, and Confirm."""
        buttons = buttons_on(card, is_second_step=True)
        return self._pending(card, now, "Confirm to approve: ", buttons, None)

    def bare(self, cards: Sequence[Card], why: str) -> Notification:
        """For a topic that strangers can read: no params and no buttons."""
        pending = sum(card.request.status is Status.PENDING for card in cards)
        news = f"Requests waiting for you: {pending}." if pending else "A request has ended."
        return Notification("sayso", f"{news} {why} {ELSEWHERE if pending else ''}".strip())

    def summary(self, cards: Sequence[Card], now: datetime) -> Notification:
        """Several cards in one nudge, or what fell in quiet hours. It has no buttons."""
        lines = [
            f"{card.request.requester}: {card.summary} ({_deadline(card, now)})"
            for card in cards[:MOST_LISTED]
        ]
        more = [f"And {len(cards) - len(lines)} more."] if len(cards) > len(lines) else []
        message = _longest("\n".join(["Waiting or missed:", *lines, *more]), self._arrives)
        return Notification(f"sayso: {len(cards)} to look at", message)

    def outcome(self, card: Card, refusal: str | None = None) -> Notification:
        """How a request ended, or why a press on it changed nothing."""
        request = card.request
        message = f"{refusal or card.status_line}\n{request.requester} asked: {card.summary}"
        return Notification(f"sayso: {request.status}", _longest(message, self._arrives))

    def _pending(
        self, card: Card, now: datetime, prefix: str, buttons: tuple[Button, ...], link: str | None
    ) -> Notification:
        """It takes a yes only if the phone draws the whole, unmasked action."""
        request = card.request
        foot = f"\n{_deadline(card, now)}"
        if request.quorum > 1:
            foot += f" {card.status_line}"
        if card.denials:
            foot += f"\nRecently denied: {card.denials[0]}"

        def fits(text: str) -> bool:
            # Where a phone cuts what follows, it ends the last row with dots.
            return self._arrives(text + foot) and self._shows(f"{text}…")

        for action in layouts(card):
            if fits(action):
                break
        if card.is_masked or not fits(action):
            why = "Secrets are masked." if card.is_masked else "Too long to show here."
            advice = f"\n{why} {f'See all of it at {link}' if link else ELSEWHERE}"
            action = _longest(action, lambda start: fits(start + advice)) + advice
            buttons = tuple(each for each in buttons if each is Button.DENY)

        def with_reason(reason: str) -> str:
            return action + (f"\nReason, as the agent claims: {reason}" if reason else "") + foot

        def has_room(reason: str) -> bool:
            is_short = len(reason) <= LEAST_REASON
            return (self._arrives if is_short else self._shows)(with_reason(reason))

        title = f"{prefix}{request.requester} asks ({request.risk})"
        return Notification(title, with_reason(_longest(card.reason, has_room)), buttons)

    def _arrives(self, message: str) -> bool:
        characters = len(message.encode("utf-16-le")) // 2
        return characters <= MOST_CHARACTERS and self.can_be_pushed(message)

    def _shows(self, message: str) -> bool:
        return self._arrives(message) and self.screen.shows(message)


def _longest(text: str, fits: Callable[[str], bool]) -> str:
    """The text, or as much of its start as fits."""
    lengths = range(1, min(len(text), MOST_CHARACTERS) + 1)
    length = bisect_left(lengths, True, key=lambda length: not fits(cut(text, length)))
    return cut(text, length) if length else ""


def _deadline(card: Card, now: datetime) -> str:
    request = card.request
    if request.status is not Status.PENDING:
        return card.status_line
    minutes = max(int((request.expires_at - now).total_seconds() // 60), 0)
    return f"Expires at {request.expires_at:%H:%M} UTC, in {minutes} min."

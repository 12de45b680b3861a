"""Cards as notifications. Each stands alone, since not every phone can replace or clear one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from sayso_adapters.channels.base import Posting
from sayso_gate.approval.deciding import Verdict
from sayso_gate.approval.phone_buttons import verdicts_on
from sayso_gate.cards.card import Card
from sayso_gate.cards.text import cut
from sayso_gate.records import Status

MOST_LISTED = 8
ELSEWHERE = "Approve it where all of it shows: Discord, the inbox or `sayso approve`."


@dataclass(frozen=True, slots=True)
class Notification:
    title: str  # holds none of the agent's text
    message: str  # never the agent's text alone
    verdicts: tuple[Verdict, ...] = ()  # its buttons


def _utf8(text: str) -> int:
    return len(text.encode())


@dataclass(frozen=True, slots=True)
class NotificationFormat:
    room: int  # for a message, as `size` counts
    size: Callable[[str], int] = _utf8

    def card(self, posting: Posting, now: datetime, *, is_nudge: bool) -> Notification:
        """A pending request. Approve appears only if the whole, unmasked action fits."""
        card, request, link = posting.card, posting.card.request, posting.link
        if request.status is not Status.PENDING:
            return self.outcome(card)
        title = f"{'Still waiting: ' if is_nudge else ''}{request.requester} asks ({request.risk})"
        head = f"{request.requester} asks: {request.action.name}\n"
        foot = f"\n{_deadline(card, now)}"
        if request.quorum > 1:
            foot += f" {card.status_line}"
        if card.denials:
            foot += f"\nRecently denied: {card.denials[0]}"
        verdicts = verdicts_on(card)
        action = card.masked_body_start
        if card.is_masked or self.size(head + action + foot) > self.room:
            why = "Secrets are masked." if card.is_masked else "Too long to show here."
            where = f"See all of it at {link}" if link else ELSEWHERE
            foot = f"\n{why} {where}{foot}"
            verdicts = tuple(each for each in verdicts if each is not Verdict.APPROVE)
            action = self._fit(action, min(self.room - self.size(head + foot), self.room // 3))
        label = "\nReason, as the agent claims: "
        reason = self._fit(card.reason, self.room - self.size(head + action + foot + label))
        message = head + action + (label + reason if reason else "") + foot
        return Notification(title, message, verdicts)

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
        message = self._fit("\n".join(["Waiting or missed:", *lines, *more]), self.room)
        return Notification(f"sayso: {len(cards)} to look at", message)

    def outcome(self, card: Card, refusal: str | None = None) -> Notification:
        """How a request ended, or why a press on it changed nothing."""
        request = card.request
        message = f"{refusal or card.status_line}\n{request.requester} asked: {card.summary}"
        return Notification(f"sayso: {request.status}", self._fit(message, self.room))

    def _fit(self, text: str, room: int) -> str:
        length = min(len(text), room)
        while length > 0 and self.size(cut(text, length)) > room:
            length = length * 9 // 10
        return cut(text, length) if length > 0 else ""


def _deadline(card: Card, now: datetime) -> str:
    request = card.request
    if request.status is not Status.PENDING:
        return card.status_line
    minutes = max(int((request.expires_at - now).total_seconds() // 60), 0)
    return f"Expires at {request.expires_at:%H:%M} UTC, in {minutes} min."

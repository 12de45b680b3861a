"""A phone's button carries a secret good for one request, one approver and one verdict."""

import re
from dataclasses import dataclass

from sayso_gate.approval.choices import Choice
from sayso_gate.approval.deciding import MAX_NOTE, Answer, Verdict, decide
from sayso_gate.auth import by_name, derive, same_secret
from sayso_gate.cards.card import Card
from sayso_gate.cards.text import cut
from sayso_gate.core import Gate
from sayso_gate.errors import Refusal
from sayso_gate.principal import Principal
from sayso_gate.records import Request
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction
from sayso_gate.view import View

_SECRET = re.compile(r"SAYSO_(approve|deny)_([0-9a-f-]{36})_[0-9a-f]{32}")


def looks_like_a_secret(text: str) -> bool:
    return _SECRET.fullmatch(text) is not None


def verdicts_on(card: Card) -> tuple[Verdict, ...]:
    """The buttons that a phone may show, if it can show the whole action."""
    if card.reader.name in card.request.approvals or Choice.DENY not in card.choices:
        return ()
    return Verdict.APPROVE, Verdict.DENY


@dataclass(frozen=True, slots=True)
class Pressed:
    card: Card
    # Why it changed nothing. The phone cannot tell, so the channel should say so.
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class Buttons:
    gate: Gate
    channel: str  # its kind, which is also the decision's `via`

    def secret(self, request: Request, approver: str, verdict: Verdict) -> str:
        parts = (self.channel, request.id, request.action.digest, approver, verdict)
        return f"SAYSO_{verdict}_{request.id}_{derive(self.gate.server_key, 'button', *parts)[:32]}"

    async def press(self, approver: str, secret: str, note: str | None = None) -> Pressed | None:
        """None for all that is not one of this approver's secrets: strangers can send noise.

        If it raises StoreError, nothing has changed, and the press can be offered again.
        """
        named = _SECRET.fullmatch(secret)
        request = await self.gate.store.state.get(Request, named[2]) if named else None
        if named is None or request is None:
            return None
        verdict = Verdict(named[1])
        if not same_secret(secret, self.secret(request, approver, verdict)):
            return None
        # A phone's text box knows no limit, and a no must not fail on the length of its note.
        note = cut(note, MAX_NOTE).encode(errors="replace").decode() if note else None
        answer = Answer(verdict, self.channel, request.action.digest, note, confirmed=True)
        view = View(self.gate, by_name(self.gate.rules, approver))
        try:
            decided = await self.gate.act(phone_press, view.reader, request.id, answer)
        except Refusal as refusal:
            card = view.short_card(await self.gate.store.state.get(Request, request.id) or request)
            if refusal.code == "request_ended":
                return Pressed(card, f"Your {verdict.title()} came too late. {card.status_line}")
            return Pressed(card, f"Your {verdict.title()} did not count. {refusal.detail}")
        return Pressed(view.short_card(decided))


@audited_as("phone_press")
async def phone_press(
    tx: Transaction, approver: Principal, request_id: str, answer: Answer
) -> Request:
    request = await tx.request(request_id)
    # One press can reveal the other button's secret, so the first verdict retires both.
    if approver.name in request.approvals and not request.ended_at:
        raise Refusal("forbidden", "You have already approved this.")
    return await decide(tx, approver, request_id, answer)

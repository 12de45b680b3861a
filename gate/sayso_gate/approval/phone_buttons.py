"""A phone's button carries a secret good for one approver, and for the card that it was on."""

import re
from dataclasses import dataclass
from enum import StrEnum

from sayso_gate.approval import answering
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.deciding import MAX_NOTE, Answer, Verdict, decide
from sayso_gate.approval.ending import require_pending
from sayso_gate.approval.guards import request_to_decide
from sayso_gate.auth import by_name, derive, same_secret
from sayso_gate.cards.card import Card
from sayso_gate.cards.masking import masked
from sayso_gate.cards.text import cut, visible
from sayso_gate.core import Gate
from sayso_gate.errors import Refusal
from sayso_gate.kinds.question import options_of
from sayso_gate.link.attempts import mark_arrived
from sayso_gate.offer import Offer
from sayso_gate.outbox.progress import show_again
from sayso_gate.principal import Principal
from sayso_gate.records import Request
from sayso_gate.risk import Risk
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction
from sayso_gate.view import View


class Button(StrEnum):
    APPROVE = "approve"
    DENY = "deny"
    CONFIRM = "confirm"
    BACK = "back"  # from the second step to the card
    ARRIVED = "arrived"  # on a send of unknown outcome
    OFFER = "offer"  # which has its offer's label
    OFFERS = "offers"  # brings a second step, which lists them
    CHOICE = "choice"  # one of a question's, which has that choice's label
    REPLY = "reply"  # opens a text field, for a question or a notice

    @property
    def label(self) -> str:
        labels = {Button.BACK: "Not now", Button.ARRIVED: "It arrived", Button.OFFERS: "Offers…"}
        return labels.get(self, self.title())


_SECRET = re.compile(
    rf"SAYSO_(?P<name>(?P<button>{'|'.join(Button)})(?:-(?P<offer>[a-z0-9]{{1,10}}))?)"
    r"_(?P<id>[0-9a-f-]{36})_(?P<proof>[0-9a-f]{32})"
    rf"(?:_(?P<risk>{'|'.join(Risk)})_(?P<action>[0-9a-f]{{16}}))?"
)

# Where not every choice has a button. A bare number might be the answer itself.
_MOST_GIVEN_BACK = 400  # characters, so that a push carries it
_TYPED_CHOICES = re.compile(r"(?:#[0-9]{1,2}[\s,]*)+")


def looks_like_a_secret(text: str) -> bool:
    return _SECRET.fullmatch(text) is not None


def buttons_on(card: Card, *, is_second_step: bool = False) -> tuple[Button, ...]:
    """The buttons that a phone may show, in order, if it can show the whole action."""
    if Choice.ARRIVED in card.choices:
        return (Button.ARRIVED,)
    if card.reader.name in card.request.approvals or Choice.DENY not in card.choices:
        return ()
    # Confirm stands where the card had no button, so a tap that was meant for the card misses it.
    if is_second_step:
        return Button.BACK, Button.DENY, Button.CONFIRM
    return Button.APPROVE, Button.DENY


@dataclass(frozen=True, slots=True)
class Pressed:
    card: Card
    # Why it changed nothing. The phone cannot tell, so the channel should say so.
    refusal: str | None = None
    needs_second_step: bool = False  # which the channel should now send


@dataclass(frozen=True, slots=True)
class Buttons:
    gate: Gate
    channel: str  # its kind, which is also the decision's `via`

    def secret(
        self,
        request: Request,
        approver: str,
        button: Button,
        offer: Offer | None = None,
        place: int = 0,  # among the card's buttons, from 1. A question's choices come first
    ) -> str:
        """It says what its card showed, so that a press on an outdated card is recognised."""
        action = self._alias(request.action.digest)
        name = f"{button}-{offer.id}" if offer and button is Button.OFFER else button
        name = f"{button}-{place}" if button is Button.CHOICE else name
        proof = self._proof(request.id, action, approver, name, request.risk)
        return f"SAYSO_{name}_{request.id}_{proof}_{request.risk}_{action}"

    async def press(self, approver: str, secret: str, note: str | None = None) -> Pressed | None:
        """None for all that is not one of this approver's secrets: strangers can send noise.

        If it raises StoreError, the press can be offered again.
        """
        named = _SECRET.fullmatch(secret)
        request = await self.gate.store.state.get(Request, named["id"]) if named else None
        if named is None or request is None:
            return None
        button = Button(named["button"])
        shown = self._shown(request, approver, named)
        if shown is None:
            return None
        digest, risk = shown
        verdict = Verdict.DENY if button is Button.DENY else Verdict.APPROVE
        typed = (note or "").encode(errors="replace").decode()
        # A phone's text box knows no limit, and a no must not fail on the length of its note.
        note = cut(typed, MAX_NOTE) or None
        confirmed = button is Button.CONFIRM
        answer = Answer(
            verdict,
            self.channel,
            digest,
            note,
            risk=risk,
            confirmed=confirmed,
            offer=named["offer"],
        )
        view = View(self.gate, by_name(self.gate.rules, approver))
        try:
            if button is Button.BACK:
                request = await self.gate.act(step_back, view.reader, request.id, self.channel)
            elif button is Button.OFFERS:
                request = await self.gate.act(step_forward, view.reader, request.id)
                return Pressed(view.short_card(request), needs_second_step=True)
            elif button is Button.ARRIVED:
                request = await self.gate.act(mark_arrived, view.reader, request.id)
            elif button in (Button.CHOICE, Button.REPLY):
                reply = self._reply(request, named["offer"], typed.rstrip())
                request = await self.gate.act(answering.answer, view.reader, request.id, reply)
            else:
                request = await self.gate.act(phone_press, view.reader, request.id, answer)
        except Refusal as refusal:
            pressed = await self._refused(view, request, button, refusal)
            if button is Button.REPLY and typed.strip():  # the phone has closed its text box
                words = cut(visible(masked(typed), newline=" "), _MOST_GIVEN_BACK)
                return Pressed(pressed.card, f"{pressed.refusal} You wrote: {words}")
            return pressed
        return Pressed(view.short_card(request))

    def _reply(self, request: Request, number: str | None, typed: str) -> answering.Reply:
        if number:
            return answering.Reply(self.channel, chosen=(int(number),))
        labels = [option.label for option in options_of(request.action)]
        # With a choice such as "#7 login", a number may mean that and not the seventh.
        has_own_numbers = any(re.search(r"#[0-9]", label) for label in labels)
        if labels and not has_own_numbers and _TYPED_CHOICES.fullmatch(typed.lstrip()):
            numbers = map(int, re.findall("[0-9]+", typed))
            return answering.Reply(self.channel, chosen=tuple(numbers))
        return answering.Reply(self.channel, typed)

    async def bring_back(self, card: Card) -> None:
        """Has the card sent again, as it now stands: a press takes it off the phone."""
        await self.gate.run(show_again, card.request.id, f"{self.channel}:@{card.reader.name}")

    async def _refused(
        self, view: View, request: Request, button: Button, refusal: Refusal
    ) -> Pressed:
        card = await view.card(await self.gate.store.state.get(Request, request.id) or request)
        name = "press" if button in (Button.ARRIVED, Button.OFFER, Button.OFFERS) else button.label
        if not request.is_approval:
            name = "answer"
            if Choice.ANSWER in card.choices:
                await self.bring_back(card)
        if refusal.code == "confirmation_required":
            return Pressed(card, needs_second_step=True)
        if refusal.code == "request_ended":
            return Pressed(card, f"Your {name} came too late. {card.status_line}")
        why = refusal.detail
        if refusal.code == "request_changed":
            await self.bring_back(card)
            why = (
                "The request was edited, or its risk raised, after that card was sent. "
                f"Its risk is {card.request.risk}. Answer on its newest card."
            )
        return Pressed(card, f"Your {name} did not count. {why}")

    def _shown(
        self, request: Request, approver: str, named: re.Match[str]
    ) -> tuple[str, Risk] | None:
        """The digest and the risk on the button's card. None if the secret is not genuine."""

        def proves(action: str, *risk: str) -> bool:
            proof = self._proof(request.id, action, approver, named["name"], *risk)
            return same_secret(named["proof"], proof)

        digest = request.action.digest
        if action := named["action"]:
            shown = digest if action == self._alias(digest) else action, Risk(named["risk"])
            return shown if proves(action, named["risk"]) else None
        risk = self._least_risk_shown(request)
        return next(((each, risk) for each in (digest, request.asked.digest) if proves(each)), None)

    def _least_risk_shown(self, request: Request) -> Risk:
        """For a button from before an upgrade, which names no risk."""
        # A raise adds a version too, so there was none if these account for them all.
        if request.version == 1 + len(request.approvals) + bool(request.snoozed_until):
            return request.risk
        return self.gate.rules.terms(request.action).listed_risk

    def _proof(self, *parts: str) -> str:
        return derive(self.gate.server_key, "button", self.channel, *parts)[:32]

    def _alias(self, digest: str) -> str:
        """The digest itself would let a push service guess at a masked secret."""
        return derive(self.gate.server_key, "button action", digest)[:16]


@audited_as("phone_press")
async def phone_press(
    tx: Transaction, approver: Principal, request_id: str, answer: Answer
) -> Request:
    request = await tx.request(request_id)
    # One press can reveal the other button's secret, so the first verdict retires both.
    if approver.name in request.approvals and not request.ended_at:
        raise Refusal("forbidden", "You have already approved this.")
    return await decide(tx, approver, request_id, answer)


@audited_as("phone_press")
async def step_forward(tx: Transaction, approver: Principal, request_id: str) -> Request:
    request = await request_to_decide(tx, approver, request_id)
    await require_pending(tx, request)
    return request


@audited_as("phone_press")
async def step_back(tx: Transaction, approver: Principal, request_id: str, channel: str) -> Request:
    request = await step_forward(tx, approver, request_id)
    await show_again(tx, request_id, f"{channel}:@{approver.name}")
    return request

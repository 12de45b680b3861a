"""Cards as notifications. Each stands alone, since not every phone can replace or clear one."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import indent

from sayso_adapters.channels.action_text import layouts, top
from sayso_adapters.channels.base import Clock, Posting
from sayso_adapters.channels.screen import TITLE, Screen
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.phone_buttons import Button, Buttons, buttons_on
from sayso_gate.cards.card import Card
from sayso_gate.cards.story import Tone
from sayso_gate.cards.text import counted, cut
from sayso_gate.morning.report import MorningReport
from sayso_gate.offer import Offer
from sayso_gate.records import Request, Status

MOST_CHARACTERS = 1024  # Android cuts here, counting in UTF-16
MOST_LISTED = 8
LEAST_REASON = 100  # even where the phone has no rows left for it
_APPROVE_ELSEWHERE = "Approve it where all of it shows: Discord, the inbox or `sayso approve`."
_ANSWER_ELSEWHERE = "Answer in Discord, the inbox or with `sayso answer`."
TITLE_LENGTH = 80
CHOICE_LENGTH = 24  # on a button

_NO_DESCRIPTIONS = "(Descriptions are left out.)"
_TO_SETTLE = "Discord, the inbox and the terminal can mark it as arrived, or send it again."


@dataclass(frozen=True, slots=True)
class Notification:
    title: str
    message: str  # never the agent's text alone
    buttons: tuple[Button, ...] = ()
    offers: tuple[Offer, ...] = ()  # one for each Button.OFFER
    choices: tuple[str, ...] = ()  # the labels of the first buttons, each a Button.CHOICE
    link: str | None = None  # that a tap opens

    def label(self, button: Button, place: int) -> str:
        if button is Button.CHOICE:
            return self.choices[place - 1]
        offer = self._offer_at(place)
        return offer.label if offer else button.label

    def _offer_at(self, place: int) -> Offer | None:
        if self.buttons[place - 1] is not Button.OFFER:
            return None
        return self.offers[self.buttons[: place - 1].count(Button.OFFER)]

    def secrets(self, buttons: Buttons, request: Request, approver: str) -> list[str]:
        """What each of its buttons sends back when it is pressed."""
        return [
            buttons.secret(request, approver, button, self._offer_at(place), place)
            for place, button in enumerate(self.buttons, 1)
        ]

    def without_buttons(self, why: str) -> "Notification":
        # A message about a send already says where else to settle it, so it needs no reason.
        is_about_a_send = Button.ARRIVED in self.buttons
        return replace(
            self, message=self.message if is_about_a_send else f"{why}\n{self.message}", buttons=()
        )


@dataclass(frozen=True, slots=True)
class NotificationFormat:
    screen: Screen
    can_be_pushed: Callable[[str], bool]  # whether a message is small enough for the provider
    most_buttons: int = 3
    has_text_field: bool = False

    def card(self, posting: Posting, now: Clock, *, is_nudge: bool) -> Notification:
        card, prefix = posting.card, "Still waiting: " if is_nudge else ""
        if Choice.ANSWER in card.choices or card.request.status is Status.POSTED:
            return self._question(card, now, prefix, posting.link)
        if card.request.status is not Status.PENDING or card.reader.name in card.request.approvals:
            return self.outcome(card)
        return self._pending(card, now, prefix, buttons_on(card), posting.link)

    def second_step(self, card: Card, now: Clock) -> Notification:
        """What follows Approve on a critical request: the whole action again, and Confirm.

        On any other, it is what follows the button Offers.
        """
        if Choice.CONFIRM not in card.choices:
            return self._offers(card, now)
        buttons = buttons_on(card, is_second_step=True)
        return self._pending(card, now, "Confirm to approve: ", buttons, None)

    def bare(self, cards: Sequence[Card], why: str) -> Notification:
        """For a topic that strangers can read: no params and no buttons."""
        pending = sum(card.request.status is Status.PENDING for card in cards)
        news = f"Requests waiting for you: {pending}." if pending else "A request has ended."
        if any(map(is_bad_news, cards)):
            news = "A send needs a look."
        if all(card.request.is_notice for card in cards):
            news, pending = "An agent has sent a notice.", 0
        advice = elsewhere(cards[0].request) if pending else ""
        return Notification("sayso", f"{news} {why} {advice}".strip())

    def summary(self, cards: Sequence[Card], now: Clock) -> Notification:
        """Several cards in one nudge. It has no buttons."""
        lines = [f"{card.headline} ({_deadline(card, now)})" for card in cards[:MOST_LISTED]]
        more = [f"And {len(cards) - len(lines)} more."] if len(cards) > len(lines) else []
        message = _longest("\n".join(["Still waiting:", *lines, *more]), self._arrives)
        return Notification(f"sayso: {len(cards)} to look at", message)

    def report(self, report: MorningReport, link: str | None) -> Notification:
        more = f"\nThe inbox has the rest: {link}" if link else ""
        text = report.text(
            lambda title, lines: f"{title}\n{indent(lines, '· ')}".rstrip(),
            lambda text: self._arrives(text + more),
        )
        return Notification(report.title, text + more)

    def outcome(self, card: Card, refusal: str | None = None) -> Notification:
        """How a request stands once it needs nothing of this reader, or why a press did nothing."""
        buttons = () if refusal else buttons_on(card)
        notes = [
            f"{card.note_label} from {by}: {cut(text, LEAST_REASON)}" for by, text in card.notes
        ]
        lines = [refusal or card.status_line, card.headline, *notes, _TO_SETTLE if buttons else ""]
        message = _longest("\n".join(filter(None, lines)), self._arrives)
        return Notification(_title(f"{card.story.label.capitalize()}: ", card), message, buttons)

    def _pending(
        self, card: Card, now: Clock, prefix: str, buttons: tuple[Button, ...], link: str | None
    ) -> Notification:
        """It has Approve only if the phone draws the heading and the whole, unmasked action."""
        foot = _foot(card, now)

        def fits(text: str) -> bool:
            # Where a phone cuts what follows, it ends the last row with dots.
            return self._arrives(text + foot) and self._shows(f"{text}…")

        def needs_heading(lead: str) -> bool:
            return not TITLE.shows(f"{lead}{card.heading}: …")

        def actions(lead: str) -> Iterator[str]:
            return layouts(card, with_heading=needs_heading(lead))

        # A longer title can cost the message a row, which must not cost it its buttons.
        fitting = ((lead, text) for lead in (prefix, "") for text in actions(lead) if fits(text))
        prefix, action = next(fitting, (prefix, [*actions(prefix)][-1]))
        # A phone has a third button, and so room for one offer, or for the way to several.
        offers = card.offers if Button.APPROVE in buttons else ()
        offer = offers[0] if len(offers) == 1 else None
        offered = f"\n{offer.label}: {offer.text}" if offer else ""
        if card.is_masked or not fits(action):
            why = "Secrets are masked." if card.is_masked else "Too long to show here."
            advice = f"\n{why} {f'See all of it at {link}' if link else _APPROVE_ELSEWHERE}"
            buttons = tuple(each for each in buttons if each is Button.DENY)
            # An offer can stand without the action, if its own words and the warnings fit with
            # a row to spare.
            end = f"{advice}{offered}\n"
            if not (offer and fits(f"{top(card, with_heading=needs_heading(prefix))}\n…{end}")):
                offer, end = None, advice
            action = _longest(action, lambda start: fits(start + end)) + advice
        if offer and fits(action + offered):
            action, buttons = action + offered, (*buttons, Button.OFFER)
        elif offers and self._offers_that_fit(card):
            offer, buttons = None, (*buttons, Button.OFFERS)

        def with_reason(reason: str) -> str:
            return action + (f"\nReason, as the agent claims: {reason}" if reason else "") + foot

        def has_room(reason: str) -> bool:
            is_short = len(reason) <= LEAST_REASON
            return (self._arrives if is_short else self._shows)(with_reason(reason))

        message = with_reason(_longest(card.reason, has_room))
        for line in filter(None, (card.origin, card.routine and f"Routine: {card.routine}")):
            if self._shows(f"{message}\n{line}"):
                message += f"\n{line}"
        return Notification(_title(prefix, card), message, buttons, (offer,) if offer else ())

    def _offers(self, card: Card, now: Clock) -> Notification:
        offers = self._offers_that_fit(card)
        buttons = [Button.OFFER] * len(offers)
        # Not now stands where the card's last button did, so that a double tap grants nothing.
        on_the_card = self._pending(card, now, "", buttons_on(card), None).buttons
        buttons.insert(len(on_the_card) - 1, Button.BACK)
        return Notification(
            _title("Approve and grant: ", card), _listing(card, offers), tuple(buttons), offers
        )

    def _offers_that_fit(self, card: Card) -> tuple[Offer, ...]:
        """The narrowest, as far as the phone draws all of their words."""
        offers = card.offers[: self.most_buttons - 1]
        while offers and not self._shows(_listing(card, offers)):
            offers = offers[:-1]
        return offers

    def _question(self, card: Card, now: Clock, prefix: str, link: str | None) -> Notification:
        """A question or a notice. A choice has a button only if the phone draws all of them."""
        wording, caution = card.wording, card.caution
        if hosts := card.request.hosts_read:  # their names follow, if the phone draws that far
            caution += f" It has read {counted(len(hosts), 'unlisted host')}."
        has_field = self.has_text_field and Choice.ANSWER in card.choices
        whole = "\n".join(wording.lines())
        brief = "\n".join([*wording.lines(with_descriptions=False), _NO_DESCRIPTIONS])
        drawn = next((text for text in (whole, brief) if self._shows(f"{text}\n{caution}…")), None)
        room = self.most_buttons - has_field if drawn and not wording.takes_several else 0
        choices = tuple(cut(each.label, CHOICE_LENGTH) for each in wording.options[:room])
        foot = "".join(f"\n{line}" for line in self._how_to_answer(card, len(choices), now, link))
        foot += card.hosts_read and f"\n{cut(card.hosts_read, LEAST_REASON * 2)}"
        if drawn:
            message = _longest(f"{drawn}\n{caution}{foot}", self._arrives)
        else:
            # The phone may draw only the start, so the gate's own words go first.
            where = "Tap for all of it." if link else "Discord and the inbox show all of it."
            lead = f"{caution} It is long, and may be cut. {where}\n"
            message = lead + _longest(whole, lambda text: self._arrives(lead + text + foot)) + foot
        buttons = (Button.CHOICE,) * len(choices) + (Button.REPLY,) * has_field
        return Notification(_title(prefix, card), message, buttons, choices=choices, link=link)

    def _how_to_answer(
        self, card: Card, choices_with_buttons: int, now: Clock, link: str | None
    ) -> Iterator[str]:
        if Choice.ANSWER not in card.choices:
            return
        if not self.has_text_field:
            yield "Tap to answer in the inbox." if link else _ANSWER_ELSEWHERE
        elif choices_with_buttons < len(card.wording.options):
            example = "#1 #2" if card.wording.takes_several else "#1"
            yield f"To pick by number, reply like this: {example}"
        if not card.request.is_notice:
            yield _deadline(card, now)

    def _arrives(self, message: str) -> bool:
        characters = len(message.encode("utf-16-le")) // 2
        return characters <= MOST_CHARACTERS and self.can_be_pushed(message)

    def _shows(self, message: str) -> bool:
        return self._arrives(message) and self.screen.shows(message)


def _listing(card: Card, offers: Sequence[Offer]) -> str:
    lines = (f"{offer.label}: {offer.text}" for offer in offers)
    return "\n".join([top(card, with_heading=True), *lines])


def _longest(text: str, fits: Callable[[str], bool]) -> str:
    """The text, or as much of its start as fits."""
    lengths = range(1, min(len(text), MOST_CHARACTERS) + 1)
    length = bisect_left(lengths, True, key=lambda length: not fits(cut(text, length)))
    return cut(text, length) if length else ""


def _title(prefix: str, card: Card) -> str:
    return cut(prefix + card.headline, TITLE_LENGTH)


def _foot(card: Card, now: Clock) -> str:
    lines = [
        *(f"Recently denied: {denial}" for denial in card.denials[:1]),
        *(cut(remark, LEAST_REASON * 2) for remark in card.remarks[:2]),
        f"{card.request.risk.title()} risk. {_deadline(card, now)}",
    ]
    if card.request.quorum > 1:
        lines.append(card.status_line)
        lines += [f"Note from {by}: {cut(text, LEAST_REASON)}" for by, text in card.notes[-1:]]
    return "".join(f"\n{line}" for line in lines)


def _deadline(card: Card, now: Clock) -> str:
    """With no zone for the reader, a time of day would only mislead."""
    request = card.request
    if request.status is not Status.PENDING:
        return card.status_line
    hours, minutes = divmod(max(int((request.expires_at - now.time).total_seconds() // 60), 0), 60)
    left = f"{hours} h {minutes} min".removesuffix(" 0 min") if hours else f"{minutes} min"
    if now.zone is None:
        return f"Expires in {left}."
    end = request.expires_at.astimezone(now.zone)
    day = "at" if end.date() == now.time.astimezone(now.zone).date() else f"on {end:%a} at"
    return f"Expires {day} {end:%H:%M}, in {left}."


def elsewhere(request: Request) -> str:
    """Where to turn when the phone has no button for it."""
    return _APPROVE_ELSEWHERE if request.is_approval else _ANSWER_ELSEWHERE


def is_bad_news(card: Card) -> bool:
    """Whether a send that somebody approved has not gone, or may not have."""
    is_approved = card.request.send is not None and card.request.status is Status.APPROVED
    return is_approved and card.story.tone in (Tone.BAD, Tone.UNSURE)

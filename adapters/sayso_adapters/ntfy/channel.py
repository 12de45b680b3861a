"""ntfy as the outbox sees it. A card's ref, and its sequence id, is the request's id."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from sayso_adapters.channels.base import Channel, ChannelContext, Posting, Undelivered
from sayso_adapters.channels.notification import (
    Notification,
    NotificationFormat,
    elsewhere,
    is_bad_news,
)
from sayso_adapters.channels.quota import Quota
from sayso_adapters.channels.reconnecting import stay_connected
from sayso_adapters.finding import Finding
from sayso_adapters.ntfy import checks, layout
from sayso_adapters.ntfy.access import Access, Flaw
from sayso_adapters.ntfy.errors import translated
from sayso_adapters.ntfy.iphone import Turns, holds_turn
from sayso_adapters.ntfy.replies import NtfyReplies
from sayso_adapters.ntfy.settings import NtfyConfig, NtfyPhone
from sayso_adapters.ntfy.wire import Json, Ntfy
from sayso_adapters.tasks import cancel
from sayso_gate.approval.phone_buttons import Buttons, Pressed, looks_like_a_secret
from sayso_gate.cards.card import Card
from sayso_gate.morning.report import MorningReport
from sayso_gate.outbox.destinations import owner_of
from sayso_gate.records import Request, Status
from sayso_gate.risk import Risk

log = logging.getLogger(__name__)


class NtfyChannel(Channel):
    _ntfy: Ntfy

    def __init__(self, context: ChannelContext) -> None:
        super().__init__(context)
        self._settings = context.config.channels.require(NtfyConfig)
        self._phones = context.config.accounts(NtfyPhone)
        self._access = Access(Ntfy(context.http, self._settings.url), self.gate.store.now)
        self._buttons = Buttons(self.gate, "ntfy")
        self._quota = Quota(self.gate, "ntfy", self._settings.daily_limit)
        self._listeners: dict[NtfyReplies, asyncio.Task[None]] = {}

    async def start(self) -> None:
        await self._sign_in()
        for name, phone in self._phones.items():
            hear = partial(self._hear, name)
            replies = NtfyReplies(self.gate, self._ntfy, phone.reply_topic, hear, self._report)
            self._listeners[replies] = asyncio.create_task(stay_connected(replies, replies.listen))

    async def stop(self) -> None:
        await asyncio.gather(*map(cancel, self._listeners.values()))

    async def post(self, posting: Posting) -> str:
        name = self._owner(posting.row.destination)
        await self._show_card(name, posting, layout.priority([posting]))
        return posting.card.request.id

    async def update(self, posting: Posting, ref: str) -> None:
        name, card = self._owner(posting.row.destination), posting.card
        if card.request.is_notice and card.request.ended_at:
            if card.request.status is not Status.POSTED:  # else it stays, to be read
                await self._clear(name, ref, can_wait=True)
            return
        priority = layout.priority([posting]) if _is_worth_a_sound(posting) else layout.QUIET
        if card.request.status is not Status.PENDING and priority > layout.QUIET:
            await self._clear(name, ref)  # Android would replace it without a sound
        if card.request.needs_a_person:
            await self._show_card(name, posting, priority)
        else:
            await self._show_ending(name, card, ref, priority)
        if self._is_iphone(name) and not holds_turn(card):
            await Turns(self.gate, name).pass_on()

    async def nudge(self, postings: Sequence[Posting]) -> str:
        first, cards = postings[0], [posting.card for posting in postings]
        name = self._owner(first.row.destination)
        priority = layout.priority(postings, least=layout.RINGING)
        if len(cards) == 1:
            await self._show_card(name, first, priority, is_nudge=True)
            return first.card.request.id
        shown = self._format(name).summary(cards, self.context.clock(name))
        if await self._is_open(self._phones[name].topic):
            shown = self._format(name).bare(cards, Flaw.OPEN_TOPIC.value)
        ref = f"nudge-{first.row.nudges}-{first.row.request_id}"
        summary = layout.message(self._phones[name].topic, ref, shown, priority)
        await self._send(summary, can_wait=True)
        return ref

    async def report(
        self, destination: str, report: MorningReport, link: str | None, *, is_retry: bool
    ) -> None:
        name = self._owner(destination)
        topic, shown = self._phones[name].topic, self._format(name).report(report, link)
        if await self._is_open(topic):
            shown = Notification("sayso", f"A morning report is held back. {Flaw.OPEN_TOPIC.value}")
        ref = f"report-{report.due_at:%Y%m%d%H%M}"  # a second attempt replaces the first
        await self._send(layout.message(topic, ref, shown, layout.NORMAL))

    async def withdraw(self, destination: str, nudge_ref: str) -> None:
        await self._clear(self._owner(destination), nudge_ref)

    async def examine(self) -> list[Finding]:
        await self._sign_in()
        findings = await checks.examine(self._ntfy, self._access, self._phones)
        return [await self._quota.finding(), *findings]

    async def _sign_in(self) -> None:
        reference = self._settings.token
        token = await self.context.secrets.resolve(reference) if reference else None
        self._ntfy = Ntfy(self.context.http, self._settings.url, token)

    def _owner(self, destination: str) -> str:
        name = owner_of(destination)
        if name is None or name not in self._phones:
            raise Undelivered(f"{name} has no `ntfy` setting: put it back under [principals]")
        return name

    def _format(self, name: str) -> NotificationFormat:
        return layout.FORMATS[self._phones[name].platform]

    def _is_iphone(self, name: str) -> bool:
        return self._phones[name].platform == "ios"

    async def _is_open(self, topic: str) -> bool:
        with translated(self.gate):
            return await self._access.is_open(topic)

    async def _show_card(
        self, name: str, posting: Posting, priority: int, *, is_nudge: bool = False
    ) -> None:
        request = posting.card.request
        shown = self._format(name).card(posting, self.context.clock(name), is_nudge=is_nudge)
        with translated(self.gate):
            flaw = await self._access.flaw(self._phones[name])
        if flaw is Flaw.OPEN_TOPIC:
            shown = self._format(name).bare([posting.card], flaw.value)
        elif flaw and (request.is_approval or shown.buttons):
            shown = shown.without_buttons(f"{flaw.value} {elsewhere(request)}")
        elif self._is_iphone(name):
            shown = await Turns(self.gate, name).allowed(request, shown, is_nudge=is_nudge)
        await self._send_with_buttons(name, request, request.id, shown, priority, is_nudge=is_nudge)

    async def _show_ending(self, name: str, card: Card, ref: str, priority: int) -> None:
        """It takes the card's place, and so its buttons go."""
        topic, form = self._phones[name].topic, self._format(name)
        shown = form.bare([card], "") if await self._is_open(topic) else form.outcome(card)
        if card.request.risk is Risk.CRITICAL:
            await self._clear(name, _second_step_ref(card.request))
        await self._send(layout.message(topic, ref, shown, priority))

    async def _send_with_buttons(
        self,
        name: str,
        request: Request,
        ref: str,
        shown: Notification,
        priority: int,
        *,
        is_nudge: bool = False,
    ) -> None:
        phone = self._phones[name]
        url = f"{(self._settings.button_url or self._settings.url).rstrip('/')}/{phone.reply_topic}"
        secrets = shown.secrets(self._buttons, request, name)
        actions = [
            layout.action(shown.label(button, place), url, secrets[place - 1])
            for place, button in enumerate(shown.buttons, 1)
        ]
        # On an iPhone, one more button would kill those of another request.
        has_room = len(actions) < self._format(name).most_buttons and not self._is_iphone(name)
        if shown.link and request.status is Status.PENDING and has_room:
            label = "Reply" if request.is_notice else "Write an answer"
            actions.append(layout.view_action(label, shown.link))
        message = layout.message(phone.topic, ref, shown, priority, actions)
        # Android replaces a notification that is still showing without a sound.
        clear_first = is_nudge and not self._is_iphone(name)
        await self._send(message, clear_first=clear_first, can_wait=is_nudge or request.is_notice)
        if self._is_iphone(name):
            await Turns(self.gate, name).record(request, shown.buttons)

    async def _send(
        self, message: Json, *, clear_first: bool = False, can_wait: bool = False
    ) -> None:
        await self._quota.spend(1 + clear_first, can_wait=can_wait)
        with translated(self.gate):
            if clear_first:
                await self._ntfy.clear(message["topic"], message["sequence_id"])
            await self._ntfy.publish(message)

    async def _clear(self, name: str, ref: str, *, can_wait: bool = False) -> None:
        # An iPhone ignores a clear, which would still cost a message of the quota.
        if not self._is_iphone(name):
            await self._quota.spend(can_wait=can_wait)
            with translated(self.gate):
                await self._ntfy.clear(self._phones[name].topic, ref)

    async def _hear(self, name: str, body: str) -> bool:
        if not looks_like_a_secret(body):
            return False
        phone = self._phones[name]
        if await self._is_open(phone.topic) or await self._is_open(phone.reply_topic):
            # Buttons sent before it was opened are still in the server's cache, for all to read.
            log.warning("a press by %s did not count: a topic is open; run `saysod doctor`", name)
            return True
        pressed = await self._buttons.press(name, body)
        if pressed:
            await self._follow_up(name, pressed)
        return pressed is not None

    async def _follow_up(self, name: str, pressed: Pressed) -> None:
        """Never under the card's id: the phone clears that once its press has gone out."""
        card, form = pressed.card, self._format(name)
        try:
            if pressed.needs_second_step:
                shown = form.second_step(card, self.context.clock(name))
                ref = _second_step_ref(card.request)
                await self._send_with_buttons(name, card.request, ref, shown, layout.RINGING)
            elif pressed.refusal:
                shown, ref = form.outcome(card, pressed.refusal), f"press-{card.request.id}"
                reply = layout.message(self._phones[name].topic, ref, shown, layout.NORMAL)
                await self._send(reply, can_wait=True)
        except Undelivered as error:
            log.warning("%s was not told that a press changed nothing: %s", name, error)
            if pressed.needs_second_step:
                await self._buttons.bring_back(card)

    def _report(self) -> None:
        problems = {listener.problem for listener in self._listeners}
        self.problem = "; ".join(sorted(filter(None, problems))) or None


def _is_worth_a_sound(posting: Posting) -> bool:
    """A vote or a snooze is not. A card that was brought back, or now asks for more, is."""
    request = posting.card.request
    if request.status is not Status.PENDING:
        return is_bad_news(posting.card)
    asks_more = (request.risk_raised or request.unedited) and not request.snoozed_until
    return posting.row.shown == 0 or bool(asks_more)


def _second_step_ref(request: Request) -> str:
    return f"confirm-{request.id}"

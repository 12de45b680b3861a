"""ntfy as the outbox sees it. A card's ref, and its sequence id, is the request's id."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sayso_adapters.channels.base import Channel, ChannelContext, Posting, Undelivered
from sayso_adapters.channels.notification import ELSEWHERE
from sayso_adapters.channels.quota import Quota
from sayso_adapters.channels.reconnecting import cancel, stay_connected
from sayso_adapters.finding import Finding
from sayso_adapters.ntfy import layout
from sayso_adapters.ntfy.access import Access, Flaw
from sayso_adapters.ntfy.errors import translated
from sayso_adapters.ntfy.layout import FORMAT
from sayso_adapters.ntfy.replies import NtfyReplies
from sayso_adapters.ntfy.settings import NtfyConfig, NtfyPhone
from sayso_adapters.ntfy.wire import Json, Ntfy
from sayso_gate.approval.phone_buttons import Buttons, Pressed, looks_like_a_secret
from sayso_gate.outbox.destinations import owner_of
from sayso_gate.records import Status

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
        await self._send(name, await self._card(name, posting, layout.priority([posting])))
        return posting.card.request.id

    async def update(self, posting: Posting, ref: str) -> None:
        name, card = self._owner(posting.row.destination), posting.card
        if card.request.status is Status.PENDING:
            await self._send(name, await self._card(name, posting, layout.priority([posting])))
            return
        is_open = await self._flaw(name) is Flaw.OPEN_TOPIC
        shown = FORMAT.bare([card], "") if is_open else FORMAT.outcome(card)
        ending = layout.message(self._phones[name].topic, ref, shown, layout.QUIET)
        await self._send(name, ending, clear_first=True)

    async def nudge(self, postings: Sequence[Posting]) -> str:
        first, cards = postings[0], [posting.card for posting in postings]
        name = self._owner(first.row.destination)
        priority = layout.priority(postings, least=layout.RINGING)
        if len(cards) == 1 and first.card.request.status is Status.PENDING:
            # Android replaces a notification that is still showing without a sound.
            again = await self._card(name, first, priority, is_nudge=True)
            await self._send(name, again, clear_first=True, is_nudge=True)
            return first.card.request.id
        shown = FORMAT.summary(cards, self.gate.store.now())
        if await self._flaw(name) is Flaw.OPEN_TOPIC:
            shown = FORMAT.bare(cards, Flaw.OPEN_TOPIC.value)
        ref = f"nudge-{first.row.nudges}-{first.row.request_id}"
        summary = layout.message(self._phones[name].topic, ref, shown, priority)
        await self._send(name, summary, is_nudge=True)
        return ref

    async def withdraw(self, destination: str, nudge_ref: str) -> None:
        phone = self._phones[self._owner(destination)]
        if phone.platform != "ios":
            await self._quota.spend()
            with translated(self.gate):
                await self._ntfy.clear(phone.topic, nudge_ref)

    async def examine(self) -> list[Finding]:
        await self._sign_in()
        findings = [await self._quota.finding()]
        for name, phone in self._phones.items():
            findings += await self._access.examine(self._ntfy, name, phone)
        return findings

    async def _sign_in(self) -> None:
        reference = self._settings.token
        token = await self.context.secrets.resolve(reference) if reference else None
        self._ntfy = Ntfy(self.context.http, self._settings.url, token)

    def _owner(self, destination: str) -> str:
        name = owner_of(destination)
        if name is None or name not in self._phones:
            raise Undelivered(f"{name} has no `ntfy` setting: put it back under [principals]")
        return name

    async def _flaw(self, name: str) -> Flaw | None:
        with translated(self.gate):
            return await self._access.flaw(self._phones[name])

    async def _card(
        self, name: str, posting: Posting, priority: int, is_nudge: bool = False
    ) -> Json:
        phone, request = self._phones[name], posting.card.request
        shown = FORMAT.card(posting, self.gate.store.now(), is_nudge=is_nudge)
        flaw = await self._flaw(name)
        if flaw is Flaw.OPEN_TOPIC:
            shown = FORMAT.bare([posting.card], flaw.value)
        elif flaw:
            shown = replace(
                shown, message=f"{shown.message}\n{flaw.value} {ELSEWHERE}", verdicts=()
            )
        url = f"{(self._settings.button_url or self._settings.url).rstrip('/')}/{phone.reply_topic}"
        buttons = [
            layout.button(verdict, url, self._buttons.secret(request, name, verdict))
            for verdict in shown.verdicts
        ]
        return layout.message(phone.topic, request.id, shown, priority, buttons)

    async def _send(
        self, name: str, message: Json, *, clear_first: bool = False, is_nudge: bool = False
    ) -> None:
        # An iPhone ignores a clear, which would still cost a message of the quota.
        clear_first = clear_first and self._phones[name].platform != "ios"
        await self._quota.spend(1 + clear_first, is_nudge=is_nudge)
        with translated(self.gate):
            if clear_first:
                await self._ntfy.clear(message["topic"], message["sequence_id"])
            await self._ntfy.publish(message)

    async def _hear(self, name: str, body: str) -> bool:
        if not looks_like_a_secret(body):
            return False
        if await self._flaw(name) in (Flaw.OPEN_TOPIC, Flaw.OPEN_REPLIES):
            # Buttons sent before it was opened are still in the server's cache, for all to read.
            log.warning("a press by %s did not count: a topic is open; run `saysod doctor`", name)
            return True
        pressed = await self._buttons.press(name, body)
        if pressed and pressed.refusal:
            await self._follow_up(name, pressed)
        return pressed is not None

    async def _follow_up(self, name: str, pressed: Pressed) -> None:
        shown = FORMAT.outcome(pressed.card, pressed.refusal)
        ref = f"press-{pressed.card.request.id}"  # not the card's: that may still be pending
        try:
            reply = layout.message(self._phones[name].topic, ref, shown, layout.NORMAL)
            await self._send(name, reply, is_nudge=True)
        except Undelivered as error:
            log.warning("%s was not told that a press changed nothing: %s", name, error)

    def _report(self) -> None:
        problems = {listener.problem for listener in self._listeners}
        self.problem = "; ".join(sorted(filter(None, problems))) or None

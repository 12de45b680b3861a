"""Home Assistant as the outbox sees it. A ref is a notification's tag."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress

from sayso_adapters.channels.base import Channel, ChannelContext, Posting, Undelivered
from sayso_adapters.channels.notification import is_bad_news
from sayso_adapters.channels.reconnecting import stay_connected
from sayso_adapters.finding import Finding
from sayso_adapters.home_assistant import checks, presses
from sayso_adapters.home_assistant.layout import Loudness
from sayso_adapters.home_assistant.phones import KIND, Phone, phones_of, second_step_tag, translated
from sayso_adapters.home_assistant.settings import HomeAssistantConfig
from sayso_adapters.home_assistant.wire import HomeAssistant, HomeAssistantError
from sayso_adapters.tasks import cancel
from sayso_gate.approval.phone_buttons import Buttons
from sayso_gate.morning.report import MorningReport
from sayso_gate.outbox.destinations import owner_of
from sayso_gate.outbox.progress import post_pending_again
from sayso_gate.records import Status
from sayso_gate.risk import Risk

# How long a card waits for the first connection before the routes move on.
CONNECT_SECONDS = 3


class HomeAssistantChannel(Channel):
    _server: HomeAssistant
    _phones: dict[str, Phone]

    def __init__(self, context: ChannelContext) -> None:
        super().__init__(context)
        self.listening = asyncio.Event()
        self._settings = context.config.channels.require(HomeAssistantConfig)
        self._buttons = Buttons(self.gate, KIND)
        self._running = AsyncExitStack()
        self._own_id: str | None = None

    async def start(self) -> None:
        await self._sign_in()
        listener = asyncio.create_task(stay_connected(self, self._listen))
        self._running.push_async_callback(cancel, listener)

    async def stop(self) -> None:
        await self._running.aclose()

    async def post(self, posting: Posting) -> str:
        return await self._show_card(posting, _loudness([posting]))

    async def find(self, posting: Posting) -> str | None:
        """A second post replaces the first. If none is to follow, the first has to go."""
        if posting.card.request.status is not Status.PENDING:
            await self.withdraw(posting.row.destination, _tag(posting))
        return None

    async def update(self, posting: Posting, ref: str) -> None:
        destination = posting.row.destination
        if posting.card.request.status is Status.PENDING:
            await self._show_card(posting, Loudness.QUIET)
        elif posting.card.request.is_notice:
            if posting.card.request.status is not Status.POSTED:  # else it stays, to be read
                await self.withdraw(destination, ref)
        elif phone := self._phone(destination):
            # Cleared first, so that the buttons go even when the allowance has run out.
            await phone.clear(ref)
            if posting.card.request.risk is Risk.CRITICAL:
                await phone.clear(second_step_tag(posting.row.request_id))
            card, is_bad = posting.card, is_bad_news(posting.card)
            shown, loudness = (
                phone.format.outcome(card),
                _loudness([posting]) if is_bad else Loudness.QUIET,
            )
            with suppress(Undelivered):
                await phone.show(shown, f"{ref}-end", loudness, card, is_needed=is_bad)

    async def nudge(self, postings: Sequence[Posting]) -> str:
        first = postings[0]
        if len(postings) == 1:
            return await self._show_card(first, _loudness(postings), is_nudge=True)
        phone = await self._answerable(first.row.destination)
        summary = phone.format.summary([each.card for each in postings], phone.clock())
        tag = f"{_tag(first)}-{first.row.nudges}"
        await phone.show(summary, tag, _loudness(postings))
        return tag

    async def report(
        self, destination: str, report: MorningReport, link: str | None, *, is_retry: bool
    ) -> None:
        phone = await self._answerable(destination)
        tag = f"sayso-report-{report.due_at:%Y%m%d%H%M}"  # a second attempt replaces the first
        await phone.show(phone.format.report(report, link), tag, Loudness.NORMAL, is_needed=True)

    async def withdraw(self, destination: str, nudge_ref: str) -> None:
        if phone := self._phone(destination):
            await phone.clear(nudge_ref)

    async def examine(self) -> list[Finding]:
        await self._sign_in()
        try:
            survey = await checks.survey(self._server)
        except HomeAssistantError as error:
            cause, _, fix = str(error).partition("; ")
            return [Finding(KIND, cause, fix or checks.SET_UP_AGAIN)]
        findings = [Finding(KIND, "the token works, and can hear presses")]
        for phone in self._phones.values():
            findings += [*survey.findings(phone.name, phone.settings), await phone.quota.finding()]
        return findings

    async def _sign_in(self) -> None:
        token = await self.context.secrets.resolve(self._settings.token)
        self._server = HomeAssistant(self.context.http, self._settings.url, token)
        self._phones = phones_of(self.context, self._server, self._settings.daily_limit)

    async def _listen(self) -> None:
        with translated():
            async with self._server.connect() as connection:
                self._own_id = own_id = await connection.own_id()
                await connection.subscribe()
                self.problem = None
                try:
                    # Home Assistant replays nothing, and Android drops a card once it is pressed.
                    await self.gate.run(post_pending_again, KIND)
                    self.listening.set()
                    while True:
                        press = await connection.next_press()
                        await presses.answer(press, own_id, self._phones.values(), self._buttons)
                finally:
                    self.listening.clear()

    async def _show_card(
        self, posting: Posting, loudness: Loudness, *, is_nudge: bool = False
    ) -> str:
        phone = await self._answerable(posting.row.destination)
        shown = phone.format.card(posting, phone.clock(), is_nudge=is_nudge)
        is_needed = not (is_nudge or posting.card.request.is_notice)
        await phone.show(shown, _tag(posting), loudness, posting.card, is_needed=is_needed)
        return _tag(posting)

    async def _answerable(self, destination: str) -> Phone:
        """The phone there, if a press on it would be heard. Otherwise the routes must move on."""
        if self.problem is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.listening.wait(), CONNECT_SECONDS)
        if not self.listening.is_set():
            raise Undelivered(self.problem or "Home Assistant has not answered yet")
        phone = self._phone(destination)
        if phone is None:
            raise Undelivered(f"this person has no phone in the config; {checks.SET_UP_AGAIN}")
        if phone.settings.user_id == self._own_id:
            raise Undelivered("the token is this approver's own; give sayso a user of its own")
        return phone

    def _phone(self, destination: str) -> Phone | None:
        return self._phones.get(owner_of(destination) or "")


def _tag(posting: Posting) -> str:
    return f"sayso-{posting.row.request_id}"


def _loudness(postings: Sequence[Posting]) -> Loudness:
    if all(posting.silent for posting in postings):
        return Loudness.QUIET
    risks = {
        posting.card.request.risk for posting in postings if not posting.card.request.is_notice
    }
    return Loudness.URGENT if risks & {Risk.HIGH, Risk.CRITICAL} else Loudness.NORMAL

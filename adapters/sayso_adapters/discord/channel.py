"""Discord as the outbox sees it."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Self

from sayso_adapters.channels.base import (
    CardGone,
    Channel,
    ChannelContext,
    Posting,
    Undelivered,
    failure_for,
)
from sayso_adapters.discord import checks, layout
from sayso_adapters.discord.buttons import Verb, buttons_of
from sayso_adapters.discord.commands import COMMAND
from sayso_adapters.discord.delivery import Delivery, Ref
from sayso_adapters.discord.handler import Handler
from sayso_adapters.discord.listener import listen
from sayso_adapters.discord.markup import bold
from sayso_adapters.discord.report import report_message
from sayso_adapters.discord.sessions import DiscordStatuses
from sayso_adapters.discord.settings import DiscordConfig, discord_id
from sayso_adapters.discord.wire.errors import (
    BadToken,
    ClosedDms,
    DiscordError,
    RateLimited,
    Rejected,
    UnknownMessage,
)
from sayso_adapters.discord.wire.rest import SILENT, Json, Rest
from sayso_adapters.finding import Finding
from sayso_adapters.tasks import cancel
from sayso_gate.morning.report import MorningReport

if TYPE_CHECKING:
    from sayso_adapters.discord.wire.gateway import Gateway

RECHECK_SECONDS = 60

log = logging.getLogger(__name__)


class DiscordChannel(Channel):
    _rest: Rest
    _delivery: Delivery

    def __init__(self, context: ChannelContext) -> None:
        super().__init__(context)
        self._settings = context.config.channels.require(DiscordConfig)
        self._running = AsyncExitStack()
        self._problems: dict[str, str | None] = {}
        self._gateway: Gateway | None = None

    @property
    def is_exclusive(self) -> bool:
        return self._settings.mode == "gateway"

    async def start(self) -> None:
        token = await self._sign_in()
        handler = Handler(self.context, self._rest, self._settings.application_id)
        self._running.push_async_callback(handler.finish)
        jobs = []
        if self._settings.mode == "http":
            listener = await listen(self._settings, handler, self.gate.store.now)
            self._running.push_async_callback(listener.cleanup)
        else:
            from sayso_adapters.discord.wire.gateway import Gateway  # discord.py is slow to import

            gateway = Gateway(
                self._rest,
                token,
                on_interaction=handler.from_gateway,
                on_problem=lambda problem: self._report("gateway", problem),
            )
            if self._gateway:
                gateway.follow(self._gateway)
            self._gateway = gateway
            jobs.append(gateway.stay_connected())
        for job in (*jobs, self._watch_application()):
            self._running.push_async_callback(cancel, asyncio.create_task(job))

    async def stop(self) -> None:
        await self._running.aclose()

    async def pause(self) -> None:
        if self._gateway:
            self._gateway.keeps_session = True
        await self.stop()

    def follow(self, previous: Self) -> None:
        self._gateway = previous._gateway

    async def post(self, posting: Posting) -> str:
        message = layout.card_message(posting.card, self._to_ping([posting]), posting.link)
        return await self._send([posting], message, "card", posting.thread)

    async def find(self, posting: Posting) -> str | None:
        def is_its_card(message: Json) -> bool:
            buttons = {(button.verb, button.request_id) for button in buttons_of(message)}
            if request.is_notice:  # it may have no buttons
                return f"\n-# {request.id}" in message["content"]
            return (Verb.DENY if request.is_approval else Verb.WRITE, request.id) in buttons

        request, destination = posting.card.request, posting.row.destination
        with self._translated():
            ref = await self._delivery.find(
                destination, is_its_card, request.created_at, posting.thread
            )
        return str(ref) if ref else None

    async def update(self, posting: Posting, ref: str) -> None:
        message = layout.card_message(posting.card, link=posting.link)
        with self._translated():
            await self._delivery.edit(posting.row.destination, Ref.parse(ref), message)

    async def nudge(self, postings: Sequence[Posting]) -> str:
        cards = [posting.card for posting in postings]
        message = layout.listing(f"Still waiting: {len(cards)}", cards, self._to_ping(postings))
        return await self._send(postings, message, "nudge")

    async def report(
        self, destination: str, report: MorningReport, link: str | None, *, is_retry: bool
    ) -> None:
        def is_this_report(message: Json) -> bool:
            return bool(message["content"].startswith(heading))

        heading, delivery = bold(report.title), self._delivery
        with self._translated():
            if not (is_retry and await delivery.find(destination, is_this_report, report.due_at)):
                await delivery.send(destination, report_message(report, link), heading)

    async def withdraw(self, destination: str, nudge_ref: str) -> None:
        with suppress(CardGone), self._translated():
            await self._rest.delete_message(*Ref.parse(nudge_ref))

    async def missing(self, postings: Sequence[Posting]) -> list[Posting]:
        posted = {Ref.parse(p.row.ref): p for p in postings if p.row.ref}
        gone = await self._delivery.deleted(postings[0].row.destination, list(posted))
        return [posted[ref] for ref in gone]

    async def examine(self) -> list[Finding]:
        await self._sign_in()
        return await checks.examine(self._rest, self.context.config, self._settings)

    async def _sign_in(self) -> str:
        token = await self.context.secrets.resolve(self._settings.token)
        self._rest = Rest(self.context.http, self._settings.api_url, token, self.gate.store.now)
        self._delivery = Delivery(self._rest, self.context.config)
        patient = self._rest.giving_way()
        self.statuses = DiscordStatuses(
            patient, Delivery(patient, self.context.config), self._translated
        )
        return token

    async def _send(
        self, postings: Sequence[Posting], message: Json, kind: str, thread: str | None = None
    ) -> str:
        if all(posting.silent for posting in postings):
            message["flags"] |= SILENT
        row = postings[0].row
        identity = f"{kind} {row.request_id} {row.nudges}"
        with self._translated():
            return str(await self._delivery.send(row.destination, message, identity, thread))

    def _to_ping(self, postings: Sequence[Posting]) -> list[str]:
        config = self.context.config
        names = {person.name for posting in postings for person in posting.audience}
        ids = [discord_id(config, name) for name in config.principals if name in names]
        return list(filter(None, ids))

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except UnknownMessage:
            raise CardGone from None
        except RateLimited as error:
            raise Undelivered(str(error), retry_after=error.seconds) from None
        except ClosedDms as error:
            raise Undelivered(str(error), fallback=f"discord:{self._settings.channel}") from None
        except Rejected as error:
            raise failure_for(error.status, str(error)) from None
        except DiscordError as error:
            raise Undelivered(str(error)) from None

    async def _watch_application(self) -> None:
        """Cards need neither call. The first repeats, as Discord can drop an endpoint any time."""
        needs_command = True
        while True:
            with suppress(DiscordError):
                application = await self._rest.application()
                found = checks.contradictions(self._settings, application)
                self._report("application", "; ".join(f"{f.detail}: {f.fix}" for f in found))
            try:
                if needs_command:
                    await self._rest.register_command(self._settings.application_id, COMMAND)
                    needs_command = False
            except DiscordError as error:
                log.warning("/sayso is not registered: %s", error)
                needs_command = not isinstance(error, Rejected)
            if self._rest.token_refused:
                return self._report("application", str(BadToken()))
            await asyncio.sleep(RECHECK_SECONDS)

    def _report(self, source: str, problem: str | None) -> None:
        if problem and problem != self._problems.get(source):
            log.warning("presses cannot arrive: %s", problem)
        self._problems[source] = problem
        self.problem = "; ".join(filter(None, self._problems.values())) or None

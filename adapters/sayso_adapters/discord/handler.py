"""The one handler of interactions, whichever way they came."""

import asyncio
import logging
import secrets
from collections.abc import Coroutine
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from pydantic import ValidationError

from sayso_adapters.channels.base import ChannelContext
from sayso_adapters.discord.commands import answer_command
from sayso_adapters.discord.editing import Drafts
from sayso_adapters.discord.interaction import Interaction, Reply, Sent, in_place, privately
from sayso_adapters.discord.presses import answer_press
from sayso_adapters.discord.wire.errors import DiscordError, Rejected
from sayso_adapters.discord.wire.rest import PRIVATE, Json, Rest
from sayso_adapters.discord.wire.signature import FRESH_FOR_SECONDS
from sayso_gate.auth import by_external_id
from sayso_gate.errors import Refusal
from sayso_gate.view import View

PATIENCE = 1.5  # seconds, of the three that Discord allows
_REMEMBERED = timedelta(seconds=2 * FRESH_FOR_SECONDS)

log = logging.getLogger(__name__)


class Handler:
    def __init__(self, context: ChannelContext, rest: Rest, application_id: str) -> None:
        self._context = context
        self._rest = rest
        self._application_id = application_id
        self._seen: dict[str, datetime] = {}
        self._drafts = Drafts()
        self._tasks: set[asyncio.Task[Any]] = set()

    async def answer(self, event: Interaction, *, signed: bool) -> Json:
        """The first response, in time even if the store is slow."""
        work: asyncio.Task[Json] = self._spawn(self._handle(event, signed))
        await asyncio.wait([work], timeout=PATIENCE)
        if work.done():
            return work.result()
        self._spawn(self._answer_late(event, work))
        return {"type": Reply.LATER, "data": {"flags": PRIVATE}}

    def from_gateway(self, payload: Json) -> None:
        try:
            event = Interaction.model_validate(payload)
        except ValidationError:
            log.warning("an interaction could not be read")
        else:
            self._spawn(self._call_back(event))

    async def finish(self) -> None:
        """Gives the answers that are under way a moment to go out."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)
        for task in self._tasks:
            task.cancel()

    async def _handle(self, event: Interaction, signed: bool) -> Json:
        gate = self._context.gate
        if event.application_id != self._application_id:
            log.warning("an interaction was for application %r", event.application_id)
            return privately("This is for another application than the one in sayso's config.")
        if self._is_repeat(event):
            return privately("This was delivered twice. It counted once.")
        person = by_external_id(gate.rules, "discord", event.actor)
        try:
            if event.type == Sent.COMMAND:
                return await answer_command(self._context, person, event, signed=signed)
            if event.type in (Sent.PRESS, Sent.SUBMIT):
                return await answer_press(View(gate, person), event, self._drafts, signed=signed)
            return privately("sayso does not take this kind of interaction.")
        except Refusal as refusal:
            log.info("%r was refused: %s", person.name, refusal.code)
            is_stranger = person.name not in gate.rules.principals
            hint = " The operator can add you with `saysod pair NAME`." if is_stranger else ""
            return privately(refusal.detail + hint)
        except Exception:
            ref = secrets.token_hex(4)
            log.exception("ref %s: an interaction failed", ref)
            return privately(f"That failed. Try again; the log explains it under ref {ref}.")

    def _is_repeat(self, event: Interaction) -> bool:
        # A decision is safe to repeat. A replayed Snooze or Lift wall would act again.
        now = self._context.gate.store.now()
        while self._seen and self._seen[oldest := next(iter(self._seen))] < now - _REMEMBERED:
            del self._seen[oldest]
        is_repeat = event.id in self._seen
        self._seen.setdefault(event.id, now)
        return is_repeat

    async def _call_back(self, event: Interaction) -> None:
        response = await self.answer(event, signed=False)
        try:
            await self._rest.respond(event.id, event.token, response)
        except DiscordError as error:
            log.warning("an interaction went unanswered: %s", error)

    async def _answer_late(self, event: Interaction, work: asyncio.Task[Json]) -> None:
        response = await work
        if response["type"] == Reply.MODAL:
            response = privately("The form could not open in time. Press again.")
        message = in_place(response["data"])["data"]
        try:
            with suppress(Rejected):  # it can overtake the response that it replaces
                return await self._rest.edit_response(event.application_id, event.token, message)
            await asyncio.sleep(1)
            await self._rest.edit_response(event.application_id, event.token, message)
        except DiscordError as error:
            log.warning("an interaction went unanswered: %s", error)

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

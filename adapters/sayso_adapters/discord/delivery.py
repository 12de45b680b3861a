"""Posts each message once, and finds it again."""

import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from sayso_adapters.discord.buttons import Verb, buttons_of
from sayso_adapters.discord.settings import discord_id
from sayso_adapters.discord.wire.errors import DiscordError, Rejected, UnknownMessage
from sayso_adapters.discord.wire.rest import HISTORY_PAGE, Json, Rest, created_at
from sayso_config.schema import Config
from sayso_gate.outbox.destinations import owner_of

# A search that needed more calls than one rate-limit window allows would never finish.
_MOST_PAGES = 4
_CLOCK_SLACK = timedelta(minutes=10)
_NONCE_LENGTH = 25
_MOST_REPOSTS = 3


class Ref(NamedTuple):
    channel: str
    message: str

    @classmethod
    def parse(cls, ref: str) -> "Ref":
        return cls(*ref.split("/"))

    def __str__(self) -> str:
        return f"{self.channel}/{self.message}"


class Delivery:
    def __init__(self, rest: Rest, config: Config) -> None:
        self._rest = rest
        self._config = config
        self._dms: dict[str, str] = {}
        self._bot: str | None = None

    async def send(self, destination: str, message: Json, identity: str) -> Ref:
        """Posts a message. Soon after, the same identity gives the same message again."""
        channel = await self._channel(destination)
        for repost in range(_MOST_REPOSTS):
            nonce = hashlib.sha256(f"{destination} {identity} {repost}".encode()).hexdigest()
            with suppress(UnknownMessage):  # the nonce belongs to a message that was deleted
                posted = await self._rest.post_message(channel, message, nonce[:_NONCE_LENGTH])
                return Ref(channel, posted["id"])
        raise DiscordError("Someone keeps deleting this message. Check the channel's moderation.")

    async def find_card(self, destination: str, request_id: str, since: datetime) -> Ref | None:
        channel = await self._channel(destination)
        with suppress(Rejected):  # without the history, a second card is better than none
            async for message in self._history(channel, since - _CLOCK_SLACK):
                offers = {(button.verb, button.request_id) for button in buttons_of(message)}
                # The agent knows its request's id, and a look-alike must not stand in for the card.
                if (Verb.DENY, request_id) in offers and await self._is_ours(message):
                    return Ref(channel, message["id"])
        return None

    async def has_sent(self, destination: str, start: str, since: datetime) -> bool:
        """Whether a message of ours opens with this. Without the history, it says no."""
        with suppress(Rejected):
            channel = await self._channel(destination)
            async for message in self._history(channel, since - _CLOCK_SLACK):
                if message["content"].startswith(start) and await self._is_ours(message):
                    return True
        return False

    async def deleted(self, refs: Sequence[Ref]) -> list[Ref]:
        """Those of one channel's messages that are surely gone. Doubt never holds up a nudge."""
        gone = []
        with suppress(DiscordError):
            listed = set()
            if len(refs) > 1:
                oldest = min(created_at(ref.message) for ref in refs)
                listed = {message["id"] async for message in self._history(refs[0].channel, oldest)}
            # Absence proves nothing: a bot that may not read the history is shown an empty one.
            for ref in (ref for ref in refs if ref.message not in listed):
                try:
                    await self._rest.message(*ref)
                except UnknownMessage:
                    gone.append(ref)
        return gone

    async def _channel(self, destination: str) -> str:
        owner = owner_of(destination)
        if owner is None:
            return destination.partition(":")[2]
        if owner not in self._dms:
            user = discord_id(self._config, owner)
            if user is None:
                raise DiscordError(f"{owner} has no Discord id; run `saysod pair {owner}`.")
            self._dms[owner] = (await self._rest.open_dm(user))["id"]
        return self._dms[owner]

    async def _history(self, channel: str, since: datetime) -> AsyncIterator[Json]:
        before = None
        for _ in range(_MOST_PAGES):
            page = await self._rest.history(channel, before)
            for message in page:
                yield message
            if len(page) < HISTORY_PAGE or created_at(before := page[-1]["id"]) < since:
                return

    async def _is_ours(self, message: Json) -> bool:
        self._bot = self._bot or (await self._rest.bot_user())["id"]
        return bool(message["author"]["id"] == self._bot)

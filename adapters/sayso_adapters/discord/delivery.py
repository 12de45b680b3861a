"""Posts each message once, and finds it again."""

import hashlib
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from sayso_adapters.discord.settings import discord_id
from sayso_adapters.discord.wire.errors import (
    DiscordError,
    RateLimited,
    Rejected,
    ThreadArchived,
    UnknownMessage,
)
from sayso_adapters.discord.wire.rest import HISTORY_PAGE, Json, Rest, created_at
from sayso_config.schema import Config
from sayso_gate.outbox.destinations import owner_of

# A search that needed more calls than one rate-limit window allows would never finish.
_MOST_PAGES = 4
_CLOCK_SLACK = timedelta(minutes=10)
_MOST_REPOSTS = 3
_USUAL_WAIT = 5  # seconds, for which any channel's rate limit may hold a message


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

    async def send(
        self, destination: str, message: Json, identity: str, thread: str | None = None
    ) -> Ref:
        """Posts a message. Soon after, the same identity gives the same message again.

        If the thread refuses it, or is in slow mode, it goes to the channel itself.
        """
        identity = f"{destination} {identity}"
        if thread:
            try:
                with suppress(Rejected):
                    return await self._post(thread, message, identity)
            except RateLimited as limit:
                if limit.seconds <= _USUAL_WAIT:
                    raise
        return await self._post(await self._channel(destination), message, identity)

    async def _post(self, channel: str, message: Json, identity: str) -> Ref:
        for repost in range(_MOST_REPOSTS):
            nonce = hashlib.sha256(f"{identity} {repost}".encode()).hexdigest()
            with suppress(UnknownMessage):  # the nonce belongs to a message that was deleted
                posted = await self._rest.post_message(channel, message, nonce)
                # An earlier attempt may have gone to the thread, and this one to its channel.
                return Ref(posted.get("channel_id", channel), posted["id"])
        raise DiscordError("Someone keeps deleting this message. Check the channel's moderation.")

    async def edit(self, destination: str, ref: Ref, message: Json) -> None:
        """A message in a session's thread that was locked or deleted counts as deleted itself."""
        try:
            with suppress(ThreadArchived):
                return await self._rest.edit_message(*ref, message)
            await self._rest.unarchive(ref.channel)
            await self._rest.edit_message(*ref, message)
        except Rejected as error:
            if _is_in_a_thread(destination, ref):
                raise UnknownMessage(404, 10008) from error
            raise

    async def find(
        self,
        destination: str,
        is_wanted: Callable[[Json], bool],
        since: datetime,
        thread: str | None = None,
    ) -> Ref | None:
        """A message of ours. Without the history, a second one is better than none."""
        for channel in filter(None, (thread, await self._channel(destination))):
            with suppress(Rejected):
                async for message in self._history(channel, since - _CLOCK_SLACK):
                    # The agent knows its own ids, and a look-alike must not stand in for a card.
                    if is_wanted(message) and await self._is_ours(message):
                        return Ref(channel, message["id"])
        return None

    async def deleted(self, destination: str, refs: Sequence[Ref]) -> list[Ref]:
        """Those messages that surely cannot be pressed any more. Doubt never holds up a nudge."""
        gone: list[Ref] = []
        for channel in {ref.channel for ref in refs}:
            there = [ref for ref in refs if ref.channel == channel]
            with suppress(DiscordError):
                if _is_in_a_thread(destination, there[0]) and not await self._is_usable(channel):
                    gone += there
                else:
                    async for ref in self._deleted_among(there):
                        gone.append(ref)
        return gone

    async def _is_usable(self, thread: str) -> bool:
        """One that is only archived is opened again."""
        with suppress(Rejected):
            state = (await self._rest.channel(thread)).get("thread_metadata") or {}
            if state.get("archived") and not state.get("locked"):
                await self._rest.unarchive(thread)
            return not state.get("locked")
        return False

    async def _deleted_among(self, refs: Sequence[Ref]) -> AsyncIterator[Ref]:
        listed = set()
        if len(refs) > 1:
            oldest = min(created_at(ref.message) for ref in refs)
            listed = {message["id"] async for message in self._history(refs[0].channel, oldest)}
        # Absence proves nothing: a bot that may not read the history is shown an empty one.
        for ref in (ref for ref in refs if ref.message not in listed):
            try:
                await self._rest.message(*ref)
            except UnknownMessage:
                yield ref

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


def _is_in_a_thread(destination: str, ref: Ref) -> bool:
    return not owner_of(destination) and ref.channel != destination.partition(":")[2]

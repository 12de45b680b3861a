"""Interactions over Discord's Gateway. discord.py keeps the socket; sayso does the rest."""

import asyncio
import logging
import time
from collections.abc import Callable

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from sayso_adapters.discord.wire.errors import BadToken, DiscordError
from sayso_adapters.discord.wire.rest import Json, Rest

# Discord resets the token of a bot that starts 1000 sessions a day. These pauses allow 720.
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 120.0
_SPARE_SESSIONS = 10
_TOKEN_REFUSED = 4004

# Below this level discord.py logs interaction tokens, and advice on features that are not used.
logging.getLogger("discord").setLevel(logging.ERROR)


class Gateway:
    def __init__(
        self,
        rest: Rest,
        token: str,
        *,
        on_interaction: Callable[[Json], None],
        on_problem: Callable[[str | None], None],
    ) -> None:
        self._rest = rest
        self._token = token
        self._on_interaction = on_interaction
        self._on_problem = on_problem

    async def stay_connected(self) -> None:
        """Runs until it is cancelled or the token is refused."""
        pause = FIRST_PAUSE
        while True:
            began = time.monotonic()
            try:
                await self._run_session()
            except (BadToken, discord.LoginFailure):
                return self._on_problem(str(BadToken()))
            except DiscordError as error:
                self._on_problem(str(error))
            except Exception as error:  # discord.py fails in many ways, even with AttributeError
                if getattr(error, "code", None) == _TOKEN_REFUSED:
                    return self._on_problem(str(BadToken()))
                self._on_problem(f"The Gateway failed ({type(error).__name__}); reconnecting.")
            if time.monotonic() - began > LONGEST_PAUSE:
                pause = FIRST_PAUSE
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)

    async def _run_session(self) -> None:
        gateway = await self._rest.gateway()
        if gateway["session_start_limit"]["remaining"] <= _SPARE_SESSIONS:
            raise DiscordError("Today's Gateway sessions are used up. Does another program log in?")
        # Left alone, discord.py would dial discord.com whatever api_url says.
        Route.BASE = self._rest.api_url
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(gateway["url"])
        async with _Client(self._on_interaction, self._on_problem) as client:
            await client.start(self._token)


class _Client(discord.Client):
    """One session, resumed as often as it can be."""

    def __init__(
        self, on_interaction: Callable[[Json], None], on_problem: Callable[[str | None], None]
    ) -> None:
        super().__init__(intents=discord.Intents.none(), max_messages=None, guild_ready_timeout=0)
        self._on_problem = on_problem
        # The raw payload, so that both modes feed the handler the same thing.
        self._connection.parsers["INTERACTION_CREATE"] = on_interaction

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        if not initial:
            # Every new session goes through the back-off, and the count of those that are left.
            raise DiscordError("Discord ended the Gateway session; starting a new one.")

    async def on_connect(self) -> None:
        self._on_problem(None)

    async def on_resumed(self) -> None:
        self._on_problem(None)

    async def on_disconnect(self) -> None:
        if not self.is_closed():
            self._on_problem("The Gateway is disconnected; reconnecting.")

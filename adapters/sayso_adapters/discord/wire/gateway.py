"""Interactions over Discord's Gateway. discord.py keeps the socket; sayso does the rest."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import discord
import yarl
from discord.gateway import DiscordWebSocket, KeepAliveHandler, ReconnectWebSocket
from discord.http import Route

from sayso.tls import tls_failure
from sayso_adapters.channels.reconnecting import STEADY_AFTER
from sayso_adapters.discord.wire.errors import BadToken, DiscordError
from sayso_adapters.discord.wire.rest import Json, Rest

# Discord resets the token of a bot that starts 1000 sessions a day. These pauses allow 720.
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 120.0
_SPARE_SESSIONS = 10
CONNECT_SECONDS = 10
_GOODBYE_SECONDS = 1
_MOST_QUICK_DROPS = 5  # in a row; a resume has no pause, so this keeps it from spinning
_END_SESSION, _KEEP_SESSION, _TOKEN_REFUSED = 1000, 4000, 4004

# Below this level discord.py logs interaction tokens, and advice on features that are not used.
logging.getLogger("discord").setLevel(logging.ERROR)


class _Position(NamedTuple):
    """Where a session is resumed, and the last event that was heard in it."""

    gateway: yarl.URL
    session: str
    sequence: int | None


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
        self._position: _Position | None = None
        self.keeps_session = False  # when it is cancelled, for the next Gateway to follow

    def follow(self, previous: "Gateway") -> None:
        """Resumes that one's session, so that Discord replays the presses made in between."""
        if (previous._token, previous._rest.api_url) == (self._token, self._rest.api_url):
            self._position = previous._position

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
            except Exception as error:  # discord.py fails in many ways
                if isinstance(error, discord.ConnectionClosed) and error.code == _TOKEN_REFUSED:
                    return self._on_problem(str(BadToken()))
                self._on_problem(_problem(error))
            self._position = None
            if time.monotonic() - began > LONGEST_PAUSE:
                pause = FIRST_PAUSE
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)

    async def _run_session(self) -> None:
        # Left alone, discord.py would dial discord.com whatever api_url says.
        Route.BASE = self._rest.api_url
        if self._position is None:
            DiscordWebSocket.DEFAULT_GATEWAY = await self._address_for_a_new_session()
        async with discord.Client(intents=discord.Intents.none(), max_messages=None) as client:
            async with asyncio.timeout(CONNECT_SECONDS):
                await client.login(self._token)
            session = _Session(client, self._on_interaction, self._on_problem)
            try:
                await session.run(self._position)
            finally:
                self._position = session.position or self._position
                await session.close(_KEEP_SESSION if self.keeps_session else _END_SESSION)

    async def _address_for_a_new_session(self) -> yarl.URL:
        gateway = await self._rest.gateway()
        if gateway["session_start_limit"]["remaining"] <= _SPARE_SESSIONS:
            raise DiscordError("Today's Gateway sessions are used up. Does another program log in?")
        return yarl.URL(gateway["url"])


def _problem(error: Exception) -> str:
    if tls := tls_failure(error):
        return tls.sentence("Discord's Gateway")
    return f"The Gateway failed ({type(error).__name__}); reconnecting."


class _Session:
    """One session. It is resumed after each drop, and ends when a resume fails.

    `Client.connect` is no use here: it tries the resume URL for ever.
    """

    def __init__(
        self,
        client: discord.Client,
        on_interaction: Callable[[Json], None],
        on_problem: Callable[[str | None], None],
    ) -> None:
        self._client = client
        self._on_problem = on_problem
        self._socket: DiscordWebSocket | None = None
        self._is_ready = False
        client._connection.parsers = {
            "READY": self._on_ready,
            "RESUMED": self._on_ready,
            # The raw payload, so that both modes feed the handler the same thing.
            "INTERACTION_CREATE": on_interaction,
        }

    @property
    def position(self) -> _Position | None:
        socket = self._socket
        if socket is None or socket.session_id is None:
            return None
        return _Position(socket.gateway, socket.session_id, socket.sequence)

    async def run(self, position: _Position | None) -> None:
        """Raises when the session is over."""
        socket, quick_drops = await self._connect(position), 0
        while True:
            began = time.monotonic()
            can_resume = await self._listen(socket)
            quick_drops = quick_drops + 1 if time.monotonic() - began < STEADY_AFTER else 0
            if not can_resume or quick_drops > _MOST_QUICK_DROPS:
                raise DiscordError("Discord ended the Gateway session; starting a new one.")
            self._on_problem("The Gateway is disconnected; reconnecting.")
            socket = await self._connect(self.position)

    async def _connect(self, position: _Position | None) -> DiscordWebSocket:
        resuming: dict[str, Any] = {"resume": True, **position._asdict()} if position else {}
        self._is_ready = False
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                self._socket = await DiscordWebSocket.from_client(
                    self._client, initial=True, **resuming
                )
                while not self._is_ready:
                    await self._socket.poll_event()
        except ReconnectWebSocket:
            raise DiscordError("The Gateway closed the connection; reconnecting.") from None
        return self._socket

    def _on_ready(self, _: Json) -> None:
        self._is_ready = True
        self._on_problem(None)

    async def _listen(self, socket: DiscordWebSocket) -> bool:
        """Returns once the connection drops, with whether the session may be resumed."""
        try:
            while True:
                await socket.poll_event()
        except ReconnectWebSocket as drop:
            return drop.resume

    async def close(self, code: int) -> None:
        # A heartbeat starts before `from_client` returns, so there may be no socket to ask for it.
        for thread in threading.enumerate():
            if isinstance(thread, KeepAliveHandler) and (
                thread.ws._connection is self._client._connection
            ):
                thread.stop()
        if self._socket:
            with suppress(TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await self._socket.close(code=code)

"""The calls that sayso makes to Discord's REST API. Each is tried once."""

import asyncio
import copy
from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import aiohttp

from sayso.tls import tls_failure
from sayso_adapters.discord.wire.errors import BadToken, Unavailable, rejection
from sayso_adapters.discord.wire.rate_limits import RateLimits
from sayso_adapters.network.answers import json_of
from sayso_adapters.network.failures import never_connected

Json = dict[str, Any]

HISTORY_PAGE = 100
NO_PREVIEWS, PRIVATE, SILENT = 1 << 2, 1 << 6, 1 << 12  # the flags of a message
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_USER_AGENT = f"DiscordBot (sayso, {version('sayso')})"
_NONCE_LENGTH = 25
_DAY_IN_MINUTES = 1440
_EPOCH_MS = 1_420_070_400_000


def created_at(snowflake: str) -> datetime:
    return datetime.fromtimestamp(((int(snowflake) >> 22) + _EPOCH_MS) / 1000, UTC)


class Rest:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        api_url: str,
        token: str,
        clock: Callable[[], datetime],
    ) -> None:
        self._session = session
        self.api_url = api_url.rstrip("/")
        self._token = token
        self._limits = RateLimits(clock)
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._gives_way = False
        self.token_refused = False

    def giving_way(self) -> "Rest":
        """A copy for calls that can wait. They never delay the original's, or use up its limit."""
        other = copy.copy(self)
        other._locks, other._gives_way = defaultdict(asyncio.Lock), True
        return other

    async def post_message(self, channel: str, message: Json, nonce: str) -> Json:
        """Post once: for a few minutes, the same nonce returns the first message."""
        body = message | {"nonce": nonce[:_NONCE_LENGTH], "enforce_nonce": True}
        return _entity(await self._call("POST", "/channels/{}/messages", channel, body=body))

    async def edit_message(self, channel: str, message_id: str, message: Json) -> None:
        await self._call("PATCH", "/channels/{}/messages/{}", channel, message_id, body=message)

    async def delete_message(self, channel: str, message_id: str) -> None:
        await self._call("DELETE", "/channels/{}/messages/{}", channel, message_id)

    async def message(self, channel: str, message_id: str) -> Json:
        return _object(await self._call("GET", "/channels/{}/messages/{}", channel, message_id))

    async def history(self, channel: str, before: str | None = None) -> list[Json]:
        """One page of a channel, newest first."""
        query = {"limit": str(HISTORY_PAGE)} | ({"before": before} if before else {})
        return _objects(await self._call("GET", "/channels/{}/messages", channel, query=query))

    async def channel(self, channel: str) -> Json:
        return _object(await self._call("GET", "/channels/{}", channel))

    async def start_thread(self, channel: str, message_id: str, name: str) -> None:
        body = {"name": name, "auto_archive_duration": _DAY_IN_MINUTES}
        await self._call("POST", "/channels/{}/messages/{}/threads", channel, message_id, body=body)

    async def unarchive(self, thread: str) -> None:
        await self._call("PATCH", "/channels/{}", thread, body={"archived": False})

    async def open_dm(self, user: str) -> Json:
        return _entity(await self._call("POST", "/users/@me/channels", body={"recipient_id": user}))

    async def application(self) -> Json:
        return _entity(await self._call("GET", "/applications/@me"))

    async def bot_user(self) -> Json:
        return _entity(await self._call("GET", "/users/@me"))

    async def guilds(self) -> list[Json]:
        return _objects(await self._call("GET", "/users/@me/guilds"))

    async def guild_channels(self, guild: str) -> list[Json]:
        return _objects(await self._call("GET", "/guilds/{}/channels", guild))

    async def gateway(self) -> Json:
        return _object(await self._call("GET", "/gateway/bot"))

    async def register_command(self, application: str, command: Json) -> None:
        """Add or replace one command, leaving the application's others alone."""
        await self._call("POST", "/applications/{}/commands", application, body=command)

    async def respond(self, interaction: str, token: str, response: Json) -> None:
        await self._answer("POST", f"/interactions/{interaction}/{token}/callback", response)

    async def edit_response(self, application: str, token: str, message: Json) -> None:
        await self._answer("PATCH", f"/webhooks/{application}/{token}/messages/@original", message)

    async def _answer(self, method: str, path: str, body: Json) -> None:
        # Answers have their own token and allowance, so they never queue behind cards.
        status, _, reply = await self._send(method, path, {}, body, None)
        _raise_for(status, reply)

    async def _call(
        self,
        method: str,
        template: str,
        *ids: str,
        body: Json | None = None,
        query: Mapping[str, str] | None = None,
    ) -> object:
        route, resource = f"{method} {template}", ids[0] if ids else ""
        # One call at a time for a channel, so that each sees the headers of the one before.
        async with self._locks[resource]:
            if self.token_refused:
                raise BadToken  # repeated 401s get the whole host banned
            self._limits.check(route, resource, self._gives_way)
            status, headers, reply = await self._send(
                method, template.format(*ids), {"Authorization": f"Bot {self._token}"}, body, query
            )
            self._limits.learn(route, resource, headers)
            if status == 401:
                self.token_refused = True
                raise BadToken
            if status == 429:
                details = reply if isinstance(reply, dict) else {}
                raise self._limits.back_off(route, resource, self._gives_way, headers, details)
        _raise_for(status, reply)
        return reply

    async def _send(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        body: Json | None,
        query: Mapping[str, str] | None,
    ) -> tuple[int, Mapping[str, str], object]:
        try:
            async with self._session.request(
                method,
                self.api_url + path,
                headers={"User-Agent": _USER_AGENT, **headers},
                json=body,
                params=query,
                timeout=_TIMEOUT,
                allow_redirects=False,
            ) as response:
                return response.status, response.headers, await json_of(response)
        except (aiohttp.ClientError, TimeoutError) as error:
            # The original error quotes the URL, which can hold an interaction's token.
            why = (
                f"Discord could not be reached ({type(error).__name__}). "
                "Check the network and channels.discord.api_url."
            )
            if tls := tls_failure(error):
                why = tls.sentence("Discord")
            raise Unavailable(why, never_left=never_connected(error), tls=tls) from None


def _raise_for(status: int, reply: object) -> None:
    if 400 <= status < 500:
        code = reply.get("code") if isinstance(reply, dict) else None
        raise rejection(status, code if isinstance(code, int) else 0)
    if not 200 <= status < 300:
        raise Unavailable(f"Discord answered {status}. This usually passes by itself.")


def _object(reply: object) -> Json:
    if not isinstance(reply, dict):
        raise _not_discord()
    return reply


def _entity(reply: object) -> Json:
    entity = _object(reply)
    if not (isinstance(entity.get("id"), str) and entity["id"].isdecimal()):
        raise _not_discord()
    return entity


def _objects(reply: object) -> list[Json]:
    if not isinstance(reply, list):
        raise _not_discord()
    return [_entity(item) for item in reply]


def _not_discord() -> Unavailable:
    return Unavailable("The answer was not Discord's. Check channels.discord.api_url.")

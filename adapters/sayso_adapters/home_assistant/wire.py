"""Home Assistant's wire protocol: service calls over REST, and presses over the WebSocket.

Its error bodies repeat what was sent and can name a phone's webhook, so none is ever read.
"""

import asyncio
import itertools
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import aiohttp

from sayso.tls import tls_failure
from sayso_adapters.network.answers import json_of
from sayso_adapters.network.failures import CallFailed, never_connected

Json = dict[str, Any]

ANSWER_SECONDS = 10
HEARTBEAT_SECONDS = 30

_CAUSES = {
    400: "the service does not exist or refused the data; check its name",
    403: "this address is banned; take it out of ip_bans.yaml",
    404: "there is no API at this address; check `url`",
    500: "the service failed, as it does for a local-push phone that is offline",
}


class HomeAssistantError(CallFailed):
    """Safe to log and to show: it holds nothing that Home Assistant wrote."""


class BadToken(HomeAssistantError):
    def __init__(self) -> None:
        super().__init__(
            "Home Assistant refused the token; "
            "make a new long-lived one, and give it to `saysod setup home-assistant`",
            401,
        )


class NotHomeAssistant(HomeAssistantError):
    def __init__(self) -> None:
        super().__init__("this is not Home Assistant; check `url`")


class NotAdmin(HomeAssistantError):
    def __init__(self) -> None:
        super().__init__(
            "the token's user is not an administrator, and only those hear presses; "
            "make it one under Settings, People"
        )


@dataclass(frozen=True, slots=True)
class Press:
    action: str = field(repr=False)
    reply_text: str | None
    user_id: str | None
    is_remote: bool  # a script's event is local, yet carries the id of whoever ran the script


@dataclass(frozen=True, slots=True)
class User:
    id: str
    name: str
    is_admin: bool


class Connection:
    """A signed-in WebSocket. Ask all questions before `subscribe`: they would skip events."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._ids = itertools.count(1)

    async def sign_in(self, token: str) -> bool:
        async with asyncio.timeout(ANSWER_SECONDS):
            if (await self._receive()).get("type") != "auth_required":
                raise NotHomeAssistant
            await self._socket.send_json({"type": "auth", "access_token": token})
            return (await self._receive()).get("type") == "auth_ok"

    async def ask(self, command: str, **fields: Any) -> Any:
        asked = next(self._ids)
        async with asyncio.timeout(ANSWER_SECONDS):
            await self._socket.send_json({"id": asked, "type": command, **fields})
            while (answer := await self._receive()).get("id") != asked:
                pass
        if answer.get("success"):
            return answer.get("result")
        if answer.get("error", {}).get("code") == "unauthorized":
            raise NotAdmin
        raise HomeAssistantError(f"Home Assistant refused `{command}`; its own log says why")

    async def own_id(self) -> str:
        match await self.ask("auth/current_user"):
            case {"id": str(user_id)}:
                return user_id
        raise NotHomeAssistant

    async def users(self) -> list[User]:
        """Those who can sign in."""
        return [
            User(user["id"], user["name"] or user["id"], "system-admin" in user["group_ids"])
            for user in await self.ask("config/auth/list")
            if user["is_active"] and not user["system_generated"]
        ]

    async def notify_services(self) -> list[str]:
        return sorted((await self.ask("get_services")).get("notify", {}))

    async def subscribe(self) -> None:
        await self.ask("subscribe_events", event_type="mobile_app_notification_action")

    async def next_press(self) -> Press:
        while True:
            event = (await self._receive()).get("event", {})
            # Android repeats both buttons' secrets in other fields. Only `action` was pressed.
            action, text = (event.get("data", {}).get(key) for key in ("action", "reply_text"))
            if isinstance(action, str):
                return Press(
                    action,
                    text if isinstance(text, str) else None,
                    event["context"]["user_id"],
                    is_remote=event["origin"] == "REMOTE",
                )

    async def _receive(self) -> Json:
        frame = await self._socket.receive()
        if frame.type is not aiohttp.WSMsgType.TEXT:
            raise HomeAssistantError("Home Assistant closed the connection")
        try:
            return dict(frame.json())
        except (TypeError, ValueError, RecursionError):
            raise NotHomeAssistant from None


class HomeAssistant:
    def __init__(self, http: aiohttp.ClientSession, url: str, token: str) -> None:
        self._http = http
        self._url = url.rstrip("/")
        self._token = token
        self._token_refused = False

    async def call(self, domain: str, service: str, data: Json) -> None:
        """Success means that Home Assistant took the call, not that it had any effect."""
        with self._attempt():
            async with self._http.post(
                f"{self._url}/api/services/{domain}/{service}",
                json=data,
                headers={"Authorization": f"Bearer {self._token}"},
                allow_redirects=False,
            ) as response:
                if response.status != 200:
                    raise _refusal(f"{domain}.{service}", response.status)
                if not isinstance(await json_of(response), list):  # of the states that changed
                    raise NotHomeAssistant

    async def state(self, entity: str) -> str | None:
        """None if there is no such entity."""
        with self._attempt():
            async with self._http.get(
                f"{self._url}/api/states/{quote(entity, safe='')}",
                headers={"Authorization": f"Bearer {self._token}"},
                allow_redirects=False,
            ) as response:
                if response.status == 404:
                    return None
                if response.status != 200:
                    raise _refusal("an entity's state", response.status)
                match await json_of(response):
                    case {"state": state}:
                        return str(state)
                raise NotHomeAssistant

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Connection]:
        with self._attempt():
            address = f"{self._url}/api/websocket"
            async with self._http.ws_connect(address, heartbeat=HEARTBEAT_SECONDS) as socket:
                connection = Connection(socket)
                if not await connection.sign_in(self._token):
                    raise BadToken
                yield connection

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        # Each refusal counts as a failed login, and enough of those get this address banned.
        if self._token_refused:
            raise BadToken
        try:
            try:
                yield
            except aiohttp.WSServerHandshakeError as error:
                raise _refusal("the WebSocket", error.status) from None
        except BadToken:
            self._token_refused = True
            raise
        except (aiohttp.ClientError, ConnectionError, TimeoutError) as error:
            why = (
                f"Home Assistant did not answer ({type(error).__name__}); "
                "check that it is running, and check `url`"
            )
            if tls := tls_failure(error):
                why = f"{tls.headline('Home Assistant')}; {tls.fix}"
            raise HomeAssistantError(why, never_left=never_connected(error), tls=tls) from None


def _refusal(what: str, status: int) -> HomeAssistantError:
    if status == 401:
        return BadToken()
    cause = _CAUSES.get(status, "check `url`, and any proxy in between")
    return HomeAssistantError(f"Home Assistant answered {status} for {what}: {cause}", status)

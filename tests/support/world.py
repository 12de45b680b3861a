"""The whole service in this process, behind its real HTTP API, with a clock that tests move."""

from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from io import BytesIO
from json import dumps, loads

import aiohttp

from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from sayso_bot.runtime.service import running
from sayso_bot.web.app import listening
from sayso_gate import auth

BASE = """
[roles]
approver = ["cap-approve"]
admin = ["cap-admin"]
sender = ["cap-link"]
redeemer = ["cap-redeem"]

[principals.owner]
kind = "human"
roles = ["approver", "admin"]

[principals.second]
kind = "human"
roles = ["approver"]

[principals.builder]
kind = "agent"

[principals.other]
kind = "agent"

[principals.reviewer]
kind = "agent"
roles = ["approver", "redeemer"]

[principals.guest]
kind = "ephemeral"
"""


class Clock:
    def __init__(self):
        self.now = datetime.now(UTC)

    def __call__(self):
        return self.now

    def move(self, **delta):
        self.now += timedelta(**delta)


@dataclass
class Reply:
    status: int
    body: dict
    headers: dict

    def __getitem__(self, field):
        return self.body[field]

    @property
    def refusal(self):
        return self.status, self.body.get("code")

    @property
    def outcome(self):
        return self.body["status"], (self.body["decision"] or {}).get("cause")


class Caller:
    def __init__(self, world, key):
        self.world, self.key = world, key

    async def call(self, method, path, json=None, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.key}", **(headers or {})}
        if json is not None:  # as a file, or aiohttp warns of a large one
            options["data"] = BytesIO(dumps(json).encode())
            headers.setdefault("Content-Type", "application/json")
        async with self.world.http.request(
            method, self.world.url + path, headers=headers, **options
        ) as response:
            text = await response.text()
            body = loads(text) if "json" in response.content_type else {"text": text}
            return Reply(response.status, body, response.headers)

    async def ask(self, action="deploy", params=None, reason="ship it", headers=None, **more):
        params = {"app": "web"} if params is None else params
        body = {"action": action, "params": params, "reason": reason, **more}
        return await self.call("POST", "/v1/requests", body, headers)

    async def get(self, request, **query):
        return await self.call("GET", f"/v1/requests/{request['id']}", params=query)

    async def decide(self, request, verdict, **more):
        path = f"/v1/requests/{request['id']}/decision"
        return await self.call("POST", path, {"verdict": verdict, **more})

    async def approve(self, request, **more):
        return await self.decide(request, "approve", **more)

    async def deny(self, request, **more):
        return await self.decide(request, "deny", **more)

    async def cancel(self, request):
        return await self.call("POST", f"/v1/requests/{request['id']}/cancel")

    async def redeem(self, approved, headers=None, **changes):
        body = {field: approved[field] for field in ("token", "action", "params")}
        return await self.call("POST", "/v1/redeem", body | changes, headers)


class World:
    """Each principal is an attribute: `world.builder.ask()`, `world.owner.approve(request)`."""

    def __init__(self, path, store_url=None):
        self.home = Home(path)
        self.store = f'[store]\nurl = "{store_url}"\n' if store_url else ""
        self.clock = Clock()
        self.callers = {}
        self._stack = AsyncExitStack()

    def __getattr__(self, name):
        try:
            return self.callers[name]
        except KeyError:
            raise AttributeError(name) from None

    def write(self, config="", base=BASE):
        self.home.create()
        self.home.config_file.write_text(
            f'{self.store}[server]\nlisten = "127.0.0.1:0"\n{base}\n{config}'
        )

    async def start(self, config="", base=BASE):
        self.write(config, base)
        return await self.restart()

    async def restart(self):
        await self.stop()
        enter = self._stack.enter_async_context
        self.service = await enter(running(await enter(open_home(self.home, self.clock))))
        runner = await enter(listening(self.service))
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        self.http = await enter(aiohttp.ClientSession())
        await self._issue_keys()
        return self

    async def stop(self):
        await self._stack.aclose()

    async def reload(self, config="", base=BASE):
        self.write(config, base)
        result = await self.service.reload()
        await self._issue_keys()
        return result

    async def settle(self):
        """Returns once all that is due has been done."""
        await self.service.sweep()
        await self.service.outbox.idle()
        await self.service.send_reports()

    async def advance(self, **delta):
        self.clock.move(**delta)
        await self.settle()

    async def approved(self, *args, **kwargs):
        """What builder sees once owner has approved its ask."""
        request = await self.builder.ask(*args, **kwargs)
        assert (await self.owner.approve(request)).status == 200
        return await self.builder.get(request)

    async def audit(self, event=None):
        pages = [page async for page in self.service.store.history.audit()]
        entries = [loads(entry.text) for page in pages for entry in page]
        return [entry for entry in entries if event in (None, entry["event"])]

    async def _issue_keys(self):
        for name, principal in self.service.gate.rules.principals.items():
            if name not in self.callers:
                key = await self.service.gate.run(auth.issue_key, principal)
                self.callers[name] = Caller(self, key)

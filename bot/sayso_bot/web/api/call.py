"""One authenticated call, and how an endpoint is declared."""

import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web
from msgspec import Struct, json
from pydantic import BaseModel

from sayso_adapters.linux.identity import peer_uid, user_name
from sayso_adapters.serving.bodies import M, read_bytes, validated
from sayso_bot.home.host import runs_as_a_person
from sayso_bot.runtime.service import Service
from sayso_bot.web.api.limiter import Limiter
from sayso_bot.web.api.time_shares import Meter, UsedUp
from sayso_bot.web.in_flight import is_large
from sayso_gate import auth
from sayso_gate.errors import Refusal
from sayso_gate.params import parse_json, without_credentials
from sayso_gate.principal import Principal
from sayso_gate.rule import P, Rule, T
from sayso_gate.site import is_loopback
from sayso_gate.view import View

_IDEMPOTENCY_KEY = re.compile(r"[ -~]{1,255}")
_FEWEST_FREE = 300


class Call(Struct):
    service: Service
    limiter: Limiter
    http: web.Request
    caller: Principal
    meter: Meter | None  # None for a person, whose no or freeze must never wait

    @property
    def view(self) -> View:
        return View(self.service.gate, self.caller)

    @property
    def id(self) -> str:
        return self.http.match_info["id"].lower()

    @property
    def idempotency_key(self) -> str | None:
        key = self.http.headers.get("Idempotency-Key")
        if key is None:
            return None
        if not _IDEMPOTENCY_KEY.fullmatch(key):
            raise Refusal("invalid", "Idempotency-Key: use 1 to 255 printable ASCII characters")
        return without_credentials(key.encode()).decode()

    @property
    def is_trial(self) -> bool:
        """Whether the caller may be running as the gate's own OS user."""
        if self.caller.confined:
            return False
        if (uid := _peer_uid(self.http)) is not None:
            return uid in (0, os.geteuid())
        return runs_as_a_person() and is_loopback(self.http.remote or "localhost")

    async def run(self, handler: "Handler") -> web.Response:
        if self.meter is None:
            return await handler(self)
        if self.meter.share.is_used_up:
            await self.resume()
        return await self.meter.run(handler(self))

    async def act(self, rule: Rule[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        while self.meter:
            try:
                return await self.meter.act(self.service.gate, rule, self.caller, *args, **kwargs)
            except UsedUp:
                await self.resume()
        return await self.service.gate.act(rule, self.caller, *args, **kwargs)

    def count(self) -> None:
        if limit := self.service.config.limits.calls_per_minute:
            self.limiter.count(self.caller.name, limit, self.service.store.now())

    @property
    def most_in_flight(self) -> int:
        limits = self.service.config.limits
        return self._most_free and self._most_free + limits.pending_per_agent

    @property
    def _most_free(self) -> int:
        limit = self.service.config.limits.calls_per_minute
        return limit and max(limit, _FEWEST_FREE)

    async def counting_the_costly(self, handler: "Handler") -> web.Response:
        """For calls that are otherwise free. A refusal is audited, and a large answer is slow."""
        if not (limit := self._most_free):
            return await self.run(handler)
        is_read, now = self.http.method == "GET", self.service.store.now
        name = f"{self.caller.name}, {'large answers' if is_read else 'refused'}"
        self.limiter.require_room(name, limit, now())
        try:
            response = await self.run(handler)
        except Refusal:
            if not is_read:
                self.limiter.add(name, now())
            raise
        if is_large(response):
            self.limiter.add(name, now())
        return response

    async def body(self, model: type[M], *, has_token: bool = False) -> M:
        has_arrived = self.http.content.is_eof()
        raw = await read_bytes(self.http)
        if not has_arrived:
            await self.resume()
        raw = raw if has_token else without_credentials(raw)
        return validated(model, parse_json(raw or b"{}"))

    async def resume(self) -> None:
        """After any wait, in which the key or a role may have been taken away."""
        if self.meter and self.meter.share.is_used_up:
            await self.meter.share.wait()
        self.caller = await identify(self.service, self.http)

    def query(self, model: type[M]) -> M:
        return validated(model, dict(self.http.query))


def _peer_uid(http: web.Request) -> int | None:
    connection = http.get_extra_info("socket")
    return peer_uid(connection) if connection else None


async def identify(service: Service, http: web.Request) -> Principal:
    if "Authorization" not in http.headers and (uid := _peer_uid(http)) is not None:
        await service.store.require_current()  # or a role that is gone could still read
        return auth.by_os_user(service.gate.rules, user_name(uid))
    scheme, _, key = http.headers.get("Authorization", "").partition(" ")
    key = key.strip() if scheme.lower() == "bearer" else ""
    return await service.keys.holder_of(key)


Handler = Callable[[Call], Awaitable[web.Response]]


@dataclass(frozen=True, slots=True)
class Endpoint:
    method: str
    path: str
    handler: Handler  # its docstring describes the call
    reply: type[Struct] | None
    body: type[BaseModel] | None = None
    query: type[BaseModel] | None = None
    statuses: tuple[int, ...] = (200,)
    counted: bool = True  # against limits.calls_per_minute
    idempotent: bool = False  # takes an Idempotency-Key


def reply(model: Struct, status: int = 200) -> web.Response:
    return web.Response(
        body=json.encode(model),
        status=status,
        headers={"Content-Type": "application/json", "Cache-Control": "no-store"},
    )

"""Answers one door's calls. Every rule is the gate's; this only carries them out."""

import asyncio
from collections import Counter

from msgspec import json

from sayso_adapters.door import protocol
from sayso_adapters.door.protocol import CallStatus, Checked
from sayso_bot.door import addresses
from sayso_bot.door.settings import SettingsWatch
from sayso_bot.runtime.service import Service
from sayso_bot.web.api.limiter import Limiter
from sayso_gate.action import ATTEMPT, Action
from sayso_gate.approval import outcomes
from sayso_gate.errors import Refusal
from sayso_gate.kinds.door import place_of
from sayso_gate.link import door_calls
from sayso_gate.params import without_credentials
from sayso_gate.principal import Principal
from sayso_gate.records import Request, Session
from sayso_gate.site import host_and_port
from sayso_gate.view import View

_LOOKUPS_AT_ONCE = 4  # of the threads that sends share


class Answering:
    def __init__(self, service: Service, session: Session) -> None:
        self._service, self._gate, self.session = service, service.gate, session
        self._settings = SettingsWatch(service, session.agent)
        self._limiter = Limiter()
        self._lookups = asyncio.Semaphore(_LOOKUPS_AT_ONCE)
        self._reads: Counter[str] = Counter()
        self._refusals: Counter[str] = Counter()  # too many to audit one by one

    @property
    def _agent(self) -> Principal:
        return door_calls.agent_at_door(self._gate.read_only(), self.session)

    async def answer(self, call: protocol.Call) -> object:
        await self._service.store.require_current()
        match call:
            case protocol.Check():
                self._reads.update(call.reads)
                cut = await self._cut(call.request_ids)
                return Checked(cut, await self._settings.news(is_wanted=call.needs_settings))
            case protocol.Ask():
                return self._status_of(await self._ask(call))
            case protocol.Wait():
                return self._status_of(await self._wait(call))
            case protocol.Resolve():
                return await self._resolve(call)
            case protocol.Spend():
                await self._gate.act(door_calls.let_out, self._agent, call.request_id)
            case protocol.Report():
                report = call.request_id, call.succeeded, call.note
                await self._gate.act(outcomes.report, self._agent, *report)
            case protocol.Refused():
                await self._audit(call.code, call.place)
        return None

    async def log_counts(self) -> None:
        reads, refusals = self._reads, self._refusals
        self._reads, self._refusals = Counter(), Counter()
        if reads:
            await self._gate.run(door_calls.log_counts, self._agent, reads)
        for code, count in refusals.items():
            await self._gate.run(door_calls.log_refusal, self._agent, code, {"count": count})

    def count_refusals(self, code: str, count: int) -> None:
        self._refusals += Counter({code: count})

    def _count(self, name: str) -> None:
        if limit := self._service.config.limits.calls_per_minute:
            self._limiter.count(name, limit, self._service.store.now())

    async def _audit(self, code: str, place: str | None, **detail: str) -> None:
        try:
            self._count("refusals")
        except Refusal:
            return self.count_refusals(code, 1)
        return await self._gate.run(
            door_calls.log_refusal, self._agent, code, {"host": place, **detail}
        )

    async def _cut(self, request_ids: list[str]) -> dict[str, str]:
        cut = {}
        for request_id in request_ids:
            try:
                await door_calls.approved(self._gate.read_only(), self._agent, request_id)
            except Refusal as refusal:
                cut[request_id] = refusal.detail
                await self._audit("cut", None, request=request_id)
        return cut

    async def _ask(self, call: protocol.Ask) -> Request:
        host, port = call.params["host"], call.params["port"]
        try:
            without_credentials(json.encode(call.params))
            action = Action.at_door(call.action, call.params)
            addresses.check_unresolved(
                self._service.config, host, port, is_for_model=call.is_for_model
            )
            if request := await door_calls.unused_yes(self._gate.read_only(), self._agent, action):
                return request
            self._count(self.session.agent)
        except Refusal as refusal:
            await self._audit(refusal.code, host_and_port(host, port))
            raise
        return await self._gate.act(door_calls.ask, self._agent, action)

    async def _wait(self, call: protocol.Wait) -> Request:
        view = View(self._gate, self._agent)
        return await self._service.waiters.wait_for(call.request_id, call.seconds, lambda: view)

    async def _resolve(self, call: protocol.Resolve) -> list[str]:
        place = None
        try:
            request = await door_calls.approved(
                self._gate.read_only(), self._agent, call.request_id
            )
            place, params = place_of(request.action), request.action.params
            async with self._lookups:
                return await addresses.allowed(
                    self._service.config,
                    params["host"],
                    params["port"],
                    is_for_model=call.is_for_model,
                )
        except Refusal as refusal:
            await self._audit(refusal.code, place)
            raise

    def _status_of(self, request: Request) -> CallStatus:
        words = door_calls.words_for_agent(request)
        return CallStatus(request.id, request.status, words, request.action.params.get(ATTEMPT, {}))

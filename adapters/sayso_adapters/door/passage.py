"""One call's way through the door: it is judged, held if need be, and passed on."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from sayso_adapters.door import reading, sending, writing
from sayso_adapters.door.answering import Answer, whole_answer
from sayso_adapters.door.bodies import Body
from sayso_adapters.door.calls import Call
from sayso_adapters.door.destination import Destination
from sayso_adapters.door.directory import Directory
from sayso_adapters.door.errors import TurnedAway
from sayso_adapters.door.gate_client import GateClient
from sayso_adapters.door.messages import BadMessage, Head
from sayso_adapters.door.permits import Permit, Permits
from sayso_adapters.door.protocol import Ask, Report
from sayso_adapters.door.stream import Stream
from sayso_adapters.door.upstream import Upstream, Upstreams
from sayso_gate.action import ATTEMPT, Params
from sayso_gate.site import CONNECT, PUSH, READ, WRITE

_LONGEST_SHOWN_URL = 500
_LONGEST_PUSH_REPORT = 2**20
# One at a time, since parsed JSON can take twenty times the memory of its text.
_INFERENCE_READER = ThreadPoolExecutor(1)


class Shared(NamedTuple):
    """What the calls of one sandbox have in common."""

    gate: GateClient
    directory: Directory
    permits: Permits
    upstreams: Upstreams


class Passage:
    """Each way through returns whether the program's connection can take another call."""

    def __init__(self, shared: Shared, client: Stream, to: Destination) -> None:
        self._gate, self._directory, self._permits, self._upstreams = shared
        self._client, self._to, self._site = client, to, shared.directory.site(to.place)
        self._is_for_model = False
        self._answer: Answer | None = None

    @property
    def has_answered(self) -> bool:
        return self._answer is not None and self._answer.has_begun

    async def http(self, call: Call, body: Body | None) -> bool:
        self._is_for_model = call.model is not None
        if call.head.is_upgrade:
            return await self._upgrade(call)
        if call.is_push:
            return await self._push(call, body)
        judge = partial(reading.why_write, call, body)
        threads = _INFERENCE_READER if call.model else None
        why = await asyncio.get_running_loop().run_in_executor(threads, judge) if body else judge()
        return await (self._read(call, body) if why is None else self._write(call, body, why))

    async def opaque(self) -> None:
        """Connections opened together join one card. One gets the yes, and the rest ask."""
        while True:
            permit = await self._held(CONNECT, {"tls": self._to.is_tls})
            try:
                async with self._spending(permit) as upstream:
                    await self._report(permit, True, "The connection was opened.")
                    return await sending.tunnel(self._client, upstream.stream)
            except TurnedAway as refusal:
                if refusal.code != "token_spent":
                    raise

    async def _read(self, call: Call, body: Body | None) -> bool:
        def ask() -> Ask:
            return self._ask(READ, {ATTEMPT: {"url": call.url[:_LONGEST_SHOWN_URL]}})

        permit = await self._permits.for_read(self._to.place, ask)
        idle = self._upstreams.idle(self._to, permit, self._is_for_model)
        while True:
            upstream = idle or await self._connect(permit)
            with self._using(permit, upstream.stream):
                self._client.on_lost = upstream.stream.abort
                try:
                    content = (body.pieces(), body.size) if body else ((), 0)
                    answer = await sending.exchange(upstream, call, call.headers, *content)
                except ConnectionError:
                    if not idle or permit.why_cut or self._client.ended.done():
                        raise
                    idle = None  # the server had closed it just then, and a read can be repeated
                    continue
                keeps_alive = await self._bring_back(call, upstream, answer)
            if answer.keeps_alive and call.method != "HEAD" and not upstream.answers.has_more:
                self._upstreams.keep(upstream)
            else:
                upstream.stream.abort()
            return keeps_alive

    async def _write(self, call: Call, body: Body | None, why: str) -> bool:
        params = await asyncio.to_thread(writing.params_of, call, body, why)
        permit = await self._held(WRITE, params, call)
        sent = await asyncio.to_thread(writing.as_approved, params, permit.attempt, body)
        async with self._spending(permit) as upstream:
            answer = await sending.exchange(upstream, call, *sent)
            await self._report(permit, answer.status < 400, f"The server answered {answer.status}.")
            return await self._bring_back(call, upstream, answer)

    async def _push(self, call: Call, body: Body | None) -> bool:
        from sayso_adapters.door import git, pushing  # slow, and many sessions never push

        push, said, report = None, bytearray(), b""
        try:
            push = await pushing.push_in(call, body)
            if push and body:
                permit = await self._held(PUSH, pushing.params_of(call, push), call)
                async with self._spending(permit) as upstream:
                    sent = pushing.headers_of(call), body.pieces(), body.size
                    answer = await sending.exchange(upstream, call, *sent)
                    self._answer = Answer(call, answer, upstream.answers)
                    keeps_alive = await self._answer.stream(
                        self._client,
                        lambda part: said.extend(part[: _LONGEST_PUSH_REPORT - len(said)]),
                    )
                is_taken = answer.status == 200 and git.succeeded(push, bytes(said))
                note = "The remote took it." if is_taken else "The remote refused it."
                await self._report(permit, is_taken, note)
                return keeps_alive
        except TurnedAway as refusal:
            if self.has_answered or call.header("accept") != pushing.RESULT:
                raise
            # git prints no body of a 403 to a push, but it does print a remote's report.
            await self._gate.audit(refusal, self._to.place)
            report = git.refusal_for(push, f"sayso: {refusal.words}")
        await self._client.send(whole_answer("200 OK", pushing.RESULT, report))
        return call.head.keeps_alive

    async def _upgrade(self, call: Call) -> bool:
        params = writing.params_of(call, None, "") | {"upgrade": call.head.fields["upgrade"]}
        permit = await self._held(CONNECT, params, call)
        async with self._spending(permit) as upstream:
            answer = await sending.exchange(upstream, call, call.headers)
            is_open = answer.status == 101
            await self._report(permit, is_open, f"The server answered {answer.status}.")
            if is_open:
                self._answer = Answer(call, answer, upstream.answers)
                await self._answer.switch(self._client)
                await sending.tunnel(self._client, upstream.stream)
            else:
                await self._bring_back(call, upstream, answer)
        return False

    def _ask(self, action: str, params: Params) -> Ask:
        to = self._to
        return Ask(action, {"host": to.host, "port": to.port, **params}, self._is_for_model)

    async def _held(self, action: str, params: Params, call: Call | None = None) -> Permit:
        facts = {
            "unlisted": not self._directory.is_listed(self._to.place),
            "with_token": call is not None and call.gets_credential,
        }
        ask = self._ask(action, params | {name: True for name, holds in facts.items() if holds})
        return await self._permits.held(ask, self._client)

    async def _connect(self, permit: Permit) -> Upstream:
        await self._permits.refresh()
        if self._directory.site(self._to.place) != self._site:
            words = "Its site was changed while the call waited, so nothing was sent. Repeat it."
            raise TurnedAway(409, "site_changed", words)
        ca_file = self._site.ca_file if self._site else None
        return await self._upstreams.connect(self._to, permit, ca_file, self._is_for_model)

    @asynccontextmanager
    async def _spending(self, permit: Permit) -> AsyncIterator[Upstream]:
        """The yes is spent once a new connection stands, so a dead server does not waste it."""
        upstream = await self._connect(permit)
        with self._using(permit, upstream.stream):
            await self._permits.spend(permit)
            yield upstream
        upstream.stream.close()

    @contextmanager
    def _using(self, permit: Permit, server: Stream) -> Iterator[None]:
        """Cuts the connection if the permit ends, and names whatever goes wrong on it."""

        def cut() -> None:
            server.abort()
            if self._client.is_full:
                self._client.abort()

        self._permits.watch(permit, cut)
        try:
            yield
        except BaseException as error:
            server.abort()
            if not isinstance(error, BadMessage | ConnectionError):
                raise
            if self._client.ended.done():
                raise ConnectionResetError from None
            why = error if isinstance(error, BadMessage) else "it closed the connection"
            words = f"{self._to.place} gave no whole answer: {why}. It may have acted on the call."
            raise permit.why_cut or TurnedAway(502, "bad_answer", words) from None
        finally:
            permit.cutters.discard(cut)
            self._client.on_lost = None

    async def _bring_back(self, call: Call, upstream: Upstream, answer: Head) -> bool:
        if answer.status == 101:
            raise BadMessage("it switched protocols unasked")
        self._client.on_lost = upstream.stream.abort
        self._answer = Answer(call, answer, upstream.answers)
        if answer.status == 200 and call.lists_refs_for_push:
            from sayso_adapters.door.git import advertisement_for_client

            return await self._answer.rewritten(self._client, advertisement_for_client)
        return await self._answer.stream(self._client)

    async def _report(self, permit: Permit, succeeded: bool, note: str) -> None:
        with suppress(TurnedAway):  # the program still needs its answer
            await self._gate.call(Report(permit.request_id, succeeded, note))

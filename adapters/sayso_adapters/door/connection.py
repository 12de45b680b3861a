"""One connection from a program: each call on it is judged, held if need be, and passed on."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from sayso_adapters.door import git, passing, pushing, reading, writing
from sayso_adapters.door.answering import Answer, refusal_answer, whole_answer
from sayso_adapters.door.bodies import LARGEST, Body, too_large
from sayso_adapters.door.calls import Call, addressed
from sayso_adapters.door.destination import Destination
from sayso_adapters.door.directory import Directory
from sayso_adapters.door.errors import TurnedAway, malformed
from sayso_adapters.door.gate_client import GateClient
from sayso_adapters.door.messages import BadMessage, Head, Reader
from sayso_adapters.door.permits import Permit, Permits
from sayso_adapters.door.protocol import Ask, Report
from sayso_adapters.door.stream import Stream
from sayso_adapters.door.upstream import Upstream, Upstreams
from sayso_gate.action import ATTEMPT, Params
from sayso_gate.kinds.door import CONNECT, PUSH, READ, WRITE

_LINGER_SECONDS = 2
_LONGEST_SHOWN_URL = 500
_LONGEST_PUSH_REPORT = 2**20


@dataclass(frozen=True, slots=True)
class Shared:
    """What the connections of one sandbox have in common."""

    gate: GateClient
    directory: Directory
    permits: Permits
    upstreams: Upstreams


class Connection:
    def __init__(self, shared: Shared, client: Stream, tunnel: Destination | None) -> None:
        self._gate, self._directory = shared.gate, shared.directory
        self._permits, self._upstreams = shared.permits, shared.upstreams
        self._client, self._tunnel = client, tunnel
        self._to = tunnel  # of the latest call
        self._request: Head | None = None
        self._answer: Answer | None = None

    async def serve_http(self, objection: TurnedAway | None = None) -> None:
        requests = Reader(self._client, of_requests=True)
        try:
            while await self._next_call(requests, objection):
                self._request = self._answer = None
        except TurnedAway as refusal:
            await self._gate.audit(refusal, self._to and self._to.place)
            if self._answer and self._answer.has_begun:
                return self._client.abort()  # so that a part cannot pass for the whole
            await self._last_words(refusal_answer(refusal, self._request))
        return None

    async def serve_opaque(self, objection: TurnedAway | None = None) -> None:
        assert self._tunnel
        try:
            if objection:
                raise objection
            await self._permits.refresh()
            permit = await self._held(CONNECT, self._tunnel, {"tls": self._tunnel.is_tls})
            async with self._spending(permit, self._tunnel) as upstream:
                await self._report(permit, True, "The connection was opened.")
                await passing.tunnel(self._client, upstream.stream)
        except TurnedAway as refusal:
            await self._gate.audit(refusal, self._tunnel.place)
            await self._last_words(f"sayso: {refusal.words}\r\n".encode())

    async def _last_words(self, words: bytes) -> None:
        await self._client.send(words)
        if not self._client.tls:
            self._client.finish_sending()
        # Closing with an upload unread would reset the connection, and lose the words.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while self._client.tls is None or not self._client.is_idle:
                    if not await self._client.read():
                        break

    async def _next_call(self, requests: Reader, objection: TurnedAway | None) -> bool:
        """Returns whether another may follow."""
        with ExitStack() as stack:
            try:
                head = self._request = await requests.head()
                if objection:
                    raise objection
                self._to, target = addressed(head, self._tunnel)
                body = await self._body(head, requests, stack)
            except BadMessage as error:
                raise malformed(f"The request cannot be read: {error}.") from None
            await self._permits.refresh()
            return await self._pass(self._directory.call(head, self._to, target), body)

    async def _body(self, head: Head, requests: Reader, stack: ExitStack) -> Body | None:
        if head.method == "CONNECT" or (head.is_upgrade and (head.length or head.is_chunked)):
            raise malformed("It is a CONNECT inside a connection, or an upgrade with a body.")
        if (head.length or 0) > LARGEST:
            raise too_large()
        if head.fields.get("expect", "").lower() == "100-continue" and not requests.has_more:
            await self._client.send(b"HTTP/1.1 100 Continue\r\n\r\n")
        body, is_last = None, False
        while not is_last:
            piece, is_last = await requests.piece()
            if piece:
                body = body or stack.enter_context(Body())
                body.add(piece)
        return body

    async def _pass(self, call: Call, body: Body | None) -> bool:
        if call.head.is_upgrade:
            return await self._upgrade(call)
        if pushing.is_push(call):
            return await self._push(call, body)
        judge = partial(reading.why_write, call, body)
        why = await asyncio.to_thread(judge) if body else judge()
        if why is None:
            return await self._read(call, body)
        params = await asyncio.to_thread(writing.params_of, call, body, why)
        permit = await self._held(WRITE, call.to, params, call)
        sent = await asyncio.to_thread(writing.as_approved, params, permit.attempt, body)
        async with self._spending(permit, call.to, call) as upstream:
            answer = await passing.exchange(upstream, call, *sent)
            await self._report(permit, answer.status < 400, f"The server answered {answer.status}.")
            return await self._bring_back(call, upstream, answer)

    async def _read(self, call: Call, body: Body | None) -> bool:
        to, is_for_model = call.to, call.model is not None

        def ask() -> Ask:
            first = {ATTEMPT: {"url": call.url[:_LONGEST_SHOWN_URL]}}
            return Ask(READ, {"host": to.host, "port": to.port, **first}, is_for_model)

        permit = await self._permits.for_read(to.place, ask)
        idle = self._upstreams.idle(to, permit, is_for_model)
        while True:
            upstream = idle or await self._connect(permit, to, call)
            with self._using(permit, upstream, to):
                self._client.on_lost = upstream.stream.abort
                try:
                    content = (body.pieces(), body.size) if body else ((), 0)
                    answer = await passing.exchange(upstream, call, call.headers, *content)
                except ConnectionError:
                    if not idle or permit.why_cut or self._client.ended.done():
                        raise
                    idle = None  # the server had closed it just then, and a read can be repeated
                    continue
                keeps_alive = await self._bring_back(call, upstream, answer)
            if self._answer and self._answer.leaves_server_ready:
                self._upstreams.keep(upstream)
            else:
                upstream.stream.abort()
            return keeps_alive

    async def _push(self, call: Call, body: Body | None) -> bool:
        push = None
        try:
            push = await pushing.push_in(call, body)
            if push is None or body is None:
                await self._client.send(whole_answer("200 OK", pushing.RESULT, b""))
                return call.head.keeps_alive
            permit = await self._held(PUSH, call.to, pushing.params_of(call, push), call)
            async with self._spending(permit, call.to, call) as upstream:
                sent = pushing.headers_of(call), body.pieces(), body.size
                answer = await passing.exchange(upstream, call, *sent)
                said = bytearray()

                def seen(part: bytes) -> None:
                    said.extend(part[: _LONGEST_PUSH_REPORT - len(said)])

                self._answer = Answer(call, answer, upstream.answers)
                keeps_alive = await self._answer.stream(self._client, seen)
        except TurnedAway as refusal:
            if self._answer or call.header("accept") != pushing.RESULT:
                raise
            # git prints no body of a 403 to a push, but it does print a remote's report.
            await self._gate.audit(refusal, call.to.place)
            report = git.refusal_for(push, f"sayso: {refusal.words}")
            await self._client.send(whole_answer("200 OK", pushing.RESULT, report))
            return call.head.keeps_alive
        is_taken = answer.status == 200 and git.succeeded(push, bytes(said))
        await self._report(permit, is_taken, f"The remote {'took' if is_taken else 'refused'} it.")
        return keeps_alive

    async def _upgrade(self, call: Call) -> bool:
        params = writing.params_of(call, None, "") | {"upgrade": call.head.fields["upgrade"]}
        permit = await self._held(CONNECT, call.to, params, call)
        async with self._spending(permit, call.to, call) as upstream:
            answer = await passing.exchange(upstream, call, call.headers)
            await self._report(
                permit, answer.status == 101, f"The server answered {answer.status}."
            )
            if answer.status != 101:
                await self._bring_back(call, upstream, answer)
                return False
            self._answer = Answer(call, answer, upstream.answers)
            await self._answer.switch(self._client)
            await passing.tunnel(self._client, upstream.stream)
        return False

    async def _held(
        self, action: str, to: Destination, params: Params, call: Call | None = None
    ) -> Permit:
        site, params = self._directory.site(to.place), {"host": to.host, "port": to.port, **params}
        if not self._directory.is_listed(to.place):
            params["unlisted"] = True
        if call and passing.gets_credential(call):
            params["with_token"] = True
        ask = Ask(action, params, bool(call and call.model))
        permit = await self._permits.held(ask, self._client)
        await self._permits.refresh()
        if self._directory.site(to.place) != site:
            words = "Its site was changed while the call waited, so nothing was sent. Repeat it."
            raise TurnedAway(409, "site_changed", words)
        return permit

    async def _connect(self, permit: Permit, to: Destination, call: Call | None) -> Upstream:
        site = self._directory.site(to.place)
        ca_file = site.ca_file if site else None
        return await self._upstreams.connect(to, permit, ca_file, bool(call and call.model))

    @asynccontextmanager
    async def _spending(
        self, permit: Permit, to: Destination, call: Call | None = None
    ) -> AsyncIterator[Upstream]:
        """The yes is spent once a new connection stands, so a dead server does not waste it."""
        upstream = await self._connect(permit, to, call)
        with self._using(permit, upstream, to):
            await self._permits.spend(permit)
            yield upstream
        upstream.stream.close()

    @contextmanager
    def _using(self, permit: Permit, upstream: Upstream, to: Destination) -> Iterator[None]:
        try:
            with passing.watched(self._permits, permit, self._client, upstream.stream):
                yield
        except (BadMessage, ConnectionError) as error:
            if self._client.ended.done():
                raise ConnectionResetError from None
            why = error if isinstance(error, BadMessage) else "it closed the connection"
            words = f"{to.place} gave no whole answer: {why}. It may have acted on the call."
            raise TurnedAway(502, "bad_answer", words) from None

    async def _bring_back(self, call: Call, upstream: Upstream, answer: Head) -> bool:
        if answer.status == 101:
            raise BadMessage("it switched protocols unasked")
        self._client.on_lost = upstream.stream.abort
        self._answer = Answer(call, answer, upstream.answers)
        if answer.status == 200 and passing.lists_refs_for_push(call):
            return await self._answer.rewritten(self._client, git.advertisement_for_client)
        return await self._answer.stream(self._client)

    async def _report(self, permit: Permit, succeeded: bool, note: str) -> None:
        with suppress(TurnedAway):  # the program still needs its answer
            await self._gate.call(Report(permit.request_id, succeeded, note))

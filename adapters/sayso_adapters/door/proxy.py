"""Accepts a sandbox's connections, and finds out where each goes and what it speaks."""

import asyncio
import logging
import re
import socket
import ssl
from collections.abc import Awaitable, Sequence
from contextlib import closing, suppress
from weakref import WeakKeyDictionary

from sayso_adapters.door.answering import refusal_answer
from sayso_adapters.door.attachment import Setup
from sayso_adapters.door.authority import Authority
from sayso_adapters.door.calls import differs
from sayso_adapters.door.connection import serve_http, serve_opaque
from sayso_adapters.door.destination import Destination, destination_of
from sayso_adapters.door.directory import Directory
from sayso_adapters.door.errors import TurnedAway, malformed
from sayso_adapters.door.gate_client import GateClient
from sayso_adapters.door.messages import LONGEST_HEAD
from sayso_adapters.door.passage import Shared
from sayso_adapters.door.permits import Permits
from sayso_adapters.door.protocol import Settings
from sayso_adapters.door.stream import Stream
from sayso_adapters.door.upstream import Upstreams
from sayso_adapters.linux.sockets import readable
from sayso_gate.site import parse_host

MOST_CONNECTIONS = 2048
# In some protocols the server speaks first. A program that is silent for this long may use one.
SILENCE_SECONDS = 2

_CONNECT = re.compile(rb"CONNECT ([!-~]+) HTTP/1\.[01]\r?\n(?:[^\r\n]+\r?\n)*\r?\n")
_HTTP = re.compile(
    rb"\s*+(?:(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)(?: |$)|[^\n]* HTTP/1\.)", re.IGNORECASE
)
_TLS_HANDSHAKE = b"\x16"

log = logging.getLogger(__name__)


class Door:
    def __init__(self, setup: Setup, gate: GateClient) -> None:
        self._places, self._authority = setup.places, Authority(setup.authority)
        self.permits = Permits(gate, self._apply)
        directory = Directory(setup.models, setup.chatter)
        self._shared = Shared(gate, directory, self.permits, Upstreams(gate))
        self._room = asyncio.Semaphore(MOST_CONNECTIONS)
        self._tls_names: WeakKeyDictionary[ssl.SSLObject, str] = WeakKeyDictionary()
        self.connections: set[asyncio.Task[None]] = set()

    def _apply(self, settings: Settings) -> None:
        self._shared.directory.list_sites(settings.sites)
        self._shared.upstreams.forget()

    async def serve(self, listeners: Sequence[socket.socket]) -> None:
        """Once this is cancelled, the connections that are open go on."""
        await asyncio.gather(self.permits.keep_watch(), *map(self._accept, listeners, self._places))

    async def _accept(self, listener: socket.socket, place: str | None) -> None:
        listener.setblocking(False)
        while True:
            async with self._room:
                await readable(listener)
            try:
                raw = listener.accept()[0]
            except OSError:  # another process took it, or there are no descriptors left
                await asyncio.sleep(0.05)
                continue
            await self._room.acquire()
            self.connections.add(task := asyncio.create_task(self._attend(raw, place)))
            task.add_done_callback(self.connections.discard)

    async def _attend(self, raw: socket.socket, place: str | None) -> None:
        try:
            with raw:
                raw.setblocking(False)
                raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                try:
                    to = destination_of(place, False) if place else await _connect_line(raw)
                except TurnedAway as refusal:
                    await self._shared.gate.audit(refusal, None)
                    raw.send(refusal_answer(refusal, None))
                    return
                await self._speak(raw, to)
        except OSError:
            pass  # the program has gone
        except Exception:
            log.exception("the door dropped a connection")
        finally:
            self._room.release()

    async def _speak(self, raw: socket.socket, to: Destination | None) -> None:
        first = to and await self._first_bytes(_peek(raw, LONGEST_HEAD), to)
        context = objection = None
        if to and first and first.startswith(_TLS_HANDSHAKE):
            to, context = to._replace(is_tls=True), self._authority.context_for(to.host)
            context.sni_callback = self._on_tls_name
        taken, client = socket.socket(fileno=raw.detach()), Stream()
        await asyncio.get_running_loop().connect_accepted_socket(lambda: client, taken, ssl=context)
        with closing(client):
            if to and (tls := client.tls):
                if (name := self._tls_names.get(tls, to.host)) != to.host:
                    objection = differs("The TLS handshake", name, to)
                says_http = tls.selected_alpn_protocol()
                first = await (client.peek() if says_http else self._first_bytes(client.peek(), to))
            if to is None or (first and _HTTP.match(first)):
                await serve_http(self._shared, client, to, objection)
            elif first != b"" or objection:
                await serve_opaque(self._shared, client, to, objection)

    async def _first_bytes(self, peeking: Awaitable[bytes], to: Destination) -> bytes | None:
        """None after a silence. HTTP clients leave spare connections idle, which makes no card."""
        with suppress(TurnedAway):
            await self.permits.refresh()
        is_http = to.port in (80, 443) or self._shared.directory.is_listed(to.place)
        with suppress(TimeoutError):
            return await asyncio.wait_for(peeking, None if is_http else SILENCE_SECONDS)
        return None

    def _on_tls_name(self, tls: ssl.SSLObject, name: str | None, _: ssl.SSLContext) -> int | None:
        """A wrong name gets its certificate too, so that the program can read why it is refused."""
        if name is None:
            return None
        try:
            host = self._tls_names[tls] = parse_host(name)[0]
        except ValueError:
            return ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
        tls.context = self._authority.context_for(host)
        return None


async def _peek(raw: socket.socket, most: int) -> bytes:
    while True:
        try:
            return raw.recv(most, socket.MSG_PEEK)
        except BlockingIOError:
            await readable(raw)


async def _connect_line(raw: socket.socket) -> Destination | None:
    """Answers a CONNECT, and takes no byte beyond it: the next may be the start of TLS."""
    if not b"CONNECT ".startswith(await _peek(raw, len(b"CONNECT ")) or b"-"):
        return None
    head = b""
    while not head.endswith((b"\n\r\n", b"\n\n")):
        more = await _peek(raw, LONGEST_HEAD)
        if not more or len(head) > LONGEST_HEAD:
            raise malformed("The CONNECT has no end.")
        end = re.compile(rb"\n\r?\n").search(head + more, max(len(head) - 2, 0))
        head += raw.recv(end.end() - len(head) if end else len(more))
    if not (found := _CONNECT.fullmatch(head)):
        raise malformed("The CONNECT cannot be read.")
    to = destination_of(found[1].decode(), True)._replace(is_tls=False)
    raw.send(b"HTTP/1.1 200 Connection established\r\n\r\n")
    return to

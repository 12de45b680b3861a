"""Bounds the time, memory and sockets that a client can hold before anyone knows who it is.

aiohttp has no public hook for a connection's bytes, or for its answer to a malformed call. So this
extends its server and its protocol, and pyproject.toml holds aiohttp to one minor release.
"""

import asyncio
import resource
import time
from collections.abc import Awaitable, Callable
from typing import Any, cast

from aiohttp import StreamReader, web
from aiohttp.http_exceptions import HttpProcessingError

from sayso_adapters.serving import problems
from sayso_gate.errors import Refusal

FIRST_CALL_SECONDS = 30
NEXT_CALL_SECONDS = 75  # to read an answer and make the next call; longer than proxies stay idle
SWEEP_SECONDS = 5
MOST_UNIDENTIFIED = 8192
MOST_BUFFERED = 32 * 2**20
_LIGHT = 8192  # a connection that buffers no more than this is never cut off for its size


class Server(web.Server):
    """When room runs out the oldest connection goes, so that a newcomer always gets in."""

    def __init__(
        self,
        handler: Callable[[Any], Awaitable[web.StreamResponse]],
        share_of_files: float,
        **options: Any,
    ) -> None:
        super().__init__(
            handler,
            handler_cancellation=True,  # or a long poll would outlive its client
            **options,
        )
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._most_unidentified = int(min(MOST_UNIDENTIFIED, files * share_of_files))
        self.unidentified: dict[Connection, float] = {}  # no admitted call; until when
        self._heavy: dict[Connection, int] = {}
        self._buffered = 0
        self._sweeper = self._loop.call_later(SWEEP_SECONDS, self._sweep)

    def __call__(self) -> "Connection":
        return Connection(self)

    async def shutdown(self, timeout: float | None = None) -> None:
        self._sweeper.cancel()
        await super().shutdown(timeout)

    def allow(self, connection: "Connection", seconds: float) -> None:
        self.unidentified.pop(connection, None)
        self.unidentified[connection] = time.monotonic() + seconds
        if len(self.unidentified) > self._most_unidentified:
            next(iter(self.unidentified)).cut_off()

    def count_buffered(self, connection: "Connection", size: int) -> None:
        if size <= _LIGHT:
            self._buffered -= self._heavy.pop(connection, 0)
            return
        self._buffered += size - self._heavy.get(connection, 0)
        self._heavy[connection] = size
        while self._buffered > MOST_BUFFERED:
            next(iter(self._heavy)).cut_off()

    def _sweep(self) -> None:
        self._sweeper, now = self._loop.call_later(SWEEP_SECONDS, self._sweep), time.monotonic()
        for connection in [each for each, until in self.unidentified.items() if until < now]:
            connection.cut_off()


class Connection(web.RequestHandler):
    def __init__(self, server: Server) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(
            server,
            loop=loop,
            access_log=None,  # type: ignore[arg-type]  # aiohttp documents None
            auto_decompress=False,
            read_bufsize=2**16,
        )
        self._server = server
        self._wire: asyncio.Transport | None = None  # aiohttp forgets one that is slow to close
        self._received = 0  # bytes of calls that are not answered yet
        self._admitted = 0  # of those, the ones that a principal answers for
        self._discarded: StreamReader | None = None
        self._release: Callable[[], None] | None = None

    def admit(self, body_size: int, release: Callable[[], None]) -> None:
        """The call is a principal's now. `release` runs once its answer is out or given up."""
        self._admitted, self._release = body_size, release
        self._server.unidentified.pop(self, None)
        self._count_buffered()

    def cut_off(self) -> None:
        if self._wire:
            self._wire.abort()
        self._forget()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._wire = cast(asyncio.Transport, transport)
        self._server.allow(self, FIRST_CALL_SECONDS)

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self._forget()
        self._end_call()

    def data_received(self, data: bytes) -> None:
        is_kept = self._discarded is None or self._discarded.is_eof()
        super().data_received(data)
        if is_kept:
            self._discarded = None
            self._received += len(data)
            if self._received > _LIGHT:
                self._count_buffered()

    async def finish_response(
        self, request: web.BaseRequest, resp: web.StreamResponse, start_time: float | None
    ) -> tuple[web.StreamResponse, bool]:
        if self._wire:
            self._server.allow(self, NEXT_CALL_SECONDS)
        try:
            finished = await super().finish_response(request, resp, start_time)
        finally:
            self._end_call()
        # Not simply zero: the client may have sent its next calls already.
        self._received = max(0, self._received - _size(request))
        self._discarded = None if request.content.is_eof() else request.content
        self._count_buffered()
        if isinstance(resp, web.Response):
            resp.body = None  # aiohttp keeps the last answer for as long as the connection idles
        return finished

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if not isinstance(exc, HttpProcessingError):
            return super().handle_error(request, status, exc, message)
        # aiohttp would log and echo the line at fault, which may be the one with the key.
        detail = "This is not valid HTTP/1.1, or it is over 128 headers or 8,190 bytes in a line."
        response = problems.response_for(Refusal("malformed", detail))
        response.force_close()
        return response

    def log_exception(self, *args: Any, **kw: Any) -> None:
        if not isinstance(kw.get("exc_info"), HttpProcessingError | web.RequestPayloadError):
            super().log_exception(*args, **kw)

    def _count_buffered(self) -> None:
        if self._wire:
            unsent = self._wire.get_write_buffer_size()
            self._server.count_buffered(self, self._received - self._admitted + unsent)

    def _end_call(self) -> None:
        if self._release:
            self._release()
        self._admitted, self._release = 0, None

    def _forget(self) -> None:
        self._wire = None
        self._server.unidentified.pop(self, None)
        self._server.count_buffered(self, 0)


def _size(request: web.BaseRequest) -> int:
    """On the wire, near enough."""
    headers = sum(map(len, map(b": \r\n".join, request.raw_headers)))
    return len(request.raw_path) + 32 + headers + request.content.total_bytes

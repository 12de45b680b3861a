"""One connection, read a piece at a time.

asyncio's own streams copy every byte twice, and tell nobody that the peer has gone until a read.
"""

import asyncio
import ssl
from collections import deque
from collections.abc import Callable
from typing import cast

MOST_BUFFERED = 2**18


class Stream(asyncio.Protocol):
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[None] = self._loop.create_future()  # no more will arrive
        self.on_lost: Callable[[], None] | None = None
        self.is_full = False
        self._pieces: deque[bytes] = deque()
        self._buffered = 0
        self._is_paused = self._is_lost = self._is_broken = False
        self._readable: asyncio.Future[None] | None = None
        self._writable: asyncio.Future[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(MOST_BUFFERED)
        self.tls: ssl.SSLObject | None = transport.get_extra_info("ssl_object")

    def data_received(self, data: bytes) -> None:
        self._pieces.append(data)
        self._buffered += len(data)
        if self._buffered > MOST_BUFFERED and not self._is_paused and not self._readable:
            self._is_paused = True
            self._transport.pause_reading()
        self._wake_reader()

    def eof_received(self) -> bool:
        _wake(self.ended)
        self._wake_reader()
        return self.tls is None  # a plain peer may still be listening

    def connection_lost(self, error: Exception | None) -> None:
        self._is_lost, self._is_broken = True, self._is_broken or error is not None
        self.eof_received()
        self.resume_writing()
        if self.on_lost:
            self.on_lost()

    def pause_writing(self) -> None:
        self.is_full = True

    def resume_writing(self) -> None:
        self.is_full = False
        _wake(self._writable)

    def _wake_reader(self) -> None:
        _wake(self._readable)
        self._readable = None

    @property
    def is_idle(self) -> bool:
        return not (self._pieces or self.ended.done())

    async def peek(self) -> bytes:
        """The next piece, or nothing at a clean end. Raises ConnectionError at any other."""
        while self.is_idle:
            self._readable = self._loop.create_future()
            await self._readable
        if not self._pieces and self._is_broken:
            raise ConnectionResetError
        return self._pieces[0] if self._pieces else b""

    async def read(self) -> bytes:
        if not (self._pieces or await self.peek()):
            return b""
        piece = self._pieces.popleft()
        self._buffered -= len(piece)
        if self._is_paused and not self._pieces and not self._is_lost:
            self._is_paused = False
            self._transport.resume_reading()
        return piece

    def put_back(self, piece: bytes) -> None:
        if piece:
            self._pieces.appendleft(piece)
            self._buffered += len(piece)

    async def send(self, data: bytes) -> None:
        if self._transport.is_closing():
            raise ConnectionResetError
        self._transport.write(data)
        while self.is_full:
            self._writable = self._loop.create_future()
            await self._writable

    def finish_sending(self) -> None:
        if self._transport.can_write_eof() and not self._transport.is_closing():
            self._transport.write_eof()
        else:
            self.close()

    def close(self) -> None:
        """What was sent still goes out."""
        self._transport.close()

    def abort(self) -> None:
        self._is_broken = True
        self._pieces.clear()
        if not self._is_lost:
            self._transport.abort()


def _wake(waiter: asyncio.Future[None] | None) -> None:
    if waiter and not waiter.done():
        waiter.set_result(None)

"""The driver: a bare keep-alive HTTP client, so that it takes little CPU from the server."""

import asyncio
import json
import re
import time

_LENGTH = re.compile(rb"content-length: *(\d+)", re.I)


class Connection(asyncio.Protocol):
    @classmethod
    async def to(cls, port):
        return (await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port))[1]

    def connection_made(self, transport):
        self._transport, self._buffer, self._answer = transport, bytearray(), None
        self.answered_at = 0.0

    def connection_lost(self, error):
        if self._answer and not self._answer.done():
            self._answer.set_exception(ConnectionError("the server hung up"))

    def data_received(self, data):
        self._buffer += data
        end = self._buffer.find(b"\r\n\r\n") + 4
        if end >= 4 and len(self._buffer) >= end + int(_LENGTH.search(self._buffer, 0, end)[1]):
            self.answered_at = time.perf_counter()
            status, body, self._buffer = int(self._buffer[9:12]), self._buffer[end:], bytearray()
            if not self._answer.done():
                self._answer.set_result((status, body))

    async def call(self, method, path, *more):
        status, answer = await self.exchange(method, path, *more)
        if status >= 300:
            raise RuntimeError(f"{method} {path}: {status} {answer[:200]}")
        return json.loads(answer)

    async def exchange(self, method, path, key=None, body=None, headers=""):
        data = body if isinstance(body, bytes) else json.dumps(body).encode() if body else b""
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
            f"{headers}Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
        )
        self._answer = asyncio.get_running_loop().create_future()
        self._transport.write(head.encode() + data)
        return await self._answer

    def close(self):
        self._transport.close()


def quantile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]

"""A connection, and one HTTP/1.1 exchange on it.

A hook starts once for every tool call, and importing http.client takes longer than all its work.
"""

import re
from _socket import (  # `socket` is ten times as slow to import
    AF_UNIX,
    IPPROTO_TCP,
    SOCK_STREAM,
    TCP_NODELAY,
    getaddrinfo,
    socket,
)
from contextlib import suppress
from io import BufferedReader, RawIOBase

from sayso.light_typing import Any, NamedTuple

LONGEST_LINE = 65_536
MOST_HEADERS = 200
BLOCK = 1 << 20
_PLAIN = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"


class Response(NamedTuple):
    status: int
    headers: dict[str, str]  # by lower-case name
    content: bytes


def quote(text: str, safe: bytes = b"") -> str:
    """Percent-encodes a part of a URL."""
    data = text.encode(errors="replace")
    return "".join(chr(byte) if byte in _PLAIN + safe else f"%{byte:02X}" for byte in data)


def connect_unix(path: str, timeout: float) -> socket:
    return _connect(AF_UNIX, path, timeout)


def connect_tcp(host: str, port: int, timeout: float) -> socket:
    # The host as text would load the slow idna codec.
    *first, last = getaddrinfo(host.encode(), port, 0, SOCK_STREAM)
    for family, *_, address in first:
        with suppress(OSError):
            return _connect(family, address, timeout)
    return _connect(last[0], last[-1], timeout)


def _connect(family: int, address: Any, timeout: float) -> socket:
    connection = socket(family)
    try:
        connection.settimeout(timeout)
        connection.connect(address)
        if family != AF_UNIX:
            connection.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
    except BaseException:
        connection.close()
        raise
    return connection


class _Incoming(RawIOBase):
    def __init__(self, connection: socket) -> None:
        self._connection = connection

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._connection.recv_into(buffer)


def exchange(
    connection: socket, method: str, target: str, headers: dict[str, str], data: bytes
) -> Response:
    """Raises OSError for anything but a whole answer."""
    headers = {**headers, "Connection": "close", "Accept-Encoding": "identity"}
    if method != "GET":
        headers["Content-Length"] = str(len(data))
    lines = [f"{method} {target} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
    # A refusal of an oversized body can arrive before all of it is sent.
    with suppress(BrokenPipeError, ConnectionResetError):
        connection.sendall("\r\n".join(lines).encode("ascii") + data)
    stream: BufferedReader = BufferedReader(_Incoming(connection))
    with stream:
        status, answered = _head(stream)
        while status < 200:
            status, answered = _head(stream)
        return Response(status, answered, _content(stream, answered))


def _head(stream: BufferedReader) -> tuple[int, dict[str, str]]:
    status = int(_expect(r"HTTP/1\.[01] ([0-9]{3})(?: .*)?", _line(stream)))
    headers: dict[str, str] = {}
    for _ in range(MOST_HEADERS):
        if not (line := _line(stream)):
            return status, headers
        name, _colon, value = line.partition(":")
        headers[name.lower()] = value.strip()
    raise OSError("the answer has too many headers")


def _content(stream: BufferedReader, headers: dict[str, str]) -> bytes:
    if headers.get("transfer-encoding", "").lower() == "chunked":
        chunks = []
        while size := int(_expect(r"([0-9a-fA-F]{1,12}) *(?:;.*)?", _line(stream)), 16):
            chunks.append(_exactly(stream, size))
            _line(stream)
        return b"".join(chunks)
    if "content-length" in headers:
        return _exactly(stream, int(_expect(r"([0-9]{1,12})", headers["content-length"])))
    return stream.read()


def _exactly(stream: BufferedReader, size: int) -> bytes:
    content = bytearray()
    while len(content) < size:
        if not (block := stream.read(min(size - len(content), BLOCK))):
            raise OSError("the answer was cut short")
        content += block
    return bytes(content)


def _line(stream: BufferedReader) -> str:
    line = stream.readline(LONGEST_LINE)
    if not line.endswith(b"\n"):
        raise OSError("the connection ended without a whole answer")
    return line.decode("latin-1").rstrip("\r\n")


def _expect(pattern: str, text: str) -> str:
    if not (found := re.fullmatch(pattern, text)):
        raise OSError("the answer is not HTTP")
    return found[1]

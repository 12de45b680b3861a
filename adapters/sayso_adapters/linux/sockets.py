"""What asyncio lacks for a bare socket: waiting on it, and messages that carry other sockets."""

import asyncio
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_LONGEST_MESSAGE = 2**17
_MOST_SOCKETS = 250


async def readable(waiting: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(number := waiting.fileno(), ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(number)


def for_messages() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


@contextmanager
def short_name(path: Path) -> Iterator[str]:
    """A socket's own path may be longer than the 107 bytes that its address can hold."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def send(to: socket.socket, message: bytes, sockets: Sequence[socket.socket] = ()) -> None:
    socket.send_fds(to, [message], [each.fileno() for each in sockets])


async def receive(source: socket.socket) -> tuple[bytes, list[socket.socket]]:
    """Raises ConnectionError once the peer has gone."""
    await readable(source)
    message, numbers, *_ = socket.recv_fds(source, _LONGEST_MESSAGE, _MOST_SOCKETS)
    if not message:
        raise ConnectionResetError
    for number in numbers:
        os.set_inheritable(number, False)
    return message, [socket.socket(fileno=number) for number in numbers]

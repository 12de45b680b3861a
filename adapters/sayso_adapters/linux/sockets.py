"""What asyncio lacks for a bare socket: waiting on it, and messages that carry other sockets."""

import asyncio
import errno
import os
import socket
from collections.abc import Sequence

from sayso_adapters.linux.identity import ABSTRACT, peer_uid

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


def connected(address: str, owner: int | None) -> socket.socket:
    """Anyone can take an abstract name, so whoever answers there must be `owner` or root."""
    link = for_messages()
    try:
        link.setblocking(False)
        link.connect(address)
        if address.startswith(ABSTRACT) and peer_uid(link) not in (0, owner):
            raise PermissionError(errno.EPERM, "another user's process answers there")
    except OSError:
        link.close()
        raise
    return link


def send(to: socket.socket, message: bytes, sockets: Sequence[socket.socket] = ()) -> None:
    socket.send_fds(to, [message], [each.fileno() for each in sockets])


async def receive(source: socket.socket) -> tuple[bytes, list[socket.socket]]:
    """Raises ConnectionError once the peer has gone."""
    await readable(source)
    return receive_now(source)


def receive_now(source: socket.socket) -> tuple[bytes, list[socket.socket]]:
    message, numbers, *_ = socket.recv_fds(source, _LONGEST_MESSAGE, _MOST_SOCKETS)
    if not message:
        raise ConnectionResetError
    for number in numbers:
        os.set_inheritable(number, False)
    return message, [socket.socket(fileno=number) for number in numbers]

"""Joins ports on the host's loopback to ports on the sandbox's."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.sandbox.running import Serve

# Where `inside_ports.py` offers its connections. Programs rarely listen on this address.
PUBLISHER = ("127.83.0.1", 8346)
_MOST_CONNECTIONS = 256  # for each port, so that the launcher never runs out of descriptors

_Handle = Callable[[socket.socket], Awaitable[None]]


def servers(
    stack: ExitStack, connect: Sequence[int], publish: Sequence[int]
) -> dict[tuple[str, int], Serve]:
    """What to serve inside. The published ports are taken now, and freed with `stack`."""
    if both := set(connect) & set(publish):
        raise SandboxError(f"Port {min(both)} is given to --connect and to --publish. Choose one.")
    found: dict[tuple[str, int], Serve] = {
        ("127.0.0.1", port): partial(_accept, partial(_to_host, port)) for port in connect
    }
    if publish:
        taken = {port: stack.enter_context(_listen(port)) for port in set(publish)}
        found[PUBLISHER] = partial(_publish, taken)
    return found


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SandboxError(f"--publish {port}: {error.strerror}. Choose a free port.") from None


async def _to_host(port: int, client: socket.socket) -> None:
    for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        with suppress(OSError), socket.socket(family) as server:
            server.setblocking(False)
            await asyncio.get_running_loop().sock_connect(server, (host, port))
            await _join(client, server)
            return


async def _publish(taken: dict[int, socket.socket], offers: socket.socket) -> None:
    loop, turn = asyncio.get_running_loop(), asyncio.Lock()
    offers.setblocking(False)

    async def to_sandbox(port: int, visitor: socket.socket) -> None:
        async with turn:
            offered, _ = await loop.sock_accept(offers)
        with offered:
            await loop.sock_sendall(offered, port.to_bytes(2))
            await _join(visitor, offered)

    await asyncio.gather(*(_accept(partial(to_sandbox, p), each) for p, each in taken.items()))


async def _accept(handle: _Handle, listener: socket.socket) -> None:
    room = asyncio.Semaphore(_MOST_CONNECTIONS)

    async def serve(client: socket.socket) -> None:
        with client, suppress(OSError):
            await handle(client)
        room.release()

    listener.setblocking(False)
    async with asyncio.TaskGroup() as connections:
        while await room.acquire():
            client, _ = await asyncio.get_running_loop().sock_accept(listener)
            connections.create_task(serve(client))


async def _join(one: socket.socket, other: socket.socket) -> None:
    await asyncio.gather(_copy(one, other), _copy(other, one))


async def _copy(source: socket.socket, sink: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := await loop.sock_recv(source, 65536):
            await loop.sock_sendall(sink, data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)

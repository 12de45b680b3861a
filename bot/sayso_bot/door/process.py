"""Runs each door's process, and carries its calls."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from itertools import count

from msgspec import Raw, json

from sayso_adapters.door.attachment import Setup
from sayso_adapters.door.protocol import LONGEST_LINE, Numbered, Order, Reply
from sayso_adapters.linux import sockets
from sayso_adapters.serving.problems import problem_for
from sayso_bot.door.answering import Answering

_SECONDS_TO_END = 2


class Doors:
    """The process that forks them starts with the first sandbox that has a door, and then stays."""

    def __init__(self) -> None:
        self._forker: tuple[asyncio.subprocess.Process, socket.socket] | None = None
        self._starting = asyncio.Lock()
        self._numbers = count()

    async def prepare(self) -> socket.socket:
        """Returns the socket on which that process takes orders."""
        async with self._starting:
            if self._forker and self._forker[0].returncode is None:
                return self._forker[1]
            await self.close()
            orders, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", "sayso_adapters.door"),
                    stdin=theirs.fileno(),
                    start_new_session=True,  # a Ctrl-C is for the service, which then ends this
                )
            orders.setblocking(False)
            self._forker = process, orders
            return orders

    async def close(self) -> None:
        if self._forker:
            (process, orders), self._forker = self._forker, None
            orders.close()
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with any door that is left
            await process.wait()

    async def run(
        self,
        setup: Setup,
        listeners: Sequence[socket.socket],
        answering: Answering,
        stop: asyncio.Event,
    ) -> None:
        """Returns when the door has ended, which `stop` asks it to do."""
        orders, number = await self.prepare(), next(self._numbers)

        def send_signal(which: int) -> None:
            with suppress(OSError):  # a door also ends when its socket to the gate closes
                sockets.send(orders, json.encode(Order(number, which)))

        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_connection(sock=ours, limit=LONGEST_LINE)
            with closing(writer), ExitStack() as stack:
                sockets.send(orders, json.encode(Order(number)), [theirs, *listeners])
                stack.callback(send_signal, signal.SIGKILL)
                theirs.close()
                writer.write(json.encode(setup) + b"\n")
                carrying = asyncio.create_task(_carry(reader, writer, answering))
                stopping = asyncio.create_task(stop.wait())
                stack.callback(carrying.cancel)
                stack.callback(stopping.cancel)
                await asyncio.wait((carrying, stopping), return_when=asyncio.FIRST_COMPLETED)
                send_signal(signal.SIGTERM)
                await asyncio.wait((carrying,), timeout=_SECONDS_TO_END)


async def _carry(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, answering: Answering
) -> None:
    async def answer(asked: Numbered) -> None:
        try:
            reply = Reply(asked.number, Raw(json.encode(await answering.answer(asked.call))))
        except Exception as error:
            problem = problem_for(error)
            reply = Reply(
                asked.number, Raw(b"null"), (problem.status, problem.code, problem.detail)
            )
        if not writer.is_closing():
            writer.write(json.encode(reply) + b"\n")

    tasks: set[asyncio.Task[None]] = set()
    try:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                asked = json.decode(await reader.readuntil(), type=Numbered)
                tasks.add(task := asyncio.create_task(answer(asked)))
                task.add_done_callback(tasks.discard)
    finally:
        for task in tasks:
            task.cancel()

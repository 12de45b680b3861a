"""Runs each door's process, and carries its calls."""

import asyncio
import socket
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from msgspec import Raw, json

from sayso_adapters.door.attachment import Setup
from sayso_adapters.door.protocol import LONGEST_LINE, Numbered, Reply
from sayso_adapters.linux import sockets
from sayso_adapters.serving.problems import problem_for
from sayso_bot.door.answering import Answering

_SECONDS_TO_END = 2


class _Process(NamedTuple):
    process: asyncio.subprocess.Process
    link: socket.socket

    @classmethod
    async def start(cls) -> "_Process":
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "sayso_adapters.door"),
                stdin=theirs.fileno(),
                start_new_session=True,  # a Ctrl-C is for the service, which then ends this one
            )
        return cls(process, ours)

    async def end(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()
        self.link.close()
        await self.process.wait()


class Doors:
    """A door takes longer to load than a sandbox to start, so one process is loaded beforehand.

    Each serves one sandbox only. A gate that has had no door keeps no such process.
    """

    def __init__(self) -> None:
        self._spare: _Process | None = None
        self._changing = asyncio.Lock()

    async def prepare(self) -> None:
        async with self._changing:
            await self._require_spare()

    async def _require_spare(self) -> _Process:
        if self._spare and self._spare.process.returncode is not None:
            await self.close()
        self._spare = self._spare or await _Process.start()
        return self._spare

    async def close(self) -> None:
        spare, self._spare = self._spare, None
        if spare:
            await spare.end()

    async def run(
        self,
        setup: Setup,
        listeners: Sequence[socket.socket],
        answering: Answering,
        stop: asyncio.Event,
    ) -> None:
        """Returns when the process has ended, which `stop` asks it to do."""
        async with self._changing:
            door, self._spare = await self._require_spare(), None
        try:
            sockets.send(door.link, b".", listeners)
            reader, writer = await asyncio.open_connection(sock=door.link.dup(), limit=LONGEST_LINE)
            with closing(writer):
                writer.write(json.encode(setup) + b"\n")
                await self._attend(
                    door, asyncio.create_task(_carry(reader, writer, answering)), stop
                )
        finally:
            await door.end()

    async def _attend(
        self, door: _Process, carrying: asyncio.Task[None], stop: asyncio.Event
    ) -> None:
        stopping = asyncio.create_task(stop.wait())
        try:
            await self.prepare()
            await asyncio.wait((carrying, stopping), return_when=asyncio.FIRST_COMPLETED)
            with suppress(ProcessLookupError):
                door.process.terminate()
            await asyncio.wait((carrying,), timeout=_SECONDS_TO_END)
        finally:
            carrying.cancel()
            stopping.cancel()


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

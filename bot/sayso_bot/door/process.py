"""Runs one door's process, and carries its calls."""

import asyncio
import socket
import sys
from collections.abc import Sequence
from contextlib import closing, suppress

from msgspec import Raw, json

from sayso_adapters.door.protocol import LONGEST_LINE, Numbered, Reply, Setup
from sayso_adapters.serving.problems import problem_for
from sayso_bot.door.answering import Answering

_SECONDS_TO_END = 2


async def run_door(
    setup: Setup, listeners: Sequence[socket.socket], answering: Answering, stop: asyncio.Event
) -> None:
    """Returns when the process has ended, which `stop` asks it to do."""
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=ours, limit=LONGEST_LINE)
    numbers = [each.fileno() for each in listeners]
    with theirs, closing(writer):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "sayso_adapters.door", *map(str, numbers)),
            stdin=theirs.fileno(),
            pass_fds=numbers,
            start_new_session=True,  # a Ctrl-C is for the service, which then ends this one
        )
        theirs.close()
        writer.write(json.encode(setup) + b"\n")
        carrying = asyncio.create_task(_carry(reader, writer, answering))
        stopping = asyncio.create_task(stop.wait())
        try:
            await asyncio.wait((carrying, stopping), return_when=asyncio.FIRST_COMPLETED)
            with suppress(ProcessLookupError):
                process.terminate()
            await asyncio.wait((carrying,), timeout=_SECONDS_TO_END)
        finally:
            carrying.cancel()
            stopping.cancel()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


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

"""The door's calls to the gate."""

import asyncio
from contextlib import suppress
from itertools import count
from typing import Any

from msgspec import json

from sayso_adapters.door.errors import TurnedAway, gate_is_down
from sayso_adapters.door.protocol import Call, Numbered, Refused, Reply


class GateClient:
    """Until it listens, and after that, every call is told that the gate is down."""

    def __init__(self) -> None:
        self.unaudited = 0  # refusals that the gate could not be told of
        self._writer: asyncio.StreamWriter | None = None
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[Reply]] = {}

    async def listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Returns when the gate has gone."""
        self._writer = writer
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                while True:
                    reply = json.decode(await reader.readuntil(), type=Reply)
                    if (waiter := self._waiting.pop(reply.number, None)) and not waiter.done():
                        waiter.set_result(reply)
        finally:
            self._writer = None
            for waiter in self._waiting.values():
                if not waiter.done():
                    waiter.set_exception(gate_is_down())

    async def call(self, call: Call, result: Any = None, *, patience: float = 30) -> Any:
        """`result` is the type of what is returned."""
        if self._writer is None or self._writer.is_closing():
            raise gate_is_down()
        number = next(self._numbers)
        waiter = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            self._writer.write(json.encode(Numbered(number, call)) + b"\n")
            reply = await asyncio.wait_for(waiter, patience)
        except TimeoutError:
            raise gate_is_down() from None
        finally:
            self._waiting.pop(number, None)
        if reply.refusal:
            raise TurnedAway(*reply.refusal, is_audited=True)
        return json.decode(reply.result, type=result)

    async def audit(self, refusal: TurnedAway, place: str | None) -> None:
        try:
            if not refusal.is_audited:
                await self.call(Refused(refusal.code, place), patience=2)
        except TurnedAway:
            self.unaudited += 1

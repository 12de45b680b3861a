"""Has the gate erase the secrets that are due, in steps that hold up no other work."""

import asyncio
import time
from contextlib import suppress

from sayso_adapters.store.engine import DamagedRow
from sayso_adapters.store.state import SqlState
from sayso_adapters.store.store import SqlStore
from sayso_gate.core import Gate
from sayso_gate.erasing import Copies, store_erased, without_secrets
from sayso_gate.records import Request
from sayso_gate.state import ALL

_BYTES_IN_A_COMMIT = 128 * 2**10
_SECONDS_IN_A_TURN = 2  # then the smallest requests, which come first, are served again

# A huge request can take many seconds, so small ones have a job of their own.
SMALL, LARGE, ANY_SIZE = range(_BYTES_IN_A_COMMIT), range(_BYTES_IN_A_COMMIT, ALL), range(ALL)


class ErasingJob:
    def __init__(self, gate: Gate, store: SqlStore, sizes: range) -> None:
        self._gate, self._store, self._sizes = gate, store, sizes
        self._state = SqlState(store.engine.scans)
        self._due: list[tuple[str, int]] = []  # ids and sizes
        self._working = asyncio.Lock()

    async def take_turn(self) -> None:
        """Erases what was due a turn ago, so that whoever waited on a request has read it whole."""
        async with self._working:
            await self._erase()
            await self._look()

    async def erase_now(self) -> bool:
        """One turn's work, with no wait. Returns whether some is left."""
        async with self._working:
            await self._look()
            return await self._erase()

    async def _look(self) -> None:
        self._due = await self._state.secrets_due(self._store.now(), self._sizes)

    async def _erase(self) -> bool:
        due, deadline = self._due[::-1], time.monotonic() + _SECONDS_IN_A_TURN
        while due and time.monotonic() < deadline:
            batch, room = [], _BYTES_IN_A_COMMIT
            while due and room > 0:
                request_id, size = due.pop()
                with suppress(DamagedRow):
                    if request := await self._state.get(Request, request_id):
                        aliases = await self._state.aliases_with_secrets(request_id)
                        batch.append(Copies(request, aliases))
                        room -= size
            if batch:
                await self._erase_batch(batch)
        await self._store.engine.clear_log()
        return bool(due)

    async def _erase_batch(self, batch: list[Copies]) -> None:
        pairs = await asyncio.to_thread(lambda: [(each, without_secrets(each)) for each in batch])
        await self._gate.run(store_erased, pairs)
        if any(read.aliases or erased.request.secrets_erased for read, erased in pairs):
            self._store.engine.note_erasure()


async def erase_all_due(gate: Gate, store: SqlStore) -> None:
    job = ErasingJob(gate, store, ANY_SIZE)
    while await job.erase_now():
        pass

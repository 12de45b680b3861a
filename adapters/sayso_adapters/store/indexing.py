"""Brings the search index up to date with the requests, apart from the commits that change them."""

import asyncio
import time
from collections.abc import Callable, Sequence

from sayso_adapters.store.compression import as_text
from sayso_adapters.store.engine import DamagedRow, Engine, Reader
from sayso_adapters.store.full_text import Entry, terms_for
from sayso_adapters.store.ids import LAST_ID, time_in
from sayso_adapters.store.labels import labels_of
from sayso_adapters.store.tables import TABLES, is_padded
from sayso_gate.erasing import SMALL
from sayso_gate.records import Request
from sayso_gate.words import words_of

IN_A_TURN = 25  # requests, when the gate is busy
IN_A_BATCH = 250
_BYTES_IN_A_BATCH = 2**19
_SECONDS_IN_A_TURN = 2
_REST_FOR_EACH_ENTRY = 0.05  # seconds between purges, since each rewrites the whole index


class Indexer:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._full_text = engine, engine.full_text
        self._working = asyncio.Lock()
        self._next_purge = 0.0

    async def take_turn(self, is_busy: Callable[[], bool]) -> None:
        """Oldest first, which is where text gets erased. A busy gate spares only a small batch."""
        end = time.monotonic() + _SECONDS_IN_A_TURN

        def has_time() -> bool:
            return time.monotonic() < end and not is_busy()

        while await self._batch(LAST_ID, "ASC", IN_A_BATCH if has_time() else IN_A_TURN):
            if not has_time():
                break
        await self._purge(has_time)

    async def catch_up(self, before: str, seconds: float) -> str | None:
        """Newest first. Returns the id of the latest request that there was no time for."""
        if not (newest := await self._newest_queued(before)):
            return None
        try:
            async with asyncio.timeout(seconds):
                # What is asked from now on was not acknowledged before the search began.
                # The shield lets a large request be finished, which takes longer than any wait.
                while await asyncio.shield(self._batch(f"{newest}0", "DESC", IN_A_BATCH)):
                    pass
        except TimeoutError:
            return await self._newest_queued(f"{newest}0")
        return None

    async def finish(self) -> None:
        async with self._working:
            pass

    async def _newest_queued(self, before: str) -> str | None:
        sql = "SELECT MAX(request_id) FROM search_queue WHERE request_id < ?"
        newest: str | None = (await self._engine.lookups.fetch(sql, before))[0][0]
        return newest

    async def _batch(self, before: str, order: str, most: int) -> bool:
        """Returns whether there may be more."""
        async with self._working:
            queued = await self._engine.lookups.fetch(
                "SELECT request_id, (SELECT size FROM requests WHERE id = request_id) "
                f"FROM search_queue WHERE request_id < ? ORDER BY request_id {order} LIMIT {most}",
                before,
            )
            if not queued:
                return False
            ids, room = [], _BYTES_IN_A_BATCH
            for request_id, size in queued:
                if room > 0:
                    ids.append(request_id)
                    room -= size or 0
            bodies = await _bodies(self._engine.lookups, ids)
            entries = [await _entry(*each) for each in sorted(bodies.items())]
            async with self._engine.transaction() as writer:
                # One that has changed since it was read stays in the queue.
                now = await _bodies(writer, ids)
                done = {each for each in ids if now.get(each) == bodies.get(each)}
                await self._full_text.put(writer, [e for e in entries if e.request_id in done])
                sql = "DELETE FROM search_queue WHERE request_id = ?"
                await writer.run(sql, [(each,) for each in done])
            return len(queued) == most or len(done) < len(queued)

    async def _purge(self, has_time: Callable[[], bool]) -> None:
        engine = self._engine
        if time.monotonic() < self._next_purge:
            return
        while await self._full_text.holds_erased(engine.lookups):
            async with engine.transaction() as writer:
                is_more = await self._full_text.purge(writer)
            if not is_more:
                engine.note_erasure()
                [(entries,)] = await engine.scans.fetch("SELECT COUNT(*) FROM search_entries")
                self._next_purge = time.monotonic() + entries * _REST_FOR_EACH_ENTRY
            if not (is_more and has_time()):
                return


async def _bodies(reader: Reader, ids: Sequence[str]) -> dict[str, str]:
    sql = f"SELECT id, body FROM requests WHERE id IN ({', '.join('?' * len(ids))})"
    return {row[0]: as_text(row[1]) for row in await reader.fetch(sql, *ids)}


async def _entry(request_id: str, body: str) -> Entry:
    if len(body) > 4 * SMALL:
        return await asyncio.to_thread(_entry_for, request_id, body)
    await asyncio.sleep(0)  # so that no call waits for a whole batch
    return _entry_for(request_id, body)


def _entry_for(request_id: str, body: str) -> Entry:
    try:
        request = TABLES[Request].decode(body)
    except DamagedRow:
        return Entry(request_id, 0, 0, [])
    words = words_of(request, may_hold_secrets=is_padded(body))
    asked_at = request.created_at.timestamp()
    return Entry(
        request_id,
        asked_at,
        drift=int(abs(time_in(request_id) - asked_at)),
        terms=terms_for([*labels_of(request), *words]),
    )

"""Commits changes one after another, and those that are waiting together in one sync."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from sayso_adapters.store import audit_log, leftovers
from sayso_adapters.store.clock import Clock, ForwardClock
from sayso_adapters.store.engine import DamagedRow, Engine, OutOfDate, Row, StoreError, Writer
from sayso_adapters.store.history import SqlHistory
from sayso_adapters.store.indexing import Indexer
from sayso_adapters.store.search import Search
from sayso_adapters.store.sessions import SqlSessions
from sayso_adapters.store.state import SqlState
from sayso_adapters.store.tables import TABLES, Table
from sayso_gate import audit
from sayso_gate.core import Work
from sayso_gate.housekeeping import SETTINGS
from sayso_gate.records import OutboxRow, Record, StoredValue
from sayso_gate.state import Change, Dropped, State

T = TypeVar("T")

MOST_IN_A_BATCH = 200
_BUSY = 0.2  # seconds spent on commits, from one turn of tidying to the next
_PACKINGS_IN_A_TURN = 20


class _Job(NamedTuple):
    work: Work[Any]
    answer: asyncio.Future[Any]


class SqlStore:
    def __init__(self, engine: Engine, clock: Clock | None = None) -> None:
        self.engine = engine
        self.state = SqlState(engine.lookups)
        self.indexer = Indexer(engine)
        self.history = SqlHistory(engine.scans, Search(engine, self.indexer))
        self.sessions = SqlSessions(engine.scans)
        # Each is told what a commit saved and logged, once that is on disk.
        self.listeners: list[Callable[[Change], None]] = []
        self.failure: Exception | None = None  # of the last commit
        self.clock = ForwardClock(clock or engine.now)
        # The hash of this replica's config and keys. It writes only while they are those in force.
        self.settings: str | None = None
        # Takes up a key that another process has rotated, or raises OutOfDate.
        self.follow_keys: Callable[[State], Awaitable[None]] = _no_keys
        self.key_problem: str | None = None  # why it last raised
        self._own_head: int | None = None  # the audit log's last entry after our last commit
        self._last_batch = 0
        self._time_writing = 0.0  # since the last turn of tidying began
        self._damaged: dict[str, int] = {}  # how many outbox rows to look past, by destination
        self._seen: int | None = None  # the last audit entry that is ours, or is in a gap
        self._gaps: list[tuple[int, int]] = []
        self._queue: deque[_Job] = deque()
        self._writing: asyncio.Task[None] | None = None

    def now(self) -> datetime:
        return self.clock.now()

    async def commit(self, work: Work[T]) -> T:
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append(_Job(work, answer))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._drain())
        return await answer

    async def changed_elsewhere(self) -> set[str]:
        """The requests that other processes have changed since the last call.

        Every ending is audited, so a gap in the entries that this process wrote names them.
        """
        self._note_head((await self.state.audit_head()).seq)
        gaps = list(self._gaps)
        changed = {found for gap in gaps for found in await self.history.requests_audited(*gap)}
        del self._gaps[: len(gaps)]
        return changed

    @asynccontextmanager
    async def claiming(self, destination: str, limit: int) -> AsyncIterator[list[OutboxRow]]:
        most = limit + self._damaged.get(destination, 0)
        async with self.engine.claim(destination, self.now().timestamp(), most) as bodies:
            rows = TABLES[OutboxRow].decode_undamaged(bodies)
            self._damaged[destination] = len(bodies) - len(rows)
            if rows:
                await self.require_current()  # a card's buttons are made with a key
            yield rows[:limit]

    async def require_current(self, state: SqlState | None = None) -> None:
        state = state or self.state
        if self.settings and await self._has_settings_in_force(state):
            return
        await self.follow_keys(state)
        if self.settings and not await self._has_settings_in_force(state):
            raise OutOfDate("this replica's config is not the one in force: update it and reload")

    async def _has_settings_in_force(self, state: SqlState) -> bool:
        in_force = await state.get(StoredValue, SETTINGS)
        return in_force is None or self.settings in (None, in_force.value)

    def _note_head(self, seq: int) -> None:
        if self._seen is not None and seq > self._seen:
            self._gaps.append((self._seen, seq))
        self._seen = max(seq, self._seen or 0)

    async def check(self) -> None:
        """Raises StoreError unless the store can be read and, if a commit has failed, written."""
        await self.state.audit_head()
        await self.require_current()
        if self.failure:
            await self.commit(_probe)

    async def finish_upgrade(self) -> None:
        await leftovers.fill_new_columns(self.engine)
        await leftovers.convert_receipts(self.engine, self.now())

    async def tidy(self) -> None:
        """Indexes requests and packs the audit log, but gives way to commits.

        A search indexes whatever this has left.
        """
        was_busy, self._time_writing = self._time_writing > _BUSY, 0.0

        def is_busy() -> bool:
            return was_busy or self._time_writing > _BUSY

        await self.indexer.take_turn(is_busy)
        for _ in range(_PACKINGS_IN_A_TURN):
            if not await audit_log.pack_oldest(self.engine) or is_busy():
                break
            await asyncio.sleep(0)

    async def close(self) -> None:
        if self._writing:
            await self._writing
        await self.indexer.finish()
        await self.engine.aclose()

    async def _drain(self) -> None:
        while self._queue:
            batch = [self._queue.popleft() for _ in range(min(len(self._queue), MOST_IN_A_BATCH))]
            seen, is_alone = self._seen, len(batch) == self._last_batch == 1
            self._last_batch, began = len(batch), time.monotonic()
            try:
                async with self.engine.transaction(is_alone=is_alone) as writer:
                    results, whole = await self._apply(writer, batch)
                self.failure = None
            except Exception as error:
                self.failure, self._seen, self._own_head = error, seen, None
                results, whole = [_Failed(error)] * len(batch), Change()
            self._time_writing += time.monotonic() - began
            for job, result in zip(batch, results, strict=True):
                _answer(job, result)
            for listener in self.listeners:
                listener(whole)

    async def _apply(self, writer: Writer, batch: list[_Job]) -> tuple[list[object], Change]:
        state = SqlState(writer)
        chain = [await state.audit_head()]
        # A rotation is audited, so there was none if the log is as we left it.
        if self.settings or chain[0].seq != self._own_head:
            await self.require_current(state)
        self._note_head(chain[0].seq)
        results: list[object] = []
        whole = Change()
        for job in batch:
            try:
                change, result = await job.work(state, self.now())
                statements = _statements(change)
                chain += audit.extend(chain[-1], change.events)
            except Exception as error:
                if isinstance(error, StoreError) and not isinstance(error, DamagedRow):
                    raise
                # It wrote nothing yet, so the rest of the batch can go on.
                results.append(_Failed(error))
                continue
            for sql, rows in statements:
                await writer.run(sql, rows)
            results.append(result)
            whole.writes += change.writes
            whole.events += change.events
        await writer.run("INSERT INTO audit (seq, text, hash) VALUES (?, ?, ?)", chain[1:])
        self._seen = self._own_head = chain[-1].seq
        return results, whole


async def _no_keys(state: State) -> None:
    pass


async def _probe(state: State, now: datetime) -> tuple[Change, None]:
    return Change(writes=[StoredValue("probe", now.isoformat())]), None


class _Failed(NamedTuple):
    error: Exception


def _answer(job: _Job, result: object) -> None:
    if job.answer.cancelled():
        return
    if isinstance(result, _Failed):
        job.answer.set_exception(result.error)
    else:
        job.answer.set_result(result)


def _statements(change: Change) -> list[tuple[str, list[Row]]]:
    """Only the last write of each record is made, and like ones are one statement."""
    last: dict[tuple[object, ...], tuple[Table[Any], Record | Dropped]] = {}
    for write in change.writes:
        record = write.record if isinstance(write, Dropped) else write
        table = TABLES[type(record)]
        last[table, *table.key_of(record)] = table, write
    statements: dict[str, list[Row]] = {}
    for table, write in last.values():
        if isinstance(write, Dropped):
            statements.setdefault(table.delete, []).append(table.key_of(write.record))
        else:
            statements.setdefault(table.upsert, []).append(table.encode(write))
    return list(statements.items())

"""SQLite, in WAL mode with every commit synced.

A statement that an index answers takes microseconds, far less than a hop to aiosqlite's thread.
So those run in place, and only what can take long goes there: scans, and commits
that are slow or that others could overlap.
"""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import aiosqlite

from sayso_adapters.store.engine import DUE, MIGRATIONS, Row, StoreError, migrations_after
from sayso_adapters.store.fts5 import Fts5

LOCK_WAIT = 5.0
_OPEN_WAIT = 600.0  # another process may be copying and converting a large store
QUICK_SYNC = 0.002
_LOCK_POLL = 0.002
_CLEAR_LOG = "PRAGMA wal_checkpoint(TRUNCATE)"
_CLEARING_TRIES = 5
_RESTORE = "stop the service, and run `saysod restore` with a backup"
_FIXES = {
    sqlite3.SQLITE_FULL: "make room on its disk",
    sqlite3.SQLITE_IOERR: "check its disk, and that there is room on it",
    sqlite3.SQLITE_CORRUPT: _RESTORE,
    sqlite3.SQLITE_NOTADB: _RESTORE,
}


@dataclass(frozen=True, slots=True)
class _InPlace:
    connection: sqlite3.Connection

    async def fetch(self, sql: str, *args: object) -> Sequence[Row]:
        try:
            return self.connection.execute(sql, args).fetchall()
        except sqlite3.Error as error:
            raise _failure("the store cannot be read", error) from error

    async def run(self, sql: str, rows: Sequence[Row]) -> None:
        self.connection.executemany(sql, rows)


@dataclass(frozen=True, slots=True)
class _InThread:
    connection: aiosqlite.Connection

    async def fetch(self, sql: str, *args: object) -> Sequence[Row]:
        with _explained("the store cannot be read"):
            return list(await self.connection.execute_fetchall(sql, args))


@dataclass(slots=True)
class Sqlite:
    lookups: _InPlace
    scans: _InThread
    _writer: _InPlace
    _committer: aiosqlite.Connection  # the writer's connection, as seen from a thread
    _path: Path
    _inode: int | None
    _last_sync: float = QUICK_SYNC  # seconds
    is_shared: bool = False
    full_text: Fts5 = field(default_factory=Fts5)
    _using_writer: asyncio.Lock = field(default_factory=asyncio.Lock)
    _log_holds_erased: bool = True  # the last process may have died before it cleared the log

    @classmethod
    async def open(cls, path: Path, migrations: Path = MIGRATIONS) -> Self:
        with _explained(f"{path} cannot be opened"):
            path.touch(mode=0o600)
            _migrate(path, migrations)
            # The writer waits for its lock in `_begin`, where that does not stall the loop.
            writer, lookups, scans = _connect(path, lock_wait=0), _connect(path), _connect(path)
        return cls(
            _InPlace(lookups),
            _InThread(await _threaded(scans)),
            _InPlace(writer),
            await _threaded(writer),
            path,
            inode_of(path),
        )

    @staticmethod
    @asynccontextmanager
    async def peek(path: Path) -> AsyncIterator[_InPlace | None]:
        """Creates and migrates nothing. None if there is no store."""
        with ExitStack() as stack:
            reader = None
            with _explained(f"{path} cannot be opened"):
                if inode_of(path):
                    connection = stack.enter_context(closing(_connect(path)))
                    if connection.execute("PRAGMA table_info(audit)").fetchall():
                        reader = _InPlace(connection)
            yield reader

    @asynccontextmanager
    async def transaction(self, *, is_alone: bool = False) -> AsyncIterator[_InPlace]:
        with _explained("the store cannot be written"):
            # SQLite would go on writing to a file that no restart could find.
            if inode_of(self._path) != self._inode:
                raise StoreError(f"{self._path} was deleted, emptied or replaced; {_RESTORE}")
            async with self._using_writer:
                await self._begin()
                try:
                    yield self._writer
                    await self._commit(is_alone)
                except BaseException:
                    await self._committer.rollback()
                    raise

    def note_erasure(self) -> None:
        self._log_holds_erased = True

    async def clear_log(self) -> None:
        for _ in range(_CLEARING_TRIES):
            if not self._log_holds_erased:
                return
            async with self._using_writer:
                with _explained("the store's log cannot be cleared"):
                    [(is_busy, _, _)] = await self._committer.execute_fetchall(_CLEAR_LOG)
                self._log_holds_erased = bool(is_busy)
            await asyncio.sleep(_LOCK_POLL * is_busy)

    async def _commit(self, is_alone: bool) -> None:
        began = time.perf_counter()
        if is_alone and self._last_sync < QUICK_SYNC:
            self._writer.connection.commit()  # waking a thread and being woken would take as long
        else:
            await self._committer.commit()
        self._last_sync = time.perf_counter() - began

    async def _begin(self) -> None:
        deadline = asyncio.get_running_loop().time() + LOCK_WAIT
        while True:
            try:
                self._writer.connection.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not is_busy or asyncio.get_running_loop().time() > deadline:
                    raise
            await asyncio.sleep(_LOCK_POLL)

    def now(self) -> datetime:
        return datetime.now(UTC)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[_InThread]:
        await self.scans.fetch("BEGIN")
        try:
            yield self.scans
        finally:
            await self.scans.fetch("ROLLBACK")

    async def check_pages(self) -> None:
        [(verdict,), *_] = await self.scans.fetch("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise StoreError(f"{self._path} is damaged; {_RESTORE}")

    # One process serves a SQLite store, so whatever it claims or holds is its own.

    @asynccontextmanager
    async def claim(self, destination: str, now: float, limit: int) -> AsyncIterator[Sequence[Row]]:
        yield await self.scans.fetch(
            DUE.format(columns="body", also="TRUE"), destination, now, limit
        )

    def watch(self, on_change: Callable[[], None]) -> None:
        pass

    async def hold(self, names: set[str]) -> set[str]:
        return names

    async def has_peers(self) -> bool:
        return False

    async def aclose(self) -> None:
        self.lookups.connection.close()
        await self.scans.connection.close()
        await self._committer.close()


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise _failure(failure, error) from error


def _failure(what: str, error: Exception) -> StoreError:
    fix = _FIXES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    return StoreError(f"{what}: {error}" + (f"; {fix}" if fix else ""))


def inode_of(path: Path) -> int | None:
    """None if the file is gone or empty."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino if status.st_size else None


def _connect(path: Path, lock_wait: float = LOCK_WAIT) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_OPEN_WAIT, isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync stops at the disk's cache
        connection.execute("PRAGMA secure_delete = ON")  # or erased params linger in free pages
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("PRAGMA cache_size = -8192")  # KiB: room for the index of pending asks
        connection.execute(f"PRAGMA busy_timeout = {int(lock_wait * 1000)}")
    except sqlite3.Error:  # the file may be no database
        connection.close()
        raise
    return connection


def _threaded(connection: sqlite3.Connection) -> aiosqlite.Connection:
    return aiosqlite.Connection(lambda: connection, iter_chunk_size=64)


def _migrate(path: Path, migrations: Path) -> None:
    """All or nothing, and once, however many processes open the store together."""
    with closing(_connect(path, _OPEN_WAIT)) as connection:
        _switch_to_wal(connection)
        connection.execute("CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)")
        if not migrations_after(_format_of(connection), migrations, "sqlite"):
            return
        connection.execute("BEGIN IMMEDIATE")
        version = _format_of(connection)  # another process may have had the lock first
        scripts = migrations_after(version, migrations, "sqlite")
        if version and scripts:
            _back_up(path, path.with_name(f"{path.name}.format-{version}.backup"))
        for statement in _statements("\n".join(scripts)):
            connection.execute(statement)
        connection.commit()


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        # Another process is switching a new store. The pragma cannot wait for that, but this does.
        connection.executescript("BEGIN IMMEDIATE; COMMIT; PRAGMA journal_mode = WAL")


def _format_of(connection: sqlite3.Connection) -> int:
    [(version,)] = connection.execute("SELECT COALESCE(MAX(version), 0) FROM migrations")
    return int(version)


def _statements(script: str) -> Iterator[str]:
    """For running one by one, since `executescript` would first give up the lock."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


def _back_up(path: Path, backup: Path) -> None:
    """The copy gets its name only once it is whole."""
    draft = backup.with_suffix(".draft")
    draft.unlink(missing_ok=True)  # a crash may have left one
    draft.touch(mode=0o600)
    try:
        # SQLite copies nothing from the connection that holds the write lock.
        with closing(_connect(path)) as source, closing(_connect(draft)) as target:
            source.backup(target)
        draft.replace(backup)
    finally:
        draft.unlink(missing_ok=True)

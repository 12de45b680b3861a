"""PostgreSQL, through which several replicas serve one gate with no other coordinator."""

import asyncio
import itertools
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import asyncpg

from sayso_adapters.store.engine import DUE, MIGRATIONS, Row, StoreError, migrations_after
from sayso_adapters.store.tsvector import Tsvector

if TYPE_CHECKING:
    Connection = (
        asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
    )
    Pool = asyncpg.Pool[asyncpg.Record]

TIMEOUT = 10
LEASE = 60  # seconds: longer than any call to a provider

_CHANNEL = "sayso"
_SETTINGS = {
    "application_name": "sayso",
    # A replica that hangs or vanishes must not keep the others from writing.
    "idle_in_transaction_session_timeout": "30s",
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}
# The audit log is one chain, so writers take turns. The clock is read once the turn has come.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'; "
    "SELECT pg_advisory_xact_lock(hashtext('sayso writer'))"
)
_UNCLAIMED = (
    "(claimed_by IS NULL OR claimed_by = ? OR claimed_until < ? "
    "OR claimed_by NOT IN (SELECT pid FROM pg_stat_activity))"
)


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (
        asyncpg.PostgresError,
        asyncpg.InterfaceError,
        asyncpg.InternalClientError,
        OSError,
    ) as error:
        raise StoreError(f"PostgreSQL: {error or type(error).__name__}") from error


@dataclass(frozen=True, slots=True)
class _Sql:
    on: "Connection | Pool"

    async def fetch(self, sql: str, *args: object) -> Sequence[Row]:
        if any(isinstance(arg, str) and "\0" in arg for arg in args):
            return []  # no text here holds one, and the server would fail the whole transaction
        with _explained():
            return [tuple(row) for row in await self.on.fetch(_numbered(sql), *args)]

    async def run(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            with _explained():
                await self.on.executemany(_numbered(sql), rows)


class Postgres:
    is_shared = True
    full_text = Tsvector()

    def __init__(self, url: str, pool: "Pool") -> None:
        self._url, self._pool = url, pool
        self.lookups = self.scans = _Sql(pool)
        self._on_change: Callable[[], None] = lambda: None
        # It listens, and holds this replica's locks, which the server frees when it is gone.
        self._session: asyncpg.Connection[asyncpg.Record] | None = None
        self._using_session = asyncio.Lock()
        self._held: set[str] = set()
        self._clock = datetime.now(UTC), time.monotonic()

    @classmethod
    async def open(cls, url: str, migrations: Path = MIGRATIONS) -> Self:
        engine = await cls._connect(url)
        try:
            await engine._migrate(migrations)
        except BaseException:
            engine._pool.terminate()
            raise
        return engine

    @classmethod
    @asynccontextmanager
    async def peek(cls, url: str) -> AsyncIterator[_Sql | None]:
        """Creates and migrates nothing. None if there is no store."""
        async with aclosing(await cls._connect(url)) as engine:
            [(is_there,)] = await engine.lookups.fetch("SELECT to_regclass('audit') IS NOT NULL")
            yield engine.lookups if is_there else None

    @classmethod
    async def _connect(cls, url: str) -> Self:
        try:
            with _explained():
                pool = await asyncpg.create_pool(
                    url,
                    min_size=1,
                    max_size=8,
                    timeout=TIMEOUT,
                    command_timeout=6 * TIMEOUT,
                    server_settings=_SETTINGS,
                    reset=_as_it_is,
                )
        except ValueError:  # its text may repeat the password
            raise StoreError("store.url is not a valid postgresql:// URL") from None
        return cls(url, pool)

    def watch(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change

    def now(self) -> datetime:
        """The database's time, carried forward since it was last read."""
        then, read_at = self._clock
        return then + timedelta(seconds=time.monotonic() - read_at)

    async def _read_clock(self, connection: "Connection") -> None:
        self._clock = await connection.fetchval("SELECT clock_timestamp()"), time.monotonic()

    @asynccontextmanager
    async def transaction(self, *, is_alone: bool = False) -> AsyncIterator[_Sql]:
        with _explained():
            async with self._pool.acquire(timeout=TIMEOUT) as connection:
                try:
                    await connection.execute(_BEGIN, timeout=TIMEOUT)
                    await self._read_clock(connection)
                    yield _Sql(connection)
                    await connection.execute(f"NOTIFY {_CHANNEL}; COMMIT")
                except BaseException:
                    with suppress(asyncpg.InterfaceError):
                        connection.terminate()  # which rolls back, whatever state it is in
                    raise

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[_Sql]:
        with _explained():
            async with (
                self._pool.acquire(timeout=TIMEOUT) as connection,
                connection.transaction(isolation="repeatable_read", readonly=True),
            ):
                await connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                yield _Sql(connection)

    @asynccontextmanager
    async def claim(self, destination: str, now: float, limit: int) -> AsyncIterator[Sequence[Row]]:
        async with self._own_session() as session:
            me = session.get_server_pid()
        locked = (
            f"{DUE.format(columns='request_id, place', also=_UNCLAIMED)} FOR UPDATE SKIP LOCKED"
        )
        rows = await self.scans.fetch(
            "WITH mine AS (UPDATE outbox SET claimed_by = ?, claimed_until = ? "
            f"WHERE (request_id, place) IN ({locked}) RETURNING body, urgency, request_id) "
            "SELECT body FROM mine ORDER BY urgency DESC, request_id",
            *(me, now + LEASE, destination, now, me, now, limit),
        )
        try:
            yield rows
        finally:
            if rows:
                await self.scans.fetch(
                    "UPDATE outbox SET claimed_by = NULL WHERE (request_id, place) IN "
                    "(SELECT request_id, place FROM outbox WHERE place = ? AND claimed_by = ? "
                    "FOR UPDATE SKIP LOCKED)",
                    *(destination, me),
                )

    async def hold(self, names: set[str]) -> set[str]:
        async with self._own_session() as session:
            await self._read_clock(session)  # which also shows that the session is alive
            for name in self._held - names:
                await session.execute("SELECT pg_advisory_unlock(hashtext('sayso ' || $1))", name)
                self._held.remove(name)
            for name in names - self._held:
                if await session.fetchval(
                    "SELECT pg_try_advisory_lock(hashtext('sayso ' || $1))", name
                ):
                    self._held.add(name)
            return set(self._held)

    def note_erasure(self) -> None:
        pass

    async def clear_log(self) -> None:
        """The server's log and its old row versions are the server's to clear."""

    async def check_pages(self) -> None:
        """The server checks each page as it reads it."""

    async def has_peers(self) -> bool:
        async with self._own_session() as session:
            others = await session.fetchval(
                "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() "
                "AND application_name = 'sayso replica' AND pid <> pg_backend_pid()"
            )
        return bool(others)

    @asynccontextmanager
    async def _own_session(self) -> AsyncIterator["asyncpg.Connection[asyncpg.Record]"]:
        async with self._using_session:
            try:
                with _explained():
                    if self._session is None or self._session.is_closed():
                        self._held.clear()
                        self._session = await asyncpg.connect(
                            self._url,
                            timeout=TIMEOUT,
                            command_timeout=TIMEOUT,
                            server_settings=_SETTINGS | {"application_name": "sayso replica"},
                        )
                        await self._session.add_listener(_CHANNEL, lambda *_: self._on_change())
                    yield self._session
            except StoreError:
                if self._session:
                    self._session.terminate()
                raise

    async def aclose(self) -> None:
        with suppress(StoreError), _explained():
            async with asyncio.timeout(1):
                if self._session:
                    await self._session.close()
                await self._pool.close()
        self._pool.terminate()

    async def _migrate(self, migrations: Path) -> None:
        async with self.transaction() as sql:
            await sql.on.execute(
                "CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)"
            )
            [(version,)] = await sql.fetch("SELECT COALESCE(MAX(version), 0) FROM migrations")
            scripts = migrations_after(version, migrations, "postgres")
            if version and scripts:
                await _back_up(sql, f"sayso_format_{version}_backup")
            for script in scripts:
                # Text sorts by its bytes, as it does in SQLite.
                typed = script.replace(" INTEGER", " BIGINT").replace(" TEXT", ' TEXT COLLATE "C"')
                await sql.on.execute(typed.replace(" BLOB", " BYTEA"), timeout=3600)


async def _as_it_is(connection: object) -> None:
    """Pooled connections keep no state, so they need no round trip to reset them."""


async def _back_up(sql: _Sql, schema: str) -> None:
    await sql.on.execute(f"CREATE SCHEMA {schema}")
    tables = await sql.fetch("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
    for (table,) in tables:
        await sql.on.execute(f'CREATE TABLE {schema}."{table}" AS TABLE "{table}"', timeout=3600)

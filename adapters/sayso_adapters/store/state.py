"""The reads that rules make."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sayso_adapters.store.engine import Reader
from sayso_adapters.store.tables import TABLES, Table
from sayso_adapters.store.where import actions_other_than
from sayso_gate.audit import GENESIS, Entry
from sayso_gate.records import EVERYONE, Freeze, Request
from sayso_gate.state import ALL, R


@dataclass(frozen=True, slots=True)
class SqlState:
    reader: Reader

    async def select(self, kind: type[R], sql: str, *args: object) -> list[R]:
        table: Table[R] = TABLES[kind]
        return [table.decode(body) for (body,) in await self.reader.fetch(sql, *args)]

    async def get(self, kind: type[R], *key: str) -> R | None:
        return await self._first(kind, TABLES[kind].select[-1], *key)

    async def _first(self, kind: type[R], sql: str, *args: object) -> R | None:
        table: Table[R] = TABLES[kind]
        rows = await self.reader.fetch(sql, *args)
        return table.decode(rows[0][0]) if rows else None

    async def all(self, kind: type[R], *key_prefix: str) -> list[R]:
        return await self.select(kind, TABLES[kind].select[len(key_prefix)], *key_prefix)

    async def freeze_on(self, requester: str) -> Freeze | None:
        one = "SELECT body FROM freezes WHERE scope = ?"
        sql = f"{one} UNION ALL {one}"  # with OR, SQLite takes several times as long
        return await self._first(Freeze, sql, EVERYONE, requester)

    async def pending_duplicate(self, requester: str, digest: str) -> Request | None:
        sql = "SELECT body FROM requests WHERE requester = ? AND pending_digest = ?"
        return await self._first(Request, sql, requester, digest)

    async def after(self, kind: type[R], record_id: str, limit: int) -> list[R]:
        sql = f"SELECT body FROM {TABLES[kind].name} WHERE id > ? ORDER BY id LIMIT ?"
        return await self.select(kind, sql, record_id, limit)

    async def unexpired(self, kind: type[R], now: datetime) -> list[R]:
        sql = f"SELECT body FROM {TABLES[kind].name} WHERE until > ? ORDER BY until DESC"
        return await self.select(kind, sql, now.timestamp())

    async def count_pending(self, requester: str) -> int:
        sql = "SELECT COUNT(*) FROM requests WHERE requester = ? AND pending_digest IS NOT NULL"
        return int((await self.reader.fetch(sql, requester))[0][0])

    async def count_cards(self, requester: str, since: datetime) -> int:
        # Cards from a clock that once ran far ahead must not use up the allowance for years.
        span = since.timestamp(), (since + timedelta(hours=2)).timestamp()
        sql = (
            "SELECT COUNT(*) FROM requests WHERE requester = ? AND carded_at > ? AND carded_at < ?"
        )
        return int((await self.reader.fetch(sql, requester, *span))[0][0])

    async def overdue(self, now: datetime, limit: int) -> list[Request]:
        sql = (
            "SELECT body FROM requests WHERE status = 'pending' AND open_until <= ? "
            "ORDER BY open_until LIMIT ?"
        )
        return await self.select(Request, sql, now.timestamp(), limit)

    async def open_requests(self, now: datetime, scope: str, limit: int = ALL) -> list[Request]:
        """Those that are pending or can be spent, of one requester or of EVERYONE."""
        sql = (
            "SELECT body FROM requests WHERE status = 'pending' AND ? IN ('*', requester) "
            "UNION ALL SELECT body FROM requests "
            "WHERE status = 'approved' AND open_until > ? AND ? IN ('*', requester) LIMIT ?"
        )
        rows = await self.reader.fetch(sql, scope, now.timestamp(), scope, limit)
        return TABLES[Request].decode_undamaged(rows)

    async def denials(
        self, requester: str, since: datetime, hidden_actions: Sequence[str], limit: int
    ) -> list[Request]:
        shown = actions_other_than(hidden_actions)
        sql = (
            f"SELECT body FROM requests WHERE requester = ? AND denied_at > ? AND {shown.sql} "
            "ORDER BY denied_at DESC, id DESC LIMIT ?"
        )
        return await self.select(Request, sql, requester, since.timestamp(), *shown.args, limit)

    async def audit_head(self) -> Entry:
        rows = await self.reader.fetch(
            "SELECT seq, text, hash FROM audit ORDER BY seq DESC LIMIT 1"
        )
        return Entry(*rows[0]) if rows else GENESIS

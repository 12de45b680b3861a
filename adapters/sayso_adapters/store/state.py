"""The reads that rules make."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sayso_adapters.store.engine import Reader
from sayso_adapters.store.tables import TABLES, Table
from sayso_adapters.store.where import actions_other_than, in_session
from sayso_gate.audit import GENESIS, Entry
from sayso_gate.history import Readable
from sayso_gate.records import EVERYONE, Alias, Freeze, OutboxRow, Request, Spending, first_id_at
from sayso_gate.sessions.records import AgentSession
from sayso_gate.state import ALL, R

_BYTES_AT_ONCE = 2**20
# With COALESCE, the planner keeps to the agent's index, and does not read everyone's notices.
_IS_NOTICE = " AND COALESCE(purpose, '') = 'notice'"
_IS_UNANSWERED = "status <> 'answered'"


@dataclass(frozen=True, slots=True)
class SqlState:
    reader: Reader

    async def select(self, kind: type[R], sql: str, *args: object) -> list[R]:
        table: Table[R] = TABLES[kind]
        return [table.decode(body) for (body,) in await self.reader.fetch(sql, *args)]

    async def get(self, kind: type[R], *key: str | int) -> R | None:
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

    async def pending_duplicates(self, requester: str, digest: str) -> list[Request]:
        sql = "SELECT body FROM requests WHERE requester = ? AND pending_digest = ?"
        return await self.select(Request, sql, requester, digest)

    async def _undamaged(self, kind: type[R], sql: str, *args: object) -> list[R]:
        table: Table[R] = TABLES[kind]
        return table.decode_undamaged(await self.reader.fetch(sql, *args))

    async def ended(self, kind: type[R], before: datetime, limit: int) -> list[R]:
        sql = f"SELECT body FROM {TABLES[kind].name} WHERE until < ? LIMIT ?"
        return await self._undamaged(kind, sql, before.timestamp(), limit)

    async def ended_with_text(
        self, before: datetime, now: datetime, limit: int
    ) -> tuple[list[Request], bool]:
        """Those that cannot be spent, oldest first, and whether there may be more."""
        select = (
            "SELECT id, size, ended_at FROM requests WHERE erased IS NULL "
            "AND (open_until IS NULL OR open_until <= ?)"
        )
        # One that a clock ended in the future goes by when it was asked.
        sql = (
            f"{select} AND ended_at < ? UNION ALL {select} AND ended_at > ? AND carded_at < ? "
            "ORDER BY ended_at, id LIMIT ?"
        )
        at, cutoff = now.timestamp(), before.timestamp()
        requests: list[Request] = []
        room = _BYTES_AT_ONCE
        for request_id, size, _ in await self.reader.fetch(sql, at, cutoff, at, at, cutoff, limit):
            if room > 0 and (
                found := await self._undamaged(Request, TABLES[Request].select[-1], request_id)
            ):
                requests += found
                room -= size
        return requests, room <= 0 or len(requests) == limit

    async def aliases_with_text(self, before: datetime, limit: int) -> list[Alias]:
        sql = "SELECT body FROM aliases WHERE text_since < ? LIMIT ?"
        return await self._undamaged(Alias, sql, before.timestamp(), limit)

    async def finished_cards(self, before: datetime, limit: int) -> list[OutboxRow]:
        """Those of requests that ended before then, and have no send that is still open."""
        sql = (
            "SELECT body FROM outbox WHERE request_id < ? AND (SELECT ended_at FROM requests "
            "WHERE id = request_id AND COALESCE(delivery, '') NOT IN ('queued', 'unknown')) < ? "
            "LIMIT ?"
        )
        return await self._undamaged(OutboxRow, sql, first_id_at(before), before.timestamp(), limit)

    async def secrets_due(self, now: datetime, sizes: range) -> list[tuple[str, int]]:
        """The id and size of each request whose secrets, or whose aliases', are to be erased."""
        sql = (
            "SELECT id, size FROM requests WHERE secrets_due <= ? UNION ALL "
            "SELECT id, size FROM requests WHERE COALESCE(open_until, 0) <= ? "
            "AND id IN (SELECT secrets_of FROM aliases WHERE secrets_of IS NOT NULL) ORDER BY size"
        )
        rows = await self.reader.fetch(sql, now.timestamp(), now.timestamp())
        return list({row[0]: row[1] for row in rows if row[1] in sizes}.items())

    async def aliases_with_secrets(self, request_id: str) -> list[Alias]:
        sql = "SELECT body FROM aliases WHERE secrets_of = ?"
        return await self._undamaged(Alias, sql, request_id)

    async def unexpired(self, kind: type[R], now: datetime) -> list[R]:
        sql = f"SELECT body FROM {TABLES[kind].name} WHERE until > ? ORDER BY until DESC"
        return await self.select(kind, sql, now.timestamp())

    async def count_pending(self, requester: str, also: str = "") -> int:
        sql = "SELECT COUNT(*) FROM requests WHERE requester = ? AND pending_digest IS NOT NULL"
        return int((await self.reader.fetch(sql + also, requester))[0][0])

    async def count_pending_notices(self, requester: str) -> int:
        return await self.count_pending(requester, _IS_NOTICE)

    async def count_notices(self, requester: str, since: datetime) -> int:
        return await self.count_cards(requester, since, _IS_NOTICE)

    async def count_unanswered_notices(self, requester: str, since: datetime) -> int:
        return await self.count_cards(requester, since, f"{_IS_NOTICE} AND {_IS_UNANSWERED}")

    async def count_cards(self, requester: str, since: datetime, also: str = "") -> int:
        # Cards from a clock that once ran far ahead must not use up the allowance for years.
        span = since.timestamp(), (since + timedelta(hours=2)).timestamp()
        sql = (
            "SELECT COUNT(*) FROM requests WHERE requester = ? AND carded_at > ? AND carded_at < ?"
        )
        return int((await self.reader.fetch(sql + also, requester, *span))[0][0])

    async def count_sessions(self, agent: str, since: datetime) -> int:
        """Those that the agent only claimed. The span ends as that of `count_cards` does."""
        span = since.timestamp(), (since + timedelta(hours=2)).timestamp()
        sql = "SELECT COUNT(*) FROM agent_sessions WHERE agent = ? AND claimed_at BETWEEN ? AND ?"
        return int((await self.reader.fetch(sql, agent, *span))[0][0])

    async def has_request_in(self, session: AgentSession, readable: Readable) -> bool:
        where = in_session(readable, session)
        sql = f"SELECT 1 FROM requests WHERE {where.sql} LIMIT 1"
        return bool(await self.reader.fetch(sql, *where.args))

    async def first_spending(self, budget: str, agent: str, after: str) -> Spending | None:
        sql = f"{TABLES[Spending].select[2]} AND stamp > ? ORDER BY stamp LIMIT 1"
        return await self._first(Spending, sql, budget, agent, after)

    async def last_spending(self, budget: str, agent: str) -> Spending | None:
        sql = f"{TABLES[Spending].select[2]} ORDER BY stamp DESC LIMIT 1"
        return await self._first(Spending, sql, budget, agent)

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

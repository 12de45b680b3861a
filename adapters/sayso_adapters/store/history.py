"""The reads that no rule makes, and that may take a while: lists, the audit log, what is due."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime

from msgspec import json

from sayso_adapters.store.engine import Reader
from sayso_adapters.store.tables import TABLES
from sayso_adapters.store.where import Where, like_literal, within
from sayso_gate.audit import Entry
from sayso_gate.history import Ending, Filter, Page, Readable
from sayso_gate.records import Request, Status

PAGE_BYTES = 8 * 2**20
WINDOW = 20_000  # how many requests one page looks through, where no index serves its filter
_AUDIT_PAGE = 5000


class SqlHistory:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    async def requests(
        self, readable: Readable, wanted: Filter, *, limit: int, before: str | None = None
    ) -> Page:
        """Newest first. A page of large requests ends early, once it holds PAGE_BYTES."""
        indexed, where = _conditions(readable, wanted, before)
        floor = await self._floor(indexed) if where is not indexed else None
        return await self._page(where.also("id >= ?", floor), limit, floor)

    async def count(self, readable: Readable, wanted: Filter) -> int:
        _, where = _conditions(readable, wanted)
        sql = f"SELECT COUNT(*) FROM requests WHERE {where.sql}"
        return int((await self._reader.fetch(sql, *where.args))[0][0])

    async def _floor(self, where: Where) -> str | None:
        sql = f"SELECT id FROM requests WHERE {where.sql} ORDER BY id DESC LIMIT 1 OFFSET {WINDOW}"
        return next((row[0] for row in await self._reader.fetch(sql, *where.args)), None)

    async def _page(self, where: Where, limit: int, floor: str | None = None) -> Page:
        sql = f"SELECT id, size FROM requests WHERE {where.sql} ORDER BY id DESC LIMIT ?"
        sized = await self._reader.fetch(sql, *where.args, limit + 1)
        ids, room = [], PAGE_BYTES
        for request_id, size in sized[:limit]:
            if room > 0:
                ids.append(request_id)
                room -= size
        if not ids:
            return Page([], floor)
        slots = ", ".join("?" * len(ids))
        sql = f"SELECT body FROM requests WHERE id IN ({slots}) ORDER BY id DESC"
        requests = TABLES[Request].decode_undamaged(await self._reader.fetch(sql, *ids))
        return Page(requests, ids[-1] if len(sized) > len(ids) else floor)

    async def waiting_agents(self, readable: Readable, limit: int) -> list[str]:
        where = within(readable).also("pending_digest IS NOT NULL", True)
        sql = f"SELECT DISTINCT requester FROM requests WHERE {where.sql} LIMIT ?"
        return [row[0] for row in await self._reader.fetch(sql, *where.args, limit)]

    async def endings(self, readable: Readable) -> list[Ending]:
        """Of the latest requests that went to a person."""
        where = within(readable).also("id >= ?", await self._floor(within(readable)))
        sql = (
            f"SELECT status, ended_at, ended_at - carded_at FROM requests WHERE {where.sql} "
            "AND carded_at IS NOT NULL AND ended_at IS NOT NULL ORDER BY id DESC LIMIT 2000"
        )
        return [
            Ending(Status(status), datetime.fromtimestamp(at, UTC), waited)
            for status, at, waited in await self._reader.fetch(sql, *where.args)
        ]

    async def overdue_ids(self, now: datetime) -> list[str]:
        sql = "SELECT id FROM requests WHERE status = 'pending' AND open_until <= ?"
        return [row[0] for row in await self._reader.fetch(sql, now.timestamp())]

    async def due_destinations(self, now: datetime) -> list[str]:
        sql = "SELECT DISTINCT place FROM outbox WHERE due_at <= ?"
        return [destination for (destination,) in await self._reader.fetch(sql, now.timestamp())]

    async def queued_sends(self) -> list[str]:
        return [
            row[0]
            for row in await self._reader.fetch("SELECT id FROM requests WHERE delivery = 'queued'")
        ]

    async def pending_by_risk(self) -> dict[str, tuple[int, float]]:
        """How many, and when the oldest was asked."""
        sql = (
            "SELECT risk, COUNT(*), MIN(carded_at) FROM requests WHERE status = 'pending' "
            "GROUP BY risk"
        )
        return {risk: (count, since) for risk, count, since in await self._reader.fetch(sql)}

    async def backlog(self, now: datetime) -> dict[str, float]:
        """For each destination, the rows that are due or have failed and wait for another try."""
        sql = (
            "SELECT place, COUNT(*) FROM outbox WHERE due_at IS NOT NULL "
            "AND (due_at <= ? OR failures > 0) GROUP BY place"
        )
        return {row[0]: row[1] for row in await self._reader.fetch(sql, now.timestamp())}

    async def requests_audited(self, after: int, up_to: int) -> set[str]:
        sql = "SELECT text FROM audit WHERE seq > ? AND seq <= ?"
        entries = [json.decode(text) for (text,) in await self._reader.fetch(sql, after, up_to)]
        return {entry["request"] for entry in entries if "request" in entry}

    async def audit(self, after: int = 0) -> AsyncIterator[list[Entry]]:
        sql = "SELECT seq, text, hash FROM audit WHERE seq > ? ORDER BY seq LIMIT ?"
        while rows := await self._reader.fetch(sql, after, _AUDIT_PAGE):
            yield [Entry(*row) for row in rows]
            after = rows[-1][0]


def _conditions(
    readable: Readable, wanted: Filter, before: str | None = None
) -> tuple[Where, Where]:
    """Those that an index serves, and all of them."""
    indexed = (
        within(readable)
        .also("requester = ?", wanted.requester)
        .also("delivery = 'unknown'", wanted.unknown_send)
        .also("id < ?", before)
    )
    status = wanted.status and wanted.status.value
    if readable.is_approver and not wanted.requester:
        indexed = where = indexed.also("status = ?", status)
    elif wanted.status is Status.PENDING:
        indexed = where = indexed.also("pending_digest IS NOT NULL", True)
    else:  # no index serves one agent's requests that ended in one way
        where = indexed.also("status = ?", status)
    return indexed, (
        where.also("carded_at IS NOT NULL", wanted.asked_person)
        .also("status <> 'pending'", wanted.ended)
        .also("NOT (status = 'approved' AND cause = 'policy')", wanted.hide_allowed)
        .also("LOWER(body) LIKE LOWER(?) ESCAPE '!'", wanted.text and _like(wanted.text))
    )


def _like(text: str) -> str:
    as_stored = json.encode(text.encode(errors="replace").decode()).decode()[1:-1]
    return f"%{like_literal(as_stored)}%"

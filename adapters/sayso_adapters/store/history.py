"""The reads that no rule makes, and that may take a while: lists, the audit log, what is due."""

from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime

from msgspec import json

from sayso_adapters.store.audit_log import audit_pages
from sayso_adapters.store.engine import Reader, Row
from sayso_adapters.store.search import Search
from sayso_adapters.store.tables import TABLES
from sayso_adapters.store.where import Where, within
from sayso_gate.action import Purpose
from sayso_gate.audit import Entry
from sayso_gate.history import MOST_ENDINGS, Ending, Filter, Page, Readable
from sayso_gate.records import Request, Status

PAGE_BYTES = 8 * 2**20


class SqlHistory:
    def __init__(self, reader: Reader, search: Search) -> None:
        self._reader, self._search = reader, search

    async def requests(
        self, readable: Readable, wanted: Filter, *, limit: int, before: str | None = None
    ) -> Page:
        """Newest first. A page of large requests ends early, once it holds PAGE_BYTES."""
        where = _conditions(readable, wanted)
        if await self._needs_search(readable, wanted):
            sized, floor = await self._search.find(readable, wanted, where, limit + 1, before)
            return await self._page(sized, limit, floor)
        where = where.also("id < ?", before)
        sql = f"SELECT id, size FROM requests WHERE {where.sql} ORDER BY id DESC LIMIT ?"
        return await self._page(await self._reader.fetch(sql, *where.args, limit + 1), limit, None)

    async def _needs_search(self, readable: Readable, wanted: Filter) -> bool:
        if wanted.text or wanted.since or wanted.until:
            return True
        is_of_one_asker = wanted.requester or wanted.session or not readable.is_approver
        is_of_any_agents_session = wanted.session and not wanted.requester and readable.is_approver
        has_no_index = (
            (wanted.asked_person or wanted.ended or wanted.hide_allowed)
            or (is_of_one_asker and wanted.status not in (None, Status.PENDING))
            or (is_of_any_agents_session and wanted.status is None)
        )
        # Reading through the requests is slow, but far quicker than indexing them.
        return bool(has_no_index) and not await self._search.is_far_behind()

    async def count(self, readable: Readable, wanted: Filter) -> int:
        """Goes by the requests' own columns, and so not by words or dates."""
        where = _conditions(readable, wanted)
        sql = f"SELECT COUNT(*) FROM requests WHERE {where.sql}"
        return int((await self._reader.fetch(sql, *where.args))[0][0])

    async def _page(self, sized: Sequence[Row], limit: int, floor: str | None) -> Page:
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
        """Of the latest MOST_ENDINGS approvals that went to a person, however many did not."""
        where = within(readable)
        rows = await self._reader.fetch(
            f"SELECT carded_at, status, ended_at FROM requests WHERE {where.sql} "
            "AND ended_at IS NOT NULL AND carded_at IS NOT NULL AND purpose IS NULL "
            f"ORDER BY ended_at DESC LIMIT {MOST_ENDINGS}",
            *where.args,
        )
        return [
            Ending(Status(status), datetime.fromtimestamp(at, UTC), at - asked)
            for asked, status, at in rows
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
        """How many, and when the oldest was asked. Nobody owes a notice a reply."""
        sql = (
            "SELECT risk, COUNT(*), MIN(carded_at) FROM requests WHERE status = 'pending' "
            "AND COALESCE(purpose, '') <> 'notice' GROUP BY risk"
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
        entries = []
        async for page in self.audit(after):
            entries += [json.decode(each.text) for each in page if each.seq <= up_to]
            if page and page[-1].seq >= up_to:
                break
        return {entry["request"] for entry in entries if "request" in entry}

    def audit(self, after: int = 0) -> AsyncIterator[list[Entry]]:
        return audit_pages(self._reader, after)


def _conditions(readable: Readable, wanted: Filter) -> Where:
    where = (
        within(readable)
        .also("requester = ?", wanted.requester)
        .also("session = ?", wanted.session)
        .also("delivery = 'unknown'", wanted.unknown_send)
        .also("carded_at IS NOT NULL", wanted.asked_person)
        .also("status <> 'pending'", wanted.ended)
        .also("NOT (status = 'approved' AND cause = 'policy')", wanted.hide_allowed)
    )
    if wanted.purpose is Purpose.APPROVAL:
        where = where.also("purpose IS NULL", True)
    elif wanted.purpose:
        where = where.also("purpose = ?", wanted.purpose.value)
    if wanted.status is Status.PENDING and (wanted.requester or not readable.is_approver):
        return where.also("pending_digest IS NOT NULL", True)  # which has an index by agent
    return where.also("status = ?", wanted.status and wanted.status.value)

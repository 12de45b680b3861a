"""The full-text index in SQLite."""

from collections.abc import Sequence

from sayso_adapters.store.engine import Reader, Row, Writer
from sayso_adapters.store.full_text import TERM_BYTES, Entry, Query, terms_for
from sayso_adapters.store.labels import WHILE_PENDING

_SECOND = 1000 * 4096  # in the numbers of entries
_NO_TEXT = terms_for([WHILE_PENDING])  # so losing it calls for no purge
_PAGES_IN_A_STEP = 64
# Each full merge adds a level to the index, and SQLite 3.40 calls one of 2,000 levels corrupt.
MOST_MERGES = 1000
_START_AGAIN = (
    "INSERT INTO search_terms (search_terms) VALUES ('delete-all')",
    "DELETE FROM search_entries",
    "INSERT OR IGNORE INTO search_queue SELECT id FROM requests ORDER BY id",
    "UPDATE search_upkeep SET erased = 0, merges = 0",
)


class Fts5:
    async def put(self, writer: Writer, entries: Sequence[Entry]) -> None:
        changes: list[tuple[str | None, int, str]] = []
        for entry in entries:
            terms = " ".join(entry.terms)
            number, old = await _place_of(writer, entry.request_id)
            if old is not None:
                if old == terms:
                    continue
                changes.append(("delete", number, old))
                if set(old.split()).difference(entry.terms, _NO_TEXT):
                    await writer.fetch("UPDATE search_upkeep SET erased = 1")
            changes.append((None, number, terms))
            await writer.fetch(
                "INSERT INTO search_entries VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (number) DO UPDATE SET terms = excluded.terms",
                *(number, entry.request_id, entry.asked_at, entry.drift, bytes.fromhex(terms)),
            )
        # FTS5 starts a new segment whenever a rowid is lower than the last.
        changes.sort(key=lambda change: change[1])
        sql = "INSERT INTO search_terms (search_terms, rowid, terms) VALUES (?, ?, ?)"
        await writer.run(sql, changes)

    async def find(self, reader: Reader, query: Query) -> Sequence[Row]:
        return await reader.fetch(
            "SELECT id, size FROM search_terms "
            "CROSS JOIN search_entries ON number = search_terms.rowid "
            "CROSS JOIN requests ON id = request_id "
            "WHERE search_terms MATCH ? AND search_terms.rowid BETWEEN ? AND ? "
            f"AND request_id >= ? AND request_id < ? AND {query.where.sql} "
            "ORDER BY search_terms.rowid DESC LIMIT ?",
            " ".join(query.terms),
            *(_number(query.first), _number(query.before) + _SECOND, query.first, query.before),
            *(*query.where.args, query.limit),
        )

    async def holds_erased(self, reader: Reader) -> bool:
        return bool(await reader.fetch("SELECT 1 FROM search_upkeep WHERE erased OR merging"))

    async def purge(self, writer: Writer) -> bool:
        """FTS5 only marks a row as deleted. Its terms go once all segments are merged into one."""
        [(is_merging, merges)] = await writer.fetch("SELECT merging, merges FROM search_upkeep")
        if not is_merging and merges >= MOST_MERGES:
            for sql in _START_AGAIN:
                await writer.fetch(sql)
            return False
        if not is_merging:
            await writer.fetch("UPDATE search_upkeep SET erased = 0, merges = merges + 1")
        [(before,)] = await writer.fetch("SELECT total_changes()")
        await writer.fetch(
            "INSERT INTO search_terms (search_terms, rank) VALUES ('merge', ?)",
            _PAGES_IN_A_STEP if is_merging else -_PAGES_IN_A_STEP,  # the sign starts a full merge
        )
        [(after,)] = await writer.fetch("SELECT total_changes()")
        is_more: bool = after - before > 1
        await writer.fetch("UPDATE search_upkeep SET merging = ?", is_more)
        return is_more


def _number(request_id: str) -> int:
    """The time in an id, so that FTS5's own order is that of the requests."""
    digits = request_id.replace("-", "").ljust(16, "0")
    return int(digits[:12] + digits[13:16], 16)


async def _place_of(reader: Reader, request_id: str) -> tuple[int, str | None]:
    """Its number, and its terms if it has an entry.

    Two ids have the same time only if a clock was set back. The later one takes the next number.
    """
    number, sql = (
        _number(request_id),
        "SELECT request_id, terms FROM search_entries WHERE number = ?",
    )
    while rows := await reader.fetch(sql, number):
        if rows[0][0] == request_id:
            return number, rows[0][1].hex(" ", TERM_BYTES)
        number += 1
    return number, None

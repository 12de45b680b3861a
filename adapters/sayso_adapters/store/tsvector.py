"""The full-text index in PostgreSQL."""

from collections.abc import Sequence

from sayso_adapters.store.engine import Reader, Row, Writer
from sayso_adapters.store.full_text import Entry, Query

NEWEST = 5000

_IN_RANGE = "FROM search_entries WHERE request_id >= ? AND request_id < ?"
# The planner cannot tell a rare term from a common one, and the wrong guess reads every row. So a
# search first reads the newest entries, and asks the index only if those do not fill the page.
_SOURCES = (
    f"SELECT request_id AS position, * {_IN_RANGE} ORDER BY 1 DESC LIMIT {NEWEST}) AS newest "
    "WHERE terms @@ ?::text::tsquery",
    f"SELECT request_id || '' AS position, request_id, asked_at {_IN_RANGE} "
    "AND terms @@ ?::text::tsquery OFFSET 0) AS matching",
)


class Tsvector:
    async def put(self, writer: Writer, entries: Sequence[Entry]) -> None:
        await writer.run(
            "INSERT INTO search_entries VALUES (?, ?, ?, array_to_tsvector(?::text[])) "
            "ON CONFLICT (request_id) DO UPDATE SET terms = excluded.terms "
            "WHERE search_entries.terms <> excluded.terms",
            [(each.request_id, each.asked_at, each.drift, each.terms) for each in entries],
        )

    async def find(self, reader: Reader, query: Query) -> Sequence[Row]:
        for source in _SOURCES:
            rows = await reader.fetch(
                "SELECT id, size FROM (SELECT position, request_id, asked_at "
                f"FROM ({source} ORDER BY position DESC OFFSET 0) AS entries, "
                "LATERAL (SELECT * FROM requests WHERE id = request_id OFFSET 0) AS request "
                f"WHERE {query.where.sql} ORDER BY position DESC LIMIT ?",
                *(query.first, query.before, " & ".join(query.terms)),
                *(*query.where.args, query.limit),
            )
            if len(rows) == query.limit:
                break
        return rows

    async def holds_erased(self, reader: Reader) -> bool:
        return False

    async def purge(self, writer: Writer) -> bool:
        """Old row versions, and their terms, are the server's to vacuum."""
        return False

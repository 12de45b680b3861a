"""The full-text index in PostgreSQL."""

import re
from collections.abc import Sequence

from sayso_adapters.store.engine import Reader, Row, Writer
from sayso_adapters.store.full_text import Entry, Query

NEWEST = 5000


class Tsvector:
    async def put(self, writer: Writer, entries: Sequence[Entry]) -> None:
        await writer.run(
            "INSERT INTO search_entries VALUES (?, ?, ?, array_to_tsvector(?::text[])) "
            "ON CONFLICT (request_id) DO UPDATE SET terms = excluded.terms "
            "WHERE search_entries.terms <> excluded.terms",
            [(each.request_id, each.asked_at, each.drift, each.terms) for each in entries],
        )

    async def find(self, reader: Reader, query: Query) -> Sequence[Row]:
        """The planner cannot tell a rare term from a common one, and a wrong guess reads every row.

        So this reads the newest entries first, and asks the index if those do not fill the page.
        """
        in_range = (
            f"FROM search_entries WHERE request_id >= {_literal(query.first)} "
            f"AND request_id < {_literal(query.before)}"
        )
        matches = f"terms @@ {_literal('&'.join(query.terms))}::tsquery"
        newest = f"SELECT request_id AS position, * {in_range} ORDER BY 1 DESC LIMIT {NEWEST}"
        # No index has the order of an expression, which leaves only the one of the terms.
        matching = f"SELECT request_id || '' AS position, * {in_range}"
        for entries in (newest, matching):
            rows = await reader.fetch(  # OFFSET 0 keeps the planner from merging a subquery
                f"SELECT id, size FROM (SELECT position, request_id, asked_at FROM ({entries}) e "
                f"WHERE {matches} ORDER BY position DESC OFFSET 0) AS found, "
                "LATERAL (SELECT * FROM requests WHERE id = request_id OFFSET 0) AS request "
                f"WHERE {query.where.sql} ORDER BY position DESC LIMIT ?",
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


def _literal(hexadecimal: str) -> str:
    """Not an argument, since after five runs the server would plan without looking at those."""
    if not re.fullmatch(r"[0-9a-f&-]+", hexadecimal):
        raise ValueError("only ids and terms can be written into a query")
    return f"'{hexadecimal}'"

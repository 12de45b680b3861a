"""The full-text index in PostgreSQL."""

import re
from collections.abc import Sequence

from sayso_adapters.store.engine import Reader, Row, Writer
from sayso_adapters.store.full_text import Entry, Query
from sayso_adapters.store.ids import LAST_ID

AT_ONCE = 5000  # the most entries that one query should have to read
# An entry also has the starts of its id as terms. Each names a span, from three days to a minute.
_SPAN_DIGITS = range(5, 9)


class Tsvector:
    async def put(self, writer: Writer, entries: Sequence[Entry]) -> None:
        await writer.run(
            "INSERT INTO search_entries VALUES (?, ?, ?, array_to_tsvector(?::text[])) "
            "ON CONFLICT (request_id) DO UPDATE SET terms = excluded.terms "
            "WHERE search_entries.terms <> excluded.terms",
            [
                (request_id, asked_at, drift, [*terms, *(request_id[:n] for n in _SPAN_DIGITS)])
                for request_id, asked_at, drift, terms in entries
            ],
        )

    async def find(self, reader: Reader, query: Query) -> Sequence[Row]:
        """The planner cannot tell a rare term from a common one, and a wrong guess reads every row.

        So this reads the newest entries first, and asks the index if those do not fill the page.
        """
        newest = f"SELECT request_id AS position, * {_in_range(query)} ORDER BY 1 DESC"
        rows = await _page(reader, query, f"{newest} LIMIT {AT_ONCE}")
        return rows if len(rows) == query.limit else await _by_index(reader, query)

    async def holds_erased(self, reader: Reader) -> bool:
        return False

    async def purge(self, writer: Writer) -> bool:
        """Old row versions, and their terms, are the server's to vacuum."""
        return False


async def _by_index(reader: Reader, query: Query, span: str = "") -> Sequence[Row]:
    """The index has no order, so many matches are taken span by span, the newest span first.

    A span narrows the search as a term. As a range, it would have the planner read all its rows.
    """
    part = query._replace(terms=[*query.terms, span]) if span else query
    if not (count := await _count(reader, part)):
        return []
    if count < AT_ONCE or len(span) == _SPAN_DIGITS[-1]:
        # No index has the order of an expression, which leaves only the one of the terms.
        return await _page(
            reader, part, f"SELECT request_id || '' AS position, * {_in_range(part)}"
        )
    rows: list[Row] = []
    past_span = span + "f" * len(LAST_ID)
    left = query._replace(first=max(query.first, span), before=min(query.before, past_span))
    while len(rows) < query.limit:
        [(latest,)] = await reader.fetch(f"SELECT MAX(request_id) {_in_range(left)}")
        if latest is None:
            break
        shorter = latest[: max(len(span) + 1, _SPAN_DIGITS[0])]
        rows += await _by_index(reader, query._replace(limit=query.limit - len(rows)), shorter)
        left = left._replace(before=shorter)
    return rows


async def _count(reader: Reader, query: Query) -> int:
    """Up to AT_ONCE. MATERIALIZED hides that from the planner, which would hope for early luck."""
    [(count,)] = await reader.fetch(
        f"WITH found AS MATERIALIZED (SELECT {_in_range(query)} AND {_matches(query)}) "
        f"SELECT COUNT(*) FROM (SELECT FROM found LIMIT {AT_ONCE}) AS first"
    )
    return int(count)


async def _page(reader: Reader, query: Query, entries: str) -> Sequence[Row]:
    return await reader.fetch(  # OFFSET 0 keeps the planner from merging a subquery
        f"SELECT id, size FROM (SELECT position, request_id, asked_at FROM ({entries}) e "
        f"WHERE {_matches(query)} ORDER BY position DESC OFFSET 0) AS found, "
        "LATERAL (SELECT * FROM requests WHERE id = request_id OFFSET 0) AS request "
        f"WHERE {query.where.sql} ORDER BY position DESC LIMIT ?",
        *(*query.where.args, query.limit),
    )


def _in_range(query: Query) -> str:
    first, before = _literal(query.first), _literal(query.before)
    return f"FROM search_entries WHERE request_id >= {first} AND request_id < {before}"


def _matches(query: Query) -> str:
    return f"terms @@ {_literal('&'.join(query.terms))}::tsquery"


def _literal(hexadecimal: str) -> str:
    """Not an argument, since after five runs the server would plan without looking at those."""
    if not re.fullmatch(r"[0-9a-f&-]+", hexadecimal):
        raise ValueError("only ids and terms can be written into a query")
    return f"'{hexadecimal}'"

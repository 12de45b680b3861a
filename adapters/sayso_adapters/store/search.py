"""Finds requests through the full-text index, which it first brings up to date."""

import time
from collections.abc import Sequence

from sayso_adapters.store.engine import Engine, Row
from sayso_adapters.store.full_text import Query, terms_for
from sayso_adapters.store.ids import FIRST_ID, LAST_ID, id_at, time_in
from sayso_adapters.store.indexing import IN_A_BATCH, Indexer
from sayso_adapters.store.labels import labels_wanted
from sayso_adapters.store.tables import seconds
from sayso_adapters.store.where import Where
from sayso_gate.history import Filter, Readable
from sayso_gate.words import words_in

PATIENCE = 7.0  # seconds, for an index that is far behind. The command waits 10 for an answer
_SECONDS_BETWEEN_LOOKS = 0.5


class Search:
    def __init__(self, engine: Engine, indexer: Indexer) -> None:
        self._engine, self._indexer = engine, indexer

    async def find(
        self, readable: Readable, wanted: Filter, where: Where, limit: int, before: str | None
    ) -> tuple[Sequence[Row], str | None]:
        """Ids and sizes, newest first. With them comes a cursor if older ones await indexing."""
        words = words_in(wanted.text)
        if wanted.text.strip() and not words:
            return [], None
        terms = terms_for([*words, *labels_wanted(readable, wanted)])
        since, until = seconds(wanted.since), seconds(wanted.until)
        where = where.also("asked_at >= ?", since).also("asked_at < ?", until)
        before, end = before or LAST_ID, time.monotonic() + PATIENCE
        while True:
            left = await self._indexer.catch_up(before, _SECONDS_BETWEEN_LOOKS)
            first, past = await self._ids_between(since, until)
            floor = min(id_at(time_in(left) + 0.001), before) if left and left >= first else None
            query = Query(terms, floor or first, min(before, past), where, limit)
            rows = await self._engine.full_text.find(self._engine.scans, query)
            if not floor or len(rows) == limit or time.monotonic() >= end:
                return rows, floor

    async def is_far_behind(self) -> bool:
        sql = f"SELECT 1 FROM search_queue LIMIT 1 OFFSET {IN_A_BATCH}"
        return bool(await self._engine.lookups.fetch(sql))

    async def _ids_between(self, since: float | None, until: float | None) -> tuple[str, str]:
        """An id has the time of the replica that made it, which may be off from the gate's."""
        sql = "SELECT COALESCE(MAX(drift), 0) + 2 FROM search_entries WHERE drift > 0"
        [(slack,)] = await self._engine.lookups.fetch(sql)
        return (
            FIRST_ID if since is None else id_at(since - slack),
            LAST_ID if until is None else id_at(until + slack),
        )

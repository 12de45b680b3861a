"""Reads a whole store, to find what is damaged."""

from sayso_adapters.store.copying import pages
from sayso_adapters.store.engine import DamagedRow, Engine
from sayso_adapters.store.tables import TABLES


async def damaged_rows(engine: Engine) -> list[str]:
    """Names each row that cannot be decoded. Raises StoreError if the damage lies deeper."""
    await engine.check_pages()
    found = []
    for table in TABLES.values():
        async for rows in pages(engine.scans, table.name):
            for row in rows:
                try:
                    table.decode(row[-1])
                except DamagedRow:
                    found.append(f"{table.name} {' '.join(map(str, row[: len(table.key)]))}")
    return found

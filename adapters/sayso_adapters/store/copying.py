"""Copies a store, from either engine to either, and proves the copy."""

import hashlib
from collections.abc import AsyncIterator, Callable, Sequence

from msgspec import json

from sayso_adapters.store.audit_log import audit_pages
from sayso_adapters.store.compression import Compressible, as_text
from sayso_adapters.store.engine import Engine, Reader, Row, StoreError
from sayso_adapters.store.tables import TABLES
from sayso_gate import audit

# Each table's columns, and how many of them make its key.
_LAYOUT = {table.name: (table.columns, len(table.key)) for table in TABLES.values()} | {
    "audit": (("seq", "text", "hash"), 1),
    "audit_blocks": (("last_seq", "entries"), 1),
    "receipts": (("caller", "operation", "key", "body"), 3),  # until the service has converted them
}
_PAGE = {"requests": 50, "audit_blocks": 200}  # one request can be 4 MiB


async def count_rows(reader: Reader) -> int:
    return sum([(await reader.fetch(f"SELECT COUNT(*) FROM {name}"))[0][0] for name in _LAYOUT])


async def require_empty(target: Reader) -> None:
    if await count_rows(target):
        raise StoreError("the store to copy into is not empty; name a new one")


async def erase(target: Engine) -> None:
    async with target.transaction() as writer:
        for name in _LAYOUT:
            await writer.run(f"DELETE FROM {name}", [()])


async def copy(reader: Reader, target: Engine, progress: Callable[[int], None]) -> None:
    """All or nothing. If the source may be in use, `reader` is a snapshot of it."""
    async with target.transaction() as writer:
        await require_empty(writer)
        for name, (columns, _) in _LAYOUT.items():
            slots = ", ".join("?" * len(columns))
            insert = f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({slots})"
            read, written = hashlib.sha256(), hashlib.sha256()
            async for rows in _portable_pages(reader, name):
                await writer.run(insert, rows)
                read.update(json.encode(rows, enc_hook=str))
                progress(len(rows))
            async for rows in _portable_pages(writer, name):
                written.update(json.encode(rows, enc_hook=str))
            if read.digest() != written.digest():
                raise StoreError(f"the copy of {name} differs from the original")
        try:
            await audit.verify(audit_pages(writer))
        except audit.BrokenChain as broken:
            raise StoreError(f"nothing was copied, because {broken}") from None


async def _portable_pages(reader: Reader, name: str) -> AsyncIterator[Sequence[Row]]:
    """With each compressed request in the form that both engines take."""
    async for rows in pages(reader, name):
        yield [
            (*row[:-1], Compressible(as_text(row[-1])))
            if name == "requests" and isinstance(row[-1], bytes)
            else row
            for row in rows
        ]


async def pages(reader: Reader, name: str) -> AsyncIterator[Sequence[Row]]:
    columns, key_length = _LAYOUT[name]
    key, slots = ", ".join(columns[:key_length]), ", ".join("?" * key_length)
    select = (
        f"SELECT {', '.join(columns)} FROM {name} {{}} ORDER BY {key} LIMIT {_PAGE.get(name, 2000)}"
    )
    rows = await reader.fetch(select.format(""))
    while rows:
        yield rows
        rows = await reader.fetch(
            select.format(f"WHERE ({key}) > ({slots})"), *rows[-1][:key_length]
        )

"""Reads the audit log, and packs its older entries into compressed blocks.

A block holds its rows just as they were, hashes included, so the chain proves the same as before.
"""

import zlib
from collections.abc import AsyncIterator

from msgspec import DecodeError, json

from sayso_adapters.store.engine import Engine, Reader
from sayso_gate.audit import Entry

IN_A_BLOCK = 100
_BLOCKS_AT_ONCE = 10
_PAGE = 5000
_ROWS = "SELECT seq, text, hash FROM audit WHERE seq > ? ORDER BY seq LIMIT ?"
_BLOCKS = "SELECT last_seq, entries FROM audit_blocks WHERE last_seq > ? ORDER BY last_seq LIMIT ?"


async def audit_pages(reader: Reader, after: int = 0) -> AsyncIterator[list[Entry]]:
    while True:
        # Rows first: one that is packed between the two reads is then found in its block.
        rows = await reader.fetch(_ROWS, after, _PAGE)
        is_next = rows and rows[0][0] == after + 1
        if not is_next and (blocks := await reader.fetch(_BLOCKS, after, _PAGE // IN_A_BLOCK)):
            yield [each for _, block in blocks for each in _unpacked(block) if each.seq > after]
            after = blocks[-1][0]
        elif rows:
            yield [Entry(*row) for row in rows]
            after = rows[-1][0]
        else:
            return


async def pack_oldest(engine: Engine) -> bool:
    """Returns whether there may be more. The last entry stays a row, for the next to follow."""
    if not await _blocks_due(engine.lookups, 1):
        return False
    async with engine.transaction() as writer:
        blocks = await _blocks_due(writer, _BLOCKS_AT_ONCE)
        await writer.run(
            "INSERT INTO audit_blocks VALUES (?, ?)",
            [(block[-1].seq, zlib.compress(json.encode(block))) for block in blocks],
        )
        await writer.run(
            "DELETE FROM audit WHERE seq BETWEEN ? AND ?",
            [(block[0].seq, block[-1].seq) for block in blocks],
        )
    return len(blocks) == _BLOCKS_AT_ONCE


async def _blocks_due(reader: Reader, most: int) -> list[list[Entry]]:
    [(packed,)] = await reader.fetch("SELECT COALESCE(MAX(last_seq), 0) FROM audit_blocks")
    entries = [Entry(*row) for row in await reader.fetch(_ROWS, packed, most * IN_A_BLOCK + 1)]
    return [entries[end - IN_A_BLOCK : end] for end in range(IN_A_BLOCK, len(entries), IN_A_BLOCK)]


def _unpacked(block: bytes) -> list[Entry]:
    """A damaged block has no entries, and `audit verify` names the first that is missing."""
    try:
        return json.decode(zlib.decompress(block), type=list[Entry])
    except (zlib.error, DecodeError, UnicodeError, TypeError):
        return []

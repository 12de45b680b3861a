"""The audit chain: each entry's hash covers its own text and the hash before it."""

import hashlib
from collections.abc import AsyncIterable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import json

Event = dict[str, Any]


class Entry(NamedTuple):
    seq: int
    text: str  # JSON
    hash: str


GENESIS = Entry(0, "", "0" * 64)


@dataclass(frozen=True, slots=True)
class BrokenChain(Exception):
    seq: int
    problem: str

    def __str__(self) -> str:
        return f"audit entry {self.seq} {self.problem}"


def extend(head: Entry, events: Iterable[Event]) -> list[Entry]:
    entries = []
    for event in events:
        text = json.encode({"seq": head.seq + 1, **event}).decode()
        head = Entry(head.seq + 1, text, _link(head, text))
        entries.append(head)
    return entries


async def verify(
    pages: AsyncIterable[list[Entry]], checkpoint: tuple[int, str] = (0, GENESIS.hash)
) -> Entry:
    """Returns the last entry, or raises at the first bad one.

    The chain alone cannot show that its tail was cut off or rewritten. A checkpoint, the seq and
    hash of an earlier head that was kept elsewhere, can.
    """
    head = GENESIS
    async for page in pages:
        for entry in page:
            if entry.seq != head.seq + 1:
                raise BrokenChain(head.seq + 1, "is missing")
            if entry.hash != _link(head, entry.text):
                raise BrokenChain(entry.seq, "does not match its hash: it was changed or moved")
            if entry.seq == checkpoint[0] and entry.hash != checkpoint[1]:
                raise BrokenChain(entry.seq, "differs from the checkpoint: the log was rewritten")
            head = entry
    if head.seq < checkpoint[0]:
        raise BrokenChain(head.seq + 1, f"is missing: the checkpoint is at {checkpoint[0]}")
    return head


def _link(previous: Entry, text: str) -> str:
    return hashlib.sha256((previous.hash + text).encode()).hexdigest()

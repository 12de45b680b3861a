"""What the search needs from a database's full-text index, and the terms that go into it.

A term is a short hash. So the index holds nobody's text, both engines agree on what a word is, and
nothing that a person types can be read as query syntax.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple, Protocol

from sayso_adapters.store.engine import Reader, Row, Writer
from sayso_adapters.store.where import Where

TERM_BYTES = 6
_SHORT = 20


class Entry(NamedTuple):
    request_id: str
    asked_at: float
    drift: int  # the whole seconds between that and the time in its id
    terms: list[str]


class Query(NamedTuple):
    terms: list[str]  # all of which must appear
    first: str  # the lowest id
    before: str  # and one past the highest
    where: Where  # on the columns of `requests`, and `asked_at`
    limit: int


class FullText(Protocol):
    async def put(self, writer: Writer, entries: Sequence[Entry]) -> None:
        """Each takes the place of any earlier entry for its request."""

    async def find(self, reader: Reader, query: Query) -> Sequence[Row]:
        """The id and size of each request, newest first."""

    async def holds_erased(self, reader: Reader) -> bool:
        """Whether terms of erased text, which no search finds, are still there to be purged."""

    async def purge(self, writer: Writer) -> bool:
        """Takes one short step towards removing them. Returns whether there are more."""


def terms_for(words: Iterable[str]) -> list[str]:
    return [_remembered(word) if len(word) <= _SHORT else _term(word) for word in words]


def _term(word: str) -> str:
    return blake2b(word.encode(errors="replace"), digest_size=TERM_BYTES).hexdigest()


_remembered = lru_cache(maxsize=4096)(_term)

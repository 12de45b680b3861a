"""What the store needs from a database. SQL is written once, with `?` for each argument."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from sayso_adapters.store.full_text import FullText

Row = Sequence[Any]

MIGRATIONS = Path(__file__).with_name("migrations")
# First cards come first, and the riskiest before the oldest.
DUE = (
    "SELECT {columns} FROM outbox WHERE place = ? AND due_at <= ? AND {also} "
    "ORDER BY urgency DESC, request_id LIMIT ?"
)


class StoreError(Exception):
    """The database cannot be used. The text says why, and is for the operator."""


class OutOfDate(StoreError):
    """This replica may not decide, since the others have moved on to another config."""


class DamagedRow(StoreError):
    """One row cannot be decoded. Whatever does not need it can go on."""


class Reader(Protocol):
    async def fetch(self, sql: str, *args: object) -> Sequence[Row]: ...


class Writer(Reader, Protocol):
    async def run(self, sql: str, rows: Sequence[Row]) -> None: ...


class Engine(Protocol):
    is_shared: bool  # other replicas may be serving from it

    def watch(self, on_change: Callable[[], None]) -> None:
        """Has it called soon after any replica commits."""

    def now(self) -> datetime: ...

    @property
    def lookups(self) -> Reader:
        """For reads that an index answers at once."""

    @property
    def scans(self) -> Reader:
        """For reads that may take a while."""

    @property
    def full_text(self) -> "FullText": ...

    def transaction(self, *, is_alone: bool = False) -> AbstractAsyncContextManager[Writer]:
        """Shuts out every other writer, in any process. It is on disk when the block ends.

        `is_alone` says that the service has nothing else to do meanwhile.
        """

    def snapshot(self) -> AbstractAsyncContextManager[Reader]:
        """Reads everything as of one moment."""

    def claim(
        self, destination: str, now: float, limit: int
    ) -> AbstractAsyncContextManager[Sequence[Row]]:
        """The bodies of the DUE rows, which no other replica is given until the block ends."""

    async def hold(self, names: set[str]) -> set[str]:
        """Those of the names that this replica now holds alone. It lets go of all others."""

    def note_erasure(self) -> None:
        """Says that a commit has erased something, of which the engine's log may keep a copy."""

    async def clear_log(self) -> None:
        """Removes those copies. If a reader is in the way, a later call does."""

    async def check_pages(self) -> None:
        """Raises StoreError if the database's own structure is damaged. It may take a while."""

    async def has_peers(self) -> bool: ...

    async def aclose(self) -> None: ...


def migrations_after(version: int, folder: Path, engine: str) -> list[str]:
    """What only one engine needs is in a file of the same name, in that engine's folder."""
    scripts = [(int(path.name[:4]), path) for path in sorted(folder.glob("*.sql"))]
    if version > scripts[-1][0]:
        raise StoreError(
            f"the store has format {version}, from a newer sayso; this one reads up to "
            f"{scripts[-1][0]}. Upgrade sayso."
        )
    return [
        "\n".join(part.read_text() for part in (path, *folder.glob(f"{engine}/{path.name}")))
        + f"\nINSERT INTO migrations VALUES ({number});"
        for number, path in scripts
        if number > version
    ]

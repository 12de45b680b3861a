"""One project's snapshots, in a private SQLite file. Equal contents are kept once."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct, msgpack

from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.sandbox.project import is_project, state_folder
from sayso_bot.sandbox.snapshots.model import MB, Entry, Snapshot, unlike

KEPT = 10
_PIECE, _DIGEST = 4 * MB, 32
_SCHEMA = """
PRAGMA page_size = 32768;
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS pieces (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
-- Pieces that the newest snapshot does not use, each with the last one that does.
CREATE TABLE IF NOT EXISTS retired (digest BLOB PRIMARY KEY, last_use INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS snapshots (
    number INTEGER PRIMARY KEY, occasion TEXT NOT NULL, taken REAL NOT NULL, body BLOB NOT NULL
);
-- The paths that had changed when a snapshot's start or undo ended.
CREATE TABLE IF NOT EXISTS endings (number INTEGER PRIMARY KEY, touched BLOB NOT NULL);
"""


class Occasion(StrEnum):
    START = "start"
    UNDO = "undo"


class Saved(Struct, frozen=True):
    number: int
    occasion: Occasion
    taken: float
    has_ended: bool


def digest_of(piece: bytes) -> bytes:
    return hashlib.sha256(piece).digest()


def content_of(file: BinaryIO, size: int, keep: Callable[[bytes], bytes] = digest_of) -> bytes:
    """Reads no more than `size`, since a file may grow as fast as it is read."""
    return b"".join(keep(file.read(min(_PIECE, size - at))) for at in range(0, size, _PIECE))


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._kept: set[bytes] = set()

    def listed(self) -> list[Saved]:
        """Newest first."""
        rows = self._db.execute(
            "SELECT number, occasion, taken, number IN (SELECT number FROM endings) "
            "FROM snapshots ORDER BY number DESC"
        )
        return [Saved(n, Occasion(why), taken, bool(ended)) for n, why, taken, ended in rows]

    def load(self, number: int) -> Snapshot:
        [body] = self._db.execute(
            "SELECT body FROM snapshots WHERE number = ?", [number]
        ).fetchone()
        return msgpack.decode(body, type=Snapshot)

    def newest(self) -> Snapshot | None:
        return next((self.load(saved.number) for saved in self.listed()), None)

    def touched(self, number: int) -> set[bytes] | None:
        row = self._db.execute("SELECT touched FROM endings WHERE number = ?", [number]).fetchone()
        return msgpack.decode(row[0], type=set[bytes]) if row else None

    def keep(self, piece: bytes) -> bytes:
        """The piece lasts only if `add` follows."""
        digest = digest_of(piece)
        self._db.execute("INSERT OR IGNORE INTO pieces VALUES (?, ?)", [digest, piece])
        self._kept.add(digest)
        return digest

    def pieces(self, entry: Entry) -> Iterator[bytes]:
        for digest in _digests(entry):
            row = self._db.execute("SELECT data FROM pieces WHERE digest = ?", [digest]).fetchone()
            if row is None or digest_of(row[0]) != digest:
                raise OSError(0, "Its saved copy is damaged")
            yield row[0]

    def add(self, snapshot: Snapshot, occasion: Occasion, previous: Snapshot | None) -> int:
        """Puts it on disk, with its pieces, in one step. `previous` is what `newest` gave."""
        [number] = self._db.execute(
            "INSERT INTO snapshots VALUES (NULL, ?, ?, ?) RETURNING number",
            [occasion.value, time.time(), msgpack.encode(snapshot)],
        ).fetchone()
        old, new = previous.entries if previous else {}, snapshot.entries
        paths = unlike(old, new)
        gone = {digest for path in paths if path in old for digest in _digests(old[path])}
        fresh = {digest for path in paths if path in new for digest in _digests(new[path])}
        if gone := (gone | self._kept) - fresh:
            gone -= {digest for entry in new.values() for digest in _digests(entry)}
        self._db.executemany("DELETE FROM retired WHERE digest = ?", zip(fresh))
        self._db.executemany(
            "INSERT OR REPLACE INTO retired VALUES (?, ?)", ((d, number - 1) for d in gone)
        )
        if occasion is Occasion.START:  # an undo may yet need the oldest
            self.drop_old()
        self._db.commit()
        return int(number)

    def end(self, number: int, touched: set[bytes]) -> None:
        self._db.execute("REPLACE INTO endings VALUES (?, ?)", [number, msgpack.encode(touched)])
        self._db.commit()

    def drop_old(self) -> None:
        last = [max(self.listed()[0].number - KEPT, 0)]
        self._db.execute(
            "DELETE FROM pieces WHERE digest IN (SELECT digest FROM retired WHERE last_use <= ?)",
            last,
        )
        self._db.execute("DELETE FROM retired WHERE last_use <= ?", last)
        self._db.execute("DELETE FROM snapshots WHERE number <= ?", last)
        self._db.execute("DELETE FROM endings WHERE number <= ?", last)
        self._db.commit()


def never_started(workdir: Path) -> SandboxError:
    return SandboxError(
        f"You have not run `saysod start` in {workdir}, so it has no snapshot. "
        "Name the folder of the start with --workdir, as the user who ran it."
    )


@contextmanager
def open_store(workdir: Path) -> Iterator[Store]:
    if not is_project(workdir):  # and a mere look must not make it one
        raise never_started(workdir)
    file = state_folder(workdir) / "snapshots.db"
    file.touch(0o600)  # it holds copies of secrets
    try:
        with closing(sqlite3.connect(file, timeout=60)) as db:
            db.execute("PRAGMA cache_size = -32000")
            if not db.execute("PRAGMA table_info(endings)").fetchall():  # or it would sync again
                db.executescript(_SCHEMA)
            yield Store(db)
    except sqlite3.Error as error:
        raise SandboxError(
            f"Cannot use the snapshots in {file}: {error}. If the disk is full, make room. "
            "Deleting that file forgets this folder's snapshots."
        ) from error


def _digests(entry: Entry) -> list[bytes]:
    content = entry.content if entry.content and entry.is_file else b""
    return [content[at : at + _DIGEST] for at in range(0, len(content), _DIGEST)]

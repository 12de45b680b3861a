"""A request's body, kept until the gate has answered: in memory if small, and otherwise on disk."""

import os
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from sayso_adapters.door.errors import TurnedAway, malformed
from sayso_adapters.door.inflating import Inflater

LARGEST = 2**30
MOST_HELD = 2 * LARGEST  # by all the calls of one sandbox together
PIECE = 2**18
# /tmp is often in memory, and the gate's home must not be filled up.
SPOOL_FOLDER = os.environ.get("TMPDIR", "/var/tmp")


def too_large(limit: int = LARGEST) -> TurnedAway:
    words = f"The body is over the door's limit of {limit // 2**20:,} MB. Send it in smaller parts."
    return TurnedAway(413, "too_large", words)


class Body(AbstractContextManager["Body"]):
    _held = 0

    def __init__(self) -> None:
        self.size = 0
        self._file = cast(BinaryIO, SpooledTemporaryFile(PIECE // 4, dir=SPOOL_FOLDER))  # noqa: SIM115

    def __exit__(self, *_: object) -> None:
        Body._held -= self.size
        self._file.close()

    def add(self, piece: bytes) -> None:
        if self.size + len(piece) > LARGEST:
            raise too_large()
        try:
            if Body._held + len(piece) > MOST_HELD:
                raise OSError
            self._file.write(piece)
        except OSError:
            words = "The door has no room for this body now. Try again when other uploads are over."
            raise TurnedAway(503, "no_room", words) from None
        self.size += len(piece)
        Body._held += len(piece)

    def rewound(self) -> BinaryIO:
        self._file.seek(0)
        return self._file

    def pieces(self) -> Iterator[bytes]:
        file = self.rewound()
        return iter(lambda: file.read(PIECE), b"")

    def start(self, most: int) -> bytes:
        return self.rewound().read(most)

    @contextmanager
    def decoded(self, coding: str, most: int = LARGEST) -> Iterator["Body"]:
        if not coding:
            yield self
            return
        with Body() as plain:
            try:
                inflater = Inflater(coding)
                for part in chain.from_iterable(map(inflater.feed, self.pieces())):
                    if plain.size + len(part) > most:
                        raise too_large(most)
                    plain.add(part)
                inflater.finish()
            except zlib.error:
                raise malformed("The body is not in the Content-Encoding that it names.") from None
            yield plain

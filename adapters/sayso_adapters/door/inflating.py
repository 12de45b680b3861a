"""Undoes gzip or deflate a bounded piece at a time, however far the data expands."""

import zlib
from collections.abc import Iterator

CODINGS = ("gzip", "x-gzip", "deflate")
_MOST_AT_ONCE = 2**18
_EITHER_HEADER = zlib.MAX_WBITS | 32


class Inflater:
    """Raises zlib.error."""

    def __init__(self, coding: str) -> None:
        if coding not in CODINGS:
            raise zlib.error
        self._inflating = zlib.decompressobj(_EITHER_HEADER)
        self._has_begun = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        part = b""
        while data or (len(part) == _MOST_AT_ONCE and not self._inflating.eof):
            self._has_begun = True
            if self._inflating.eof:  # gzip may hold several members
                self._inflating = zlib.decompressobj(_EITHER_HEADER)
            part = self._inflating.decompress(data, _MOST_AT_ONCE)
            is_over = self._inflating.eof
            data = self._inflating.unused_data if is_over else self._inflating.unconsumed_tail
            yield part

    def finish(self) -> None:
        if self._has_begun and not self._inflating.eof:
            raise zlib.error

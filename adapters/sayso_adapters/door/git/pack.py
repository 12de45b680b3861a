"""Unpacks a pack into a scratch file, and works out each object's id from its content.

dulwich's own reader holds each object in memory and trusts the sizes that a pack declares.
"""

import hashlib
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from dulwich.pack import OFS_DELTA, REF_DELTA, read_pack_header

from sayso_adapters.door.git import limits
from sayso_adapters.door.git.delta import apply_delta, read_number, read_sizes
from sayso_adapters.door.git.limits import Budget, malformed, over_limit
from sayso_gate.errors import Refusal

_TYPES = {1: "commit", 2: "tree", 3: "blob", 4: "tag"}
_CHUNK = 1 << 16
_LONGEST_ENTRY_HEAD = 48


class Stored(NamedTuple):
    type: str
    start: int  # in the scratch file
    size: int


class Pack:
    def __init__(self, body: BinaryIO, hash_name: str, scratch: BinaryIO) -> None:
        self.objects: dict[str, Stored] = {}
        self.id_size = hashlib.new(hash_name).digest_size
        self._body = body
        self._hash_name = hash_name
        self._scratch = scratch
        self._unpacked = Budget(limits.MAX_UNPACKED_BYTES, "once unpacked")
        self._ids_by_offset: dict[int, str] = {}
        # By the offset or the id of their base: each delta's own offset, and its bytes.
        self._deltas: defaultdict[int | str, list[tuple[int, Stored]]] = defaultdict(list)

    def unpack(self) -> None:
        """Reads the body from where it stands, up to the end of the pack."""
        start = self._body.tell()
        try:
            _, count = read_pack_header(self._body.read)
        except (AssertionError, ValueError) as error:
            raise malformed("its pack is missing") from error
        if count > limits.MAX_OBJECTS:
            raise over_limit(limits.MAX_OBJECTS, "objects")
        for _ in range(count):
            self._read_entry()
        self._check_ending(start)
        self._resolve_deltas()

    def type_of(self, object_id: str) -> str | None:
        stored = self.objects.get(object_id)
        return stored.type if stored else None

    def content(self, object_id: str) -> bytes:
        stored = self.objects[object_id]
        return self._read(stored, 0, stored.size)

    def _read_entry(self) -> None:
        offset = self._body.tell()
        head = self._body.read(_LONGEST_ENTRY_HEAD)
        number, at = read_number(head, 0)
        code, size = number >> 4 & 7, number >> 7 << 4 | number & 15
        self._unpacked.spend(size)
        base: int | str
        if code in _TYPES:
            self._add(offset, _TYPES[code], size, self._inflate(offset + at))
            return
        if code == OFS_DELTA:
            distance, at = _read_distance(head, at)
            base = offset - distance
        elif code == REF_DELTA:
            base, at = head[at : at + self.id_size].hex(), at + self.id_size
        else:
            raise malformed("its pack holds an object of an unknown type")
        delta = self._store("delta", size, self._inflate(offset + at))
        # Counted now, so that a bomb is refused before any of it is built.
        self._unpacked.spend(read_sizes(partial(self._read, delta))[1])
        self._deltas[base].append((offset, delta))

    def _inflate(self, offset: int) -> Iterator[bytes]:
        self._body.seek(offset)
        stream = zlib.decompressobj()
        while not stream.eof:
            packed = stream.unconsumed_tail or self._body.read(4096)
            if not packed:
                raise malformed("its pack is cut short")
            try:
                yield stream.decompress(packed, _CHUNK)
            except zlib.error:
                raise malformed("an object in its pack is damaged") from None
        self._body.seek(-len(stream.unused_data), os.SEEK_CUR)

    def _check_ending(self, start: int) -> None:
        end = self._body.tell()
        self._body.seek(start)
        checksum = hashlib.new(self._hash_name)
        for offset in range(start, end, _CHUNK):
            checksum.update(self._body.read(min(_CHUNK, end - offset)))
        if self._body.read(self.id_size) != checksum.digest():
            raise malformed("its pack does not match its checksum")

    def _resolve_deltas(self) -> None:
        steps = Budget(limits.MAX_DELTA_STEPS, "delta instructions")
        ready = list(self._ids_by_offset)
        while ready and self._deltas:
            base_offset = ready.pop()
            base_id = self._ids_by_offset[base_offset]
            base = self.objects[base_id]
            for offset, delta in self._deltas.pop(base_offset, []) + self._deltas.pop(base_id, []):
                read_delta = partial(self._read, delta)
                base_size, size, start = read_sizes(read_delta)
                if base_size != base.size:
                    raise malformed("a delta in its pack does not fit its base")
                pieces = apply_delta(partial(self._read, base), read_delta, start, steps)
                self._add(offset, base.type, size, pieces)
                ready.append(offset)
        if self._deltas:
            raise Refusal(
                "invalid",
                "This push holds changes to objects that it does not hold, so sayso cannot read "
                "it. Push with --no-thin.",
            )

    def _add(self, offset: int, object_type: str, size: int, pieces: Iterable[bytes]) -> None:
        if object_type != "blob" and size > limits.MAX_PARSED_OBJECT:
            raise Refusal(
                "invalid",
                f"A {object_type} in this push is over the limit of "
                f"{limits.MAX_PARSED_OBJECT // limits.MIB} MiB. Make it smaller.",
            )
        digest = hashlib.new(self._hash_name, f"{object_type} {size}\0".encode())

        def hashed() -> Iterator[bytes]:
            for piece in pieces:
                digest.update(piece)
                yield piece

        stored = self._store(object_type, size, hashed())
        object_id = digest.hexdigest()
        if object_id in self.objects:
            raise malformed("its pack holds one object twice")
        self.objects[object_id] = stored
        self._ids_by_offset[offset] = object_id

    def _store(self, object_type: str, size: int, pieces: Iterable[bytes]) -> Stored:
        start, written = self._scratch.tell(), 0
        for piece in pieces:
            written += self._scratch.write(piece)
            if written > size:
                break
        if written != size:
            raise malformed("an object in its pack is not of the size that it declares")
        self._scratch.flush()
        return Stored(object_type, start, size)

    def _read(self, stored: Stored, offset: int, most: int) -> bytes:
        length = max(0, min(most, stored.size - offset))
        return os.pread(self._scratch.fileno(), length, stored.start + offset)


def _read_distance(head: bytes, at: int) -> tuple[int, int]:
    """How far back a delta's base starts. Unlike a size, it comes highest bits first."""
    _, end = read_number(head, at)
    distance = -1
    for byte in head[at:end]:
        distance = (distance + 1) << 7 | byte & 0x7F
    return distance, end

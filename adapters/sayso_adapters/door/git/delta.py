"""Git's deltas, applied piece by piece, so that a large file never has to fit in memory."""

from collections.abc import Callable, Iterator

from sayso_adapters.door.git.limits import Budget, malformed

Reader = Callable[[int, int], bytes]  # gives at most so many bytes, from an offset

_WINDOW = 1 << 16
_LONGEST_STEP = 128
_LONGEST_NUMBER = 9
# For each copy instruction, where the bytes that follow it go in its offset and length.
_SHIFTS = [[8 * bit for bit in range(7) if code >> bit & 1] for code in range(128)]


def read_number(data: bytes, at: int) -> tuple[int, int]:
    """A number of seven bits to the byte, lowest first, and where it ends."""
    number = 0
    for index, byte in enumerate(data[at : at + _LONGEST_NUMBER]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise malformed("a size in its pack has no end")


def read_sizes(delta: Reader) -> tuple[int, int, int]:
    """The size of the base, the size of the result, and where the instructions start."""
    head = delta(0, 2 * _LONGEST_NUMBER)
    base_size, at = read_number(head, 0)
    return base_size, *read_number(head, at)


def apply_delta(base: Reader, delta: Reader, start: int, steps: Budget) -> Iterator[bytes]:
    while window := delta(start, _WINDOW + _LONGEST_STEP):
        at, end = 0, min(len(window), _WINDOW)
        while at < end:
            steps.spend()
            code = window[at]
            at += 1
            if code < 0x80:
                piece, length = window[at : at + code], code
                at += code
            else:
                shifts = _SHIFTS[code & 0x7F]
                place = 0
                for byte, shift in zip(window[at : at + len(shifts)], shifts, strict=False):
                    place |= byte << shift
                at += len(shifts)
                length = place >> 32 or 0x10000
                piece = base(place & 0xFFFFFFFF, length)
            if not code or len(piece) != length or at > len(window):
                raise malformed("a delta in its pack is damaged")
            yield piece
        start += at

"""Ids sort by when they were made, so a span of time is a span of ids."""

FIRST_ID = "00000000-0000-0000-0000-000000000000"
LAST_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff"


def time_in(request_id: str) -> float:
    return int(request_id.replace("-", "").ljust(12, "0")[:12], 16) / 1000


def id_at(seconds: float) -> str:
    """It sorts before each id of that millisecond, and can serve as a cursor."""
    digits = f"{max(round(seconds * 1000), 0):012x}"
    return f"{digits[:8]}-{digits[8:]}{FIRST_ID[13:]}"

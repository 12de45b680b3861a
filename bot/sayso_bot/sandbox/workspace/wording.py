"""Short lists, for the lines that are printed at the start and at exit."""

from collections.abc import Iterable
from pathlib import Path

MOST_LISTED = 8


def listed(names: Iterable[str | Path], within: Path | None = None) -> str:
    texts = sorted({str(name).removeprefix(f"{within}/") for name in names})
    rest = f" and {len(texts) - MOST_LISTED:,} more" if len(texts) > MOST_LISTED else ""
    return ", ".join(texts[:MOST_LISTED]) + rest


def short(ref: str) -> str:
    return ref.split("/", 2)[-1]

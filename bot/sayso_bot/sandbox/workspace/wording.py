"""Short lists, for the lines that are printed at the start and at exit."""

from collections.abc import Iterable
from pathlib import Path

_MOST = 8


def listed(names: Iterable[str | Path], within: Path | None = None) -> str:
    texts = sorted({str(name).removeprefix(f"{within}/") for name in names})
    rest = f" and {len(texts) - _MOST:,} more" if len(texts) > _MOST else ""
    return ", ".join(texts[:_MOST]) + rest


def short(ref: str) -> str:
    return ref.split("/", 2)[-1]

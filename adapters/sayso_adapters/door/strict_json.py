"""Reads a JSON body only if every server would read it in the same way."""

import json
from typing import Any, NoReturn


def loads(body: bytes) -> Any:
    """Raises ValueError or RecursionError."""
    return json.loads(body.decode(), object_pairs_hook=_without_repeats, parse_constant=_refuse)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(table := dict(pairs)) < len(pairs):
        _refuse("a key is repeated, and servers differ in which value they take")
    return table


def _refuse(what: str) -> NoReturn:
    raise ValueError(what)

"""A small language for the JSON that a call may hold.

A dict allows only its keys, and a list's one item is the shape of every item. Null fits anywhere.
"""

import re
from collections.abc import Callable, Iterator, Mapping

from sayso_gate.site import WEB_SEARCH

Check = Callable[[object, str], Iterator[str]]
Shape = Mapping[str, "Shape"] | list["Shape"] | Check

_LONGEST_NAME = 60


def objections(value: object, shape: Shape, where: str) -> Iterator[str]:
    if value is None:
        return
    if callable(shape):
        yield from shape(value, where)
    elif isinstance(shape, list) and isinstance(value, list):
        for item in value:
            yield from objections(item, shape[0], where)
    elif isinstance(shape, Mapping) and isinstance(value, dict):
        for key, item in value.items():
            if (inner := shape.get(key, unknown)) is not anything:
                yield from objections(item, inner, f"{where}.{key[:_LONGEST_NAME]}")
    else:
        yield from unknown(value, where)


def anything(value: object, where: str) -> Iterator[str]:
    """For what the provider takes as text or as a setting, whatever it holds."""
    yield from ()


def unknown(value: object, where: str) -> Iterator[str]:
    # A card shows this as a warning, so the call's own words in it must not make a sentence.
    name = re.split(r"[^\w.=:/-]", where[1:][-3 * _LONGEST_NAME :], flags=re.ASCII)
    what = f'"{name[0]}{"…" * (len(name) > 1)}"' if where else "a body of an unknown form"
    yield f"It has {what}, with which the provider may fetch, store or reach something."


def web_search(value: object, where: str) -> Iterator[str]:
    yield WEB_SEARCH


def free(names: str) -> dict[str, Shape]:
    return dict.fromkeys(names.split(), anything)


def matching(pattern: str) -> Check:
    def check(value: object, where: str) -> Iterator[str]:
        if not (isinstance(value, str) and re.match(pattern, value)):
            yield from unknown(value, f"{where}={str(value)[:_LONGEST_NAME]}")

    return check


def text_or(shape: Shape) -> Check:
    return lambda value, where: objections(None if isinstance(value, str) else value, shape, where)


def by_type(shapes: Mapping[str, Shape], *, untyped: str = "") -> Check:
    """An object whose `type` says what it is. A date at the end of a type is its version."""

    def check(value: object, where: str) -> Iterator[str]:
        kind = value.get("type", untyped) if isinstance(value, dict) else None
        if not isinstance(kind, str) or not isinstance(value, dict):
            return unknown(value, where)
        shape = shapes.get(kind) or shapes.get(re.sub(r"_\d{4}_?\d\d_?\d\d$", "", kind))
        if shape is None:
            return unknown(value, f"{where}.type={kind[:_LONGEST_NAME]}")
        # A flag or a number names no place, and agents add new ones with each release.
        rest = {k: v for k, v in value.items() if k != "type" and not isinstance(v, int | float)}
        return objections(rest, shape, where)

    return check


INLINE_DATA = matching(r"data:[\w.+-]+/[\w.+-]+;base64,")
# Some models search or browse with no tool in the call.
MODEL_NAME = matching(r"(?is)(?!.*(search|online|sonar|perplexity|compound|preset))")

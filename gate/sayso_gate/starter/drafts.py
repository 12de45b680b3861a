"""The wording and the reach of the starter policy's offers."""

import posixpath
import re
from collections.abc import Iterator

from sayso_gate.offer import Draft, Scope
from sayso_gate.starter.facts import Place

# The system's folders are too mixed to offer whole, and the system's files are not for editing.
_TOO_WIDE = re.compile(r"/[^/]*|/(?:home|Users|private)/[^/]*|/(?:etc|proc|dev|sys|run|boot)/.*")
_SYSTEM = re.compile(
    r"/(?:private/)?(?:etc|proc|dev|sys|run|boot|usr|s?bin|lib\w*|opt|var(?!/(?:folders|tmp)))/.*"
)


def draft(may: str, *bound_to: object) -> Draft:
    return Draft("", "", Scope.PROJECT, may, bound_to)


def short(path: str, home: str) -> str:
    return f"~{path[len(home) :]}" if path.startswith(f"{home}/") else path


def for_outside(place: Place, home: str, *, is_change: bool) -> tuple[Draft, ...]:
    if place.is_elsewhere or (is_change and _SYSTEM.fullmatch(place.path)):
        return ()
    folders = [each for each in place.folders if not _TOO_WIDE.fullmatch(each)]
    paths = folders or [place.path] * (not place.is_folder)
    verb, key = ("read and edit", "edit") if is_change else ("read", "read")
    return tuple(draft(f"{verb} `{short(each, home)}`", key, each) for each in paths)


def around(path: str, *, is_change: bool) -> Iterator[tuple[object, ...]]:
    """The grants on this path, or on a folder above it, that would cover it."""
    while path != posixpath.dirname(path):
        yield from [("edit", path)] if is_change else [("read", path), ("edit", path)]
        path = posixpath.dirname(path)

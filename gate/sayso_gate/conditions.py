"""Conditions on params. Each holds, fails, or cannot be told (None), which is never a yes."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property
from typing import Any, Literal

from sayso_gate.action import Params

Test = Literal["one_of", "at_least", "at_most", "glob", "under", "like"]
Quantifier = Literal["all", "any", "none"]
Scalar = str | int | float | bool

LONGEST = 200_000  # characters; matching more would hold up every other change
_DETOUR = re.compile(r"(?<![^/])\./|(?<=[^:]/)/|(?<=^/)/")  # what `a/./b` and `a//b` add to `a/b`


@dataclass(frozen=True)
class Condition:
    path: tuple[str, ...]
    test: Test
    values: tuple[Scalar, ...]  # it holds if it holds for any of them
    of_list: Quantifier | None = None  # the param is a list, and so many of its items must pass

    def holds(self, params: Params) -> bool | None:
        found: Any = params
        for key in self.path:
            found = found.get(key) if isinstance(found, dict) else None
        items = found if isinstance(found, list) else [found]
        if sum(len(item) for item in items if isinstance(item, str)) > LONGEST:
            return None
        if self.of_list is None:
            return self._holds_for(found)
        if not isinstance(found, list):
            return None
        answers = {self._holds_for(item) for item in found}
        if (self.of_list != "all") in answers:  # one such item settles it
            return self.of_list == "any"
        return None if None in answers else self.of_list != "any"

    def _holds_for(self, found: Any) -> bool | None:
        if self.test in ("glob", "under", "like"):
            # `a/../b` may lead anywhere, so a test of its text says nothing.
            is_testable = isinstance(found, str) and "/../" not in f"/{found}/"
            return self._matches(found) if is_testable else None
        comparable = [value for value in self.values if _kind(value) is _kind(found)]
        if not comparable:
            return None
        if self.test == "one_of":
            return found in comparable
        return any(
            found >= each if self.test == "at_least" else found <= each for each in comparable
        )

    def _matches(self, text: str) -> bool | None:
        if self.test != "glob":
            path = _tidy(text)
            return bool(self._pattern.match(path.casefold() if self.test == "like" else path))
        as_written, direct = (bool(self._pattern.match(t)) for t in (text, _DETOUR.sub("", text)))
        return as_written if as_written == direct else None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """All the values as one expression, since a list may hold thousands of paths."""
        texts = [str(value) for value in self.values]
        if self.test == "under":
            return re.compile("|".join(rf"{re.escape(_tidy(t).rstrip('/'))}(/|\Z)" for t in texts))
        if self.test == "like":
            texts = [text.casefold() + inside for text in texts for inside in ("", "/*")]
        return re.compile("|".join(map(translate, texts)))

    def __str__(self) -> str:
        return f"{'.'.join(self.path)} {self.of_list or 'is'} {self.test} {list(self.values)}"


def all_hold(conditions: Iterable[Condition], params: Params) -> bool | None:
    answers = {condition.holds(params) for condition in conditions}
    return False if False in answers else None if None in answers else True


def _kind(value: object) -> type:
    return float if type(value) is int else type(value)  # and True is not 1


def _tidy(path: str) -> str:
    return posixpath.normpath(path).replace("//", "/")

"""Conditions on params. Each holds, fails, or cannot be told (None), which is never a yes."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import translate
from functools import cached_property
from typing import Any, Literal

from sayso_gate.action import Params
from sayso_gate.pattern import fixed_part
from sayso_gate.retyping import retyped

Test = Literal["one_of", "at_least", "at_most", "glob", "under", "like"]
Quantifier = Literal["all", "any", "none"]
Scalar = str | int | float | bool

TEXT_TESTS = ("glob", "under", "like")
LONGEST = 200_000  # characters; matching more would hold up every other change
DETOUR = re.compile(r"(?<![^/])\./|(?<=[^:]/)/|(?<=^/)/")  # what `a/./b` and `a//b` add to `a/b`


@dataclass(frozen=True)
class Condition:
    path: tuple[str, ...]
    test: Test
    values: tuple[Scalar, ...]  # it holds if it holds for any of them
    of_list: Quantifier | None = None  # the param is a list, and so many of its items must pass
    types: frozenset[type] = field(init=False)  # compared too, because to Python True equals 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "types", frozenset(map(type_of, self.values)))

    @cached_property
    def retyped(self) -> "Condition":
        path = tuple(retyped(key).strip() for key in self.path)
        values = (_retyped(value, strip=self.test != "glob") for value in self.values)
        return replace(self, path=path, values=tuple(values))

    def holds(self, found: "Found") -> bool | None:
        if found.is_too_long or found.is_list != (self.of_list is not None):
            return None
        answers = self._text_answers(found) if self.test in TEXT_TESTS else self._answers(found)
        if self.of_list is None:
            return answers.pop()
        if (self.of_list != "all") in answers:  # one such item settles it
            return self.of_list == "any"
        return None if None in answers else self.of_list != "any"

    def _answers(self, found: "Found") -> set[bool | None]:
        answers: set[bool | None] = set()
        for kind, items in found.by_type.items():
            values: set[Any] = {value for value in self.values if type_of(value) is kind}
            if not values:
                answers.add(None)
            elif self.test == "one_of":
                answers |= {not values.isdisjoint(items), values.issuperset(items)}
            elif self.test == "at_least":
                answers |= {item >= min(values) for item in found.extremes}
            else:
                answers |= {item <= max(values) for item in found.extremes}
        return answers

    def _text_answers(self, found: "Found") -> set[bool | None]:
        answers: set[bool | None] = {None} if found.has_untestable else set()
        texts = found.texts(self.test)
        if not any(part in texts.joined for part in self._fixed_parts):
            return answers | ({False} if texts.joined else set())
        match = self._pattern.match
        answers.update(map(bool, map(match, texts.direct)))
        for written, direct in texts.indirect:
            is_match = bool(match(direct))
            answers.add(is_match if is_match == bool(match(written)) else None)
        return answers

    @cached_property
    def _texts(self) -> list[str]:
        texts = [str(value) for value in self.values]
        if self.test == "under":
            return [_tidy(text).rstrip("/") for text in texts]
        return [text.casefold() for text in texts] if self.test == "like" else texts

    @cached_property
    def _fixed_parts(self) -> list[str]:
        return self._texts if self.test == "under" else list(map(fixed_part, self._texts))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """All the values as one expression, since a list may hold thousands of paths."""
        if self.test == "under":
            return re.compile("|".join(rf"{re.escape(text)}(/|\Z)" for text in self._texts))
        endings = ("", "/*") if self.test == "like" else ("",)
        return re.compile("|".join(translate(t + end) for t in self._texts for end in endings))

    def __str__(self) -> str:
        return f"{'.'.join(self.path)} {self.of_list or 'is'} {self.test} {list(self.values)}"


class _Texts:
    """Texts in the form that one test matches."""

    def __init__(self, texts: Iterable[str], test: Test) -> None:
        if test == "glob":
            pairs = [(text, DETOUR.sub("", text)) for text in texts]
        else:
            fold: Callable[[str], str] = str.casefold if test == "like" else str
            pairs = [(path, path) for path in map(fold, map(_tidy, texts))]
        self.direct = [written for written, direct in pairs if written == direct]
        self.indirect = [pair for pair in pairs if pair[0] != pair[1]]
        self.joined = "".join(f"{text}\0" for pair in pairs for text in set(pair))


class Found:
    """The value at one path, made ready once for all the conditions that test it."""

    def __init__(self, value: Any, *, retype: bool) -> None:
        self.is_list = isinstance(value, list)
        items = value if self.is_list else [value]
        self.is_too_long = sum(len(item) for item in items if isinstance(item, str)) > LONGEST
        self.by_type: dict[type, set[Any]] = {}
        for item in () if self.is_too_long else items:
            scalar = None if isinstance(item, dict | list) else item
            self.by_type.setdefault(type_of(item), set()).add(
                _retyped(scalar, strip=True) if retype else scalar
            )
        numbers, texts = self.by_type.get(float), self.by_type.get(str, ())
        self.extremes = (min(numbers), max(numbers)) if numbers else ()
        # `a/../b` may lead anywhere, so a test of its text says nothing.
        self._testable = [text for text in texts if not has_dots(text)]
        self.has_untestable = len(self._testable) < sum(map(len, self.by_type.values()))
        self._texts: dict[Test, _Texts] = {}

    def texts(self, test: Test) -> _Texts:
        if test not in self._texts:
            self._texts[test] = _Texts(self._testable, test)
        return self._texts[test]


class Tester:
    """Tests one ask's params, and each condition only once, however many rules share it."""

    def __init__(self, params: Params, *, retype: bool = False) -> None:
        self._params, self._retype = params, retype
        self._found: dict[tuple[str, ...], Found] = {}
        self._answers: dict[Condition, bool | None] = {}

    def holds(self, condition: Condition) -> bool | None:
        if condition not in self._answers:
            tested = condition.retyped if self._retype else condition
            self._answers[condition] = tested.holds(self._at(tested.path))
        return self._answers[condition]

    def _at(self, path: tuple[str, ...]) -> Found:
        if path not in self._found:
            value: Any = self._params
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            self._found[path] = Found(value, retype=self._retype)
        return self._found[path]


def all_hold(answers: Iterable[bool | None]) -> bool | None:
    given = set(answers)
    return False if False in given else None if None in given else True


def type_of(value: object) -> type:
    return float if type(value) is int else type(value)  # and True is not 1


def has_dots(path: str) -> bool:
    return "/../" in f"/{path}/"


def _retyped(value: Any, *, strip: bool) -> Any:
    if not isinstance(value, str):
        return value
    return retyped(value).strip() if strip else retyped(value)


def _tidy(path: str) -> str:
    return posixpath.normpath(path).replace("//", "/")

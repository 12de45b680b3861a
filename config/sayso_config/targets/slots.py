"""The two kinds of slot in a target.

Config is static; whatever an agent sends is fluid. A `Static` can only ever give back a string
that the operator wrote. Only a `Content` or a `Shape` puts fluid values in its result.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

from sayso_gate.action import Params
from sayso_gate.errors import Refusal

_PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w.-]*)\}", re.ASCII)


def names_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield from _PLACEHOLDER.findall(value)
    elif isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from names_in(part)


def require_static(value: Any) -> Any:
    if name := next(names_in(value), None):
        raise ValueError(
            f"fluid_to_static_sink: an agent's {{{name}}} may not fill this. Write a fixed value "
            f'or, where the slot takes them, {{ param = "{name}", choices = {{ NAME = "VALUE" }} }}'
        )
    return value


def param(params: Params, name: str) -> Any:
    if name not in params:
        raise Refusal("invalid", f"params.{name}: this target needs it")
    return params[name]


@dataclass(frozen=True, slots=True)
class Static:
    choices: Mapping[str, str]
    param: str | None = None  # by which the agent proposes one of several

    @classmethod
    def of(cls, value: object) -> "Static":
        match require_static(value):
            case str(fixed):
                return cls({"": fixed})
            case {"param": str(name), "choices": dict(choices), **rest} if choices and not rest:
                if all(isinstance(choice, str) for choice in choices.values()):
                    return cls(choices, name)
        raise ValueError('write text, or { param = "NAME", choices = { NAME = "VALUE" } }')

    @property
    def names(self) -> set[str]:
        return {self.param} if self.param else set()

    @property
    def values(self) -> list[str]:
        return list(self.choices.values())

    def pick(self, params: Params) -> str:
        chosen = param(params, self.param) if self.param else ""
        if not isinstance(chosen, str) or chosen not in self.choices:
            raise Refusal("invalid", f"params.{self.param}: name one of {', '.join(self.choices)}")
        return self.choices[chosen]


@dataclass(frozen=True, slots=True)
class Content:
    """Text in which each {name} takes params.name. What is filled in is never read again."""

    template: str

    @classmethod
    def of(cls, value: object) -> "Content":
        if not isinstance(value, str):
            raise ValueError("write this as text, in quotes")
        return cls(value)

    @property
    def names(self) -> set[str]:
        return set(names_in(self.template))

    def fill(self, params: Params, encode: Callable[[str], str] = str) -> str:
        def filled(found: re.Match[str]) -> str:
            value = param(params, found[1])
            if isinstance(value, dict | list) or value is None:
                raise Refusal("invalid", f"params.{found[1]}: give text, a number or a boolean")
            return encode(value if isinstance(value, str) else json.dumps(value))

        return _PLACEHOLDER.sub(filled, self.template)


@dataclass(frozen=True, slots=True)
class Shape:
    """JSON with fixed keys. A value that is just "{name}" keeps the param's type."""

    root: Any  # dicts and lists of Static, Content and constants

    @classmethod
    def of(cls, value: object) -> "Shape":
        return cls(_shaped(value))

    @property
    def slots(self) -> list[Static | Content]:
        return list(_slots(self.root))

    @property
    def fluid_names(self) -> set[str]:
        return {name for s in self.slots if isinstance(s, Content) for name in s.names}

    def fill(self, params: Params) -> Any:
        return _filled(self.root, params)


def _shaped(value: object) -> Any:
    match value:
        case {"param": str(), "choices": dict()}:
            return Static.of(value)
        case dict():
            return {require_static(key): _shaped(child) for key, child in value.items()}
        case list():
            return [_shaped(child) for child in value]
        case str():
            return Content(value)
        case bool() | int() | float():
            return value
    raise ValueError("JSON has no dates or times: write this one in quotes")


def _slots(node: Any) -> Iterator[Static | Content]:
    if isinstance(node, Static | Content):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _slots(child)


def _filled(node: Any, params: Params) -> Any:
    match node:
        case dict():
            return {key: _filled(child, params) for key, child in node.items()}
        case list():
            return [_filled(child, params) for child in node]
        case Static():
            return node.pick(params)
        case Content():
            whole = _PLACEHOLDER.fullmatch(node.template)
            return param(params, whole[1]) if whole else node.fill(params)
    return node


def static(pattern: str, fix: str) -> PlainValidator:
    """A static slot, each of whose values has this shape."""

    def check(value: object) -> Static:
        slot = Static.of(value)
        if not all(re.fullmatch(pattern, each, re.ASCII) for each in slot.values):
            raise ValueError(fix)
        return slot

    return PlainValidator(check)


ContentSlot = Annotated[Content, PlainValidator(Content.of)]
ShapeSlot = Annotated[Shape, PlainValidator(Shape.of)]

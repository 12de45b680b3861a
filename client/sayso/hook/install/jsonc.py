"""Edits JSON in place, so that its comments, commas, spacing and line ends all stay."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Key = str | int
BOM = "\ufeff"

_GAP = re.compile(r"(?:[ \t\r\n]++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = json.JSONDecoder()


@dataclass
class _Node:
    start: int  # of its key, if it has one
    value_start: int
    end: int = 0
    comma: int | None = None  # where the one after it is
    value: Any = None
    members: dict[Key, "_Node"] = field(default_factory=dict)


def loads(text: str) -> Any:
    """Raises ValueError. A file with nothing in it is an empty object."""
    return _parse(_or_empty(text)).value


def put(text: str, path: Sequence[Key], value: object) -> str:
    """Set a value, making the objects on the way to it. An index past a list's end appends."""
    text = _or_empty(text)
    node = _parse(text)
    for depth, key in enumerate(path):
        if key not in node.members:
            for outer in reversed(path[depth + 1 :]):
                value = [value] if isinstance(outer, int) else {outer: value}
            return _append(text, node, key, value)
        node = node.members[key]
    if node.value == value:
        return text
    written = _written(text, value, _indent_at(text, node.start))
    return text[: node.value_start] + written + text[node.end :]


def remove(text: str, path: Sequence[Key]) -> str:
    parent = _parse(text)
    for key in path[:-1]:
        parent = parent.members[key]
    node = parent.members.pop(path[-1])
    start = len(text[: node.start].rstrip(" \t"))
    rest = text[node.end :]
    if node.comma is not None:
        rest = text[node.end : node.comma] + text[node.comma + 1 :]
    head = text[:start]
    if re.match(r"[ \t]*\r?\n", rest):
        head = head.removesuffix("\n").removesuffix("\r")
    elif head.endswith("\n"):
        head = text[: node.start]
    if node.comma is None and parent.members:
        comma = [*parent.members.values()][-1].comma or 0
        head = head[:comma] + head[comma + 1 :]
    if not (parent.members or head[parent.value_start + 1 :].strip()) and rest.lstrip()[0] in "]}":
        head, rest = head.rstrip(), rest.lstrip()
    return head + rest


def _or_empty(text: str) -> str:
    if _skip(text, text.startswith(BOM)) < len(text):
        return text
    kept = text if text.removeprefix(BOM).strip() else BOM * text.startswith(BOM)
    return kept + "\n" * bool(kept.removeprefix(BOM) and not kept.endswith("\n")) + "{}\n"


def _append(text: str, parent: _Node, key: Key, value: object) -> str:
    if not isinstance(parent.value, list if isinstance(key, int) else dict):
        raise TypeError(key)
    last = next(reversed(parent.members.values()), None)
    outer = _indent_at(text, parent.start)
    begins_line = last and not text[: last.start].rpartition("\n")[2].strip()
    indent = _indent_at(text, last.start) if last and begins_line else outer + _step(text)
    name = "" if isinstance(key, int) else f"{json.dumps(key)}: "
    member = _line_end(text) + indent + name + _written(text, value, indent)
    head = text[: parent.end - 1].rstrip()  # after any comment, which belongs to what is there
    tail = text[len(head) :]
    if last and last.comma is not None:
        member += ","
    elif last:
        head = f"{head[: last.end]},{head[last.end :]}"
    elif len(head) + 1 == parent.end:
        member += _line_end(text) + outer
    return head + member + tail


def _written(text: str, value: object, indent: str) -> str:
    lines = json.dumps(value, indent=_step(text), ensure_ascii=False)
    return lines.replace("\n", _line_end(text) + indent)


def _step(text: str) -> str:
    found = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    return found[0] if found else "  "


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent_at(text: str, position: int) -> str:
    line = text[:position].rpartition("\n")[2]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _parse(text: str) -> _Node:
    start = _skip(text, text.startswith(BOM))
    try:
        node = _value(text, start, start)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if (rest := _skip(text, node.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, rest)
    return node


def _value(text: str, start: int, at: int) -> _Node:
    node = _Node(start, at)
    if not (closer := {"{": "}", "[": "]"}.get(text[at : at + 1])):
        node.value, node.end = _SCALAR.raw_decode(text, at)
        return node
    at = _skip(text, at + 1)
    while not text.startswith(closer, at):
        key, value_at = _key(text, at) if closer == "}" else (len(node.members), at)
        if key in node.members:
            raise json.JSONDecodeError("A key appears twice", text, at)
        member = node.members[key] = _value(text, at, value_at)
        at = _skip(text, member.end)
        if text.startswith(",", at):
            member.comma, at = at, _skip(text, at + 1)
        elif not text.startswith(closer, at):
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
    values = {key: member.value for key, member in node.members.items()}
    node.value, node.end = values if closer == "}" else [*values.values()], at + 1
    return node


def _key(text: str, at: int) -> tuple[Key, int]:
    key, end = _SCALAR.raw_decode(text, at)
    if not (isinstance(key, str) and text.startswith(":", colon := _skip(text, end))):
        raise json.JSONDecodeError("Expecting a name in quotes, and ':'", text, at)
    return key, _skip(text, colon + 1)


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at

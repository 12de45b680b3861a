"""Finds out from Codex's transcript whether a command is about to ask to leave the sandbox.

Codex tells its hook so only after the first answer, and a card has to say it before. The model
wrote what is read here, so it is only a hint: it can add a question, and never spares one.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

TAIL = 1 << 18  # bytes
_TEXT = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_TOKEN = rf"(?s)(\b\w++|{_TEXT})(?:\s*+:\s*+({_TEXT}))?|[{{}}]"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def justification(transcript: object, command: object) -> str | None:
    """None unless the command asks to leave the sandbox. Empty if it does not say why."""
    for source in _open_calls(transcript):
        if "sandbox_permissions" not in source:
            continue
        objects = list(_objects(source))
        same = [each for each in objects if each.get("cmd", each.get("command")) == command]
        for each in same or [each for each in objects if "cmd" not in each]:
            if each.get("sandbox_permissions", "use_default") != "use_default":
                return each.get("justification", "")
    return None


def _open_calls(transcript: object) -> Iterator[str]:
    """The JSON or JavaScript of the model's latest calls that have no result yet."""
    if not (isinstance(transcript, str) and os.path.isfile(transcript)):  # noqa: PTH113
        return
    with open(transcript, "rb") as file:  # noqa: PTH123
        file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL))
        lines = file.read().splitlines()
    answered = set()
    for line in reversed(lines):
        if b'"call_id"' not in line:
            continue
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            item = json.loads(line)["payload"]
            if item["type"].endswith("call_output"):
                answered.add(item["call_id"])
            elif item["type"].endswith("_call") and item["call_id"] not in answered:
                yield str(item.get("input") or item.get("arguments"))


def _objects(source: str) -> Iterator[dict[str, str]]:
    """Each `{...}`, with those of its fields whose value is written out as text."""
    opened: list[dict[str, str]] = []
    for token in re.finditer(_TOKEN, source):
        if token[0] == "{":
            opened.append({})
        elif token[0] == "}" and opened:
            yield opened.pop()
        elif token[2] and opened:
            opened[-1][token[1].strip("\"'")] = _unquoted(token[2])


def _unquoted(literal: str) -> str:
    with suppress(ValueError):
        return str(json.loads(literal)).encode(errors="replace").decode()
    return re.sub(r"(?s)\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), literal[1:-1])

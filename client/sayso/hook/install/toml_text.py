"""Two small edits to TOML that keep the rest of the text. Each is checked by reading it back."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from sayso.hook.install.jsonc import BOM


def loads(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix(BOM))


def value_at(settings: Any, path: Sequence[str]) -> Any:
    for key in path:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def turned_on(text: str, path: Sequence[str]) -> str:
    """The text, with that setting true if it was false."""
    if value_at(loads(text), path) is False:
        for found in re.finditer(r"\bfalse\b", text):
            changed = f"{text[: found.start()]}true{text[found.end() :]}"
            with suppress(ValueError):
                if value_at(loads(changed), path) is True:
                    return changed
    return text


def with_table(text: str, path: Sequence[str], table: Mapping[str, str] | None) -> str:
    """Raises ValueError if the table is written in another way than under a header of its own."""
    if value_at(loads(text), path) == table:
        return text
    end = "\r\n" if "\r\n" in text else "\n"
    lines: list[str] = []
    is_inside = False
    for line in text.splitlines(keepends=True):
        if line.lstrip(f"{BOM} \t").startswith("["):
            is_inside = _is_header_of(line, path)
            if is_inside and lines and not lines[-1].strip():
                lines.pop()
        if not is_inside or line.lstrip()[:1] in ("", "#"):
            lines.append(line)
    text = "".join(lines)
    if table:
        header = ".".join(key if key.isalpha() else _quoted(key) for key in path)
        added = [f"[{header}]", *(f"{key} = {_quoted(value)}" for key, value in table.items()), ""]
        text += end * (0 if not text else 1 if text.endswith("\n") else 2) + end.join(added)
    if value_at(loads(text), path) != table:
        raise ValueError(f"`{'.'.join(path)}` is not a table with a header of its own")
    return text


def _is_header_of(line: str, path: Sequence[str]) -> bool:
    with suppress(ValueError):
        return bool(value_at(loads(line), path) == {})
    return False


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)

"""Writes an agent's values as the lines of a card's body."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from sayso_gate.cards.masking import MASK, masked, names_a_secret
from sayso_gate.cards.text import block, diff, visible

_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")


_MARGIN = 500


@dataclass(frozen=True, slots=True)
class BodyWriter:
    most: int | None
    hide_secrets: bool

    def values(self, parent: dict[str, object] | list[object], indent: str = "") -> Iterator[str]:
        match parent:
            case {"old_string": str(old), "new_string": str(new), **rest}:
                yield from self.values({str(key): value for key, value in rest.items()}, indent)
                yield f"{indent}old_string → new_string:"
                yield from diff(self.text(old), self.text(new))
                return
        pairs = parent.items() if isinstance(parent, dict) else ((None, each) for each in parent)
        for key, value in pairs:
            label = indent + ("-" if key is None else f"{self._key(key)}:")
            if key and value and isinstance(value, str | list | dict) and self.hides(key):
                yield f"{label} {MASK}"
            elif isinstance(value, dict | list) and value:
                yield label
                yield from self.values(value, indent + "  ")
            elif not isinstance(value, str):
                yield f"{label} {json.dumps(value)}"
            elif "\n" in value:
                yield f"{label}\n{block(self.text(value))}"
            else:
                # One value to a line, so a string runs to the last quote and needs no backslashes.
                yield f'{label} "{visible(self.text(value))}"'

    def _key(self, key: str) -> str:
        key = self.text(key)
        return key if _PLAIN_KEY.fullmatch(key) else visible(json.dumps(key, ensure_ascii=False))

    def words(self, *words: str) -> str:
        # Masked word by word, before quoting obscures a secret, then whole for `--token VALUE`.
        return visible(self.text(shlex.join(map(self.text, words))))

    def text(self, text: str) -> str:
        # The margin keeps a cut from splitting a secret, which would then go unrecognised.
        text = text[: self.most and self.most + _MARGIN]
        return masked(text) if self.hide_secrets else text

    def hides(self, name: str) -> bool:
        return self.hide_secrets and names_a_secret(name)

"""Writes an agent's values as the lines of a card's body."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from sayso_gate.cards.masking import MASK, masked
from sayso_gate.cards.text import block, diff, visible
from sayso_gate.detection import params
from sayso_gate.detection.patterns import NOWHERE, Context

_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_MARGIN = 500


@dataclass(frozen=True, slots=True)
class BodyWriter:
    most: int | None
    hide_secrets: bool
    secrets_erased: bool

    def values(
        self, parent: dict[str, object] | list[object], indent: str = "", around: Context = NOWHERE
    ) -> Iterator[str]:
        match parent:
            case {"old_string": str(old), "new_string": str(new), **rest}:
                yield from self.values({str(key): value for key, value in rest.items()}, indent)
                yield f"{indent}old_string → new_string:"
                yield from diff(self.text(old), self.text(new))
                return
        for label, value, context in self._children(parent, around):
            label = indent + label
            if isinstance(value, dict | list) and value:
                yield label
                yield from self.values(value, indent + "  ", context)
            elif not isinstance(value, str):
                yield f"{label} {json.dumps(value)}"
            elif (text := self.text(value, context)) == MASK != value:
                yield f"{label} {MASK}"
            elif "\n" in value:
                yield f"{label}\n{block(text)}"
            else:
                # One value to a line, so a string runs to the last quote and needs no backslashes.
                yield f'{label} "{visible(text)}"'

    def _children(
        self, parent: dict[str, object] | list[object], around: Context
    ) -> Iterator[tuple[str, object, Context]]:
        if isinstance(parent, list):
            return (("-", item, context) for item, context in params.items(parent, around))
        entries = params.entries(parent, around)
        return ((f"{self._key(key)}:", value, context) for key, value, context in entries)

    def _key(self, key: str) -> str:
        key = self.text(key)
        return key if _PLAIN_KEY.fullmatch(key) else visible(json.dumps(key, ensure_ascii=False))

    def words(self, *words: str) -> str:
        shown, length = [], 0
        for word, context in params.items(words):
            shown.append(self.word(word, context))
            length += len(shown[-1]) + 1
            if self.most and length > self.most:
                break
        return " ".join(shown)

    def word(self, word: str, context: Context) -> str:
        # It is masked before it is quoted, since quotes could break a secret up.
        text = self.text(word, context)
        return text if text == MASK != word else visible(shlex.quote(text))

    def text(self, text: str, context: Context = NOWHERE) -> str:
        # The margin keeps a cut from splitting a secret, which would then go unrecognised.
        start = text[: self.most and self.most + _MARGIN]
        shown = masked(start, context) if self.hide_secrets else start
        # A mask can bring the cut into sight, and it must not pass for the end.
        return shown if len(start) == len(text) else f"{shown}…"

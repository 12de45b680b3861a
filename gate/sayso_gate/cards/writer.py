"""Writes an agent's values as the lines of a card's body."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sayso_gate.cards.masking import MASK, masked
from sayso_gate.cards.text import GUTTER, block, cut, diff, visible
from sayso_gate.detection import params
from sayso_gate.detection.patterns import NOWHERE, Context

_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_PLAIN_PATH = re.compile(r"[\w@%+=:,./~\[\]-]+")
_MARGIN = 500
GIST_LENGTH = 100


@dataclass(frozen=True, slots=True)
class BodyWriter:
    most: int | None
    hide_secrets: bool
    secrets_erased: bool
    project: str | None = None  # the folder that the agent claims to work in

    @property
    def brief(self) -> "BodyWriter":
        """A writer for a headline: it always masks, and reads only the start of a value."""
        return BodyWriter(GIST_LENGTH * 4, True, self.secrets_erased, self.project)

    def gist(self, text: str) -> str:
        """The start of an agent's text, masked and on one line."""
        return one_line([block(self.brief.text(text).strip())])

    def gist_of(self, values: dict[str, object]) -> str:
        return one_line(self.brief.values(values))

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
            elif "\n" in value or "\t" in value:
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
        return text if text == MASK != word else _continued(shlex.quote(text))

    def line(self, text: str) -> str:
        """Text as it is, to follow a label. Any further lines stand behind a gutter."""
        return _continued(self.text(text))

    def contents(self, text: str, gutter: str = GUTTER) -> Iterator[str]:
        """A file's text, or a program's input. Its last newline takes no line of its own."""
        yield block(self.text(text).removesuffix("\n"), gutter) if text else "(empty)"
        if text and not text.endswith("\n"):
            yield "(no final newline)"

    def path(self, path: str) -> str:
        """Quoted only where a reader could not otherwise tell where it ends."""
        text = self.text(path)
        return visible(text if _PLAIN_PATH.fullmatch(text) else shlex.quote(text))

    def text(self, text: str, context: Context = NOWHERE) -> str:
        # The margin keeps a cut from splitting a secret, which would then go unrecognised.
        start = text[: self.most and self.most + _MARGIN]
        shown = masked(start, context) if self.hide_secrets else start
        # A mask can bring the cut into sight, and it must not pass for the end.
        return shown if len(start) == len(text) else f"{shown}…"


def _continued(text: str) -> str:
    return block(text).removeprefix(GUTTER)


def one_line(lines: Iterable[str], length: int = GIST_LENGTH) -> str:
    """The start of some lines of a body, run together."""
    text = ""
    for line in lines:
        text = " ".join([text, *f"\n{line}".replace(f"\n{GUTTER}", " ↵ ").split()])
        if len(text) > length * 2:
            break
    return cut(text.strip().removeprefix("↵").strip(), length)

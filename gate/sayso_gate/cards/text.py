"""An agent's text, made safe to look at."""

import json
import re
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from sayso_gate.characters import BLANK

ESCAPE_START = "⟦"
GUTTER = "│ "
KEPT, REMOVED, ADDED = " │ ", "-│ ", "+│ "  # a diff's, all of one width

_STACKED_ACCENTS = 4
_MOST_PAIRS = 10_000  # of lines to compare, since the cost grows faster than the text
_ESCAPE = re.compile(r"⟦U\+((?:10|[0-9A-F])?[0-9A-F]{4})⟧")


def escape(char: str) -> str:
    """How a character is shown when it cannot stand for itself. No agent text can look like it."""
    return f"⟦U+{ord(char):04X}⟧"


def unescaped(text: str) -> str:
    """Undoes `visible`, for text that a person has edited."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


def visible(text: str, newline: str = escape("\n"), tab: str = escape("\t")) -> str:
    """One line, in which control, bidi, invisible and look-alike characters appear as escapes."""
    if text.isascii() and text.replace("\n", "").replace("\t", "").isprintable():
        return text.replace("\t", tab).replace("\n", newline)
    chars = set(text)
    table = {ord(c): c if _stands_for_itself(c) else escape(c) for c in chars}
    table |= {ord("\n"): newline, ord("\t"): tab}
    marks = {ord(c): escape(c) for c in chars if unicodedata.category(c) in ("Mn", "Me")}
    # A stack of accents can cover the lines around it.
    if marks and "m" * _STACKED_ACCENTS in text.replace("m", ".").translate(
        dict.fromkeys(marks, "m")
    ):
        table |= marks
    shown = text.translate(table)
    if text.isascii():
        return shown
    from sayso_gate.cards.marking import with_look_alikes_marked  # slow for a command to load

    return with_look_alikes_marked(shown, escape)


def _stands_for_itself(char: str) -> bool:
    return char.isprintable() and not BLANK.match(char) and char != ESCAPE_START


def block(text: str, gutter: str = GUTTER) -> str:
    """Several lines, each behind a gutter, so that none can pose as a line of the card."""
    return gutter + visible(text, newline="\n" + gutter, tab="\t")


def diff(old: str, new: str, *, closely: bool = False) -> list[str]:
    """Both texts whole, as blocks: the lines that they start and end with stand once.

    `closely` also looks for shared lines between the changes.
    """
    before, after = old.split("\n"), new.split("\n")
    head = _in_common(before, after)
    tail = _in_common(before[head:][::-1], after[head:][::-1])
    removed, added = before[head : len(before) - tail], after[head : len(after) - tail]
    is_small = closely and len(removed) * len(added) <= _MOST_PAIRS
    changes = _changes(removed, added) if is_small else [(REMOVED, removed), (ADDED, added)]
    parts = [(KEPT, before[:head]), *changes, (KEPT, before[len(before) - tail :])]
    return [block("\n".join(lines), gutter) for gutter, lines in parts if lines]


def _changes(before: list[str], after: list[str]) -> Iterator[tuple[str, list[str]]]:
    for tag, start, stop, new_start, new_stop in SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            yield KEPT, before[start:stop]
        else:
            yield from ((REMOVED, before[start:stop]), (ADDED, after[new_start:new_stop]))


def _in_common(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def editable(params: object) -> str:
    """JSON in which nothing is invisible."""
    text = json.dumps(params, indent=2, ensure_ascii=False)
    return text if visible(text, newline="\n") == text else json.dumps(params, indent=2)


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

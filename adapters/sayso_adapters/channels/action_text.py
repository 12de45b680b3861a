"""A card's action as a phone's text. There are few rows, so it can be packed, losing nothing."""

import re
from collections.abc import Iterator

from sayso_gate.cards.card import Card
from sayso_gate.cards.text import KEPT, escape

_SPACE, _TAB, _NEXT_LINE = "·", "⇥", "•"
_MARKS = {ord(mark): escape(mark) for mark in (_SPACE, _TAB, _NEXT_LINE)} | {ord("\t"): _TAB}
_FIGURE_SPACE = "\u2007"  # as wide as a diff's plus sign, and no phone closes it up


def layouts(card: Card, *, with_heading: bool) -> Iterator[str]:
    """Each holds the warnings and the whole action, in fewer rows than the one before."""
    body = _with_visible_spaces(card.masked_body_start) or "It has no params."
    for text in (body, _run_together(body)):
        yield "\n".join(filter(None, [top(card, with_heading=with_heading), text]))


def top(card: Card, *, with_heading: bool) -> str:
    warnings = f"⚠ {' '.join(card.warnings)}" if card.warnings else ""
    return "\n".join(filter(None, [card.heading if with_heading else "", warnings]))


def _with_visible_spaces(text: str) -> str:
    """Android closes up indentation and runs of spaces, and in code those have a meaning."""
    text = text.translate(_MARKS).replace(f"\n{KEPT}", f"\n{_FIGURE_SPACE}{KEPT[1:]}")
    return re.sub(r"(?m)(?:^|(?<= )) ", _SPACE, text)


def _run_together(text: str) -> str:
    """Joins plain fields. Code and nested values keep their own lines."""
    return re.sub(r"(?m)^([A-Za-z$].*)\n(?=[A-Za-z$])", rf"\1 {_NEXT_LINE} ", text)

"""A card's action as a phone's text. There are few rows, so it can be packed, losing nothing."""

import re
from collections.abc import Iterator

from sayso_gate.cards.card import Card
from sayso_gate.cards.text import GUTTER, escape

_SPACE, _NEXT_LINE = "·", "•"
_MARKS = {ord(mark): escape(mark) for mark in (_SPACE, _NEXT_LINE)}


def layouts(card: Card) -> Iterator[str]:
    """Each holds the whole action, in fewer rows than the one before."""
    request = card.request
    text = f"{request.requester} asks: {request.action.name}\n{card.masked_body_start}"
    text = _with_visible_spaces(text.removesuffix("\n"))
    yield text
    yield _run_together(text)
    if request.action.name == "cmd":
        yield _run_together(_without_repeats(text))


def _with_visible_spaces(text: str) -> str:
    """Android closes up indentation and runs of spaces, and in code those have a meaning."""
    return re.sub(r"(?m)(?:^|(?<= )) ", _SPACE, text.translate(_MARKS))


def _run_together(text: str) -> str:
    """Joins plain fields. Code and nested values keep their own lines."""
    return re.sub(r"(?m)^([A-Za-z$].*)\n(?=[A-Za-z$])", rf"\1 {_NEXT_LINE} ", text)


def _without_repeats(command: str) -> str:
    """Says the folder and `env:` once, and no size or hash of a file whose text follows."""
    if folder := re.search(r"(?m)^folder: (/.+)$", command):
        command = re.sub(rf"(?m)^(program|file): {re.escape(folder[1])}/", r"\1: ./", command)
    command = re.sub(r"(?m)(?:^env: .*\n)+", lambda env: env[0].replace("\nenv: ", " "), command)
    return re.sub(rf"(?m)^(file: .*) \([\d,]+ bytes, sha256 \w+\)(?=\n{GUTTER})", r"\1", command)

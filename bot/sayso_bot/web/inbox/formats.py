"""How the templates write things."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby

from sayso_bot.web.inbox.editor import fingerprint
from sayso_gate.cards.text import ADDED, REMOVED, editable, visible
from sayso_gate.records import EVERYONE

_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def span(length: timedelta) -> str:
    seconds = max(length.total_seconds(), 0)
    unit, size = next(((u, s) for u, s in _UNITS if seconds >= 1.5 * s), ("s", 1))
    return f"{round(seconds / size)} {unit}"


def runs(body: str) -> Iterator[tuple[str, str]]:
    """The body in runs of lines, each with its class. Only the card's own marks start a line."""
    for style, lines in groupby(body.split("\n"), _style):
        yield style, "\n".join(lines)


def _style(line: str) -> str:
    if line.startswith(("$ ", "AS USER: ", "To: ", "Cc: ", "Subject: ")):
        return "lead"
    return "removed" if line.startswith(REMOVED) else "added" if line.startswith(ADDED) else ""


def whom(scope: str) -> str:
    return "every agent" if scope == EVERYONE else scope


FILTERS = {
    "span": span,
    "whom": whom,
    "fingerprint": fingerprint,
    "runs": runs,
    "editable": editable,
    "visible": visible,
}

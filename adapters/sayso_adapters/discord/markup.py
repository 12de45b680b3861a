"""Text that Discord cannot misread, in pieces that it will accept."""

import re
from datetime import datetime

from sayso_gate.cards.text import ADDED, REMOVED, cut, escape

MESSAGE_LIMIT = 2000
CONTINUED = "↪ "

_FENCE = re.compile("`{3,}")


def size(text: str) -> int:
    """In UTF-16 units, the stricter of the two ways in which Discord might count."""
    return len(text.encode("utf-16-le")) // 2


def literal(text: str) -> str:
    """Three backticks would end a code block, and Discord has no way to quote them."""
    return _FENCE.sub(lambda run: escape("`") * len(run[0]), text)


def fenced(text: str) -> str:
    """An agent's text reaches Discord only in this or `inline`: nothing formats or links there."""
    language = "diff" if f"\n{ADDED}" in text or f"\n{REMOVED}" in text else ""
    return f"```{language}\n{literal(text)}\n```"


def inline(text: str, most: int = 100) -> str:
    """One line. It must not stand inside other markup, whose end it could hold."""
    return f"`{cut(text.replace('`', escape('`')), most)}`" if text else ""


def bold(name: str) -> str:
    """For names and the gate's own words, where only an underscore could be read as markup."""
    return f"**`{name}`**" if "_" in name else f"**{name}**"


def plain(text: str) -> str:
    """For the gate's own sentences, which may name a tool or a host."""
    return re.sub(r"[\\`*_~|<\[]|:(?=//)", r"\\\g<0>", text)


def excerpt(text: str, room: int) -> str:
    """A code block of at most `room`, with any cut marked. Empty if nothing useful fits."""
    text, room = literal(text), room - size(fenced("") + "diff")
    if size(text) <= room:
        return fenced(text)
    return fenced(_head(text, room - 1) + "…") if room > 20 else ""


def paged(text: str, room: int) -> list[str]:
    """All of the text. A line that has to be split is marked, so its rest cannot pose as a line."""
    text = literal(text)
    pages: list[str] = []
    start, lead = 0, ""
    while True:
        piece = _head(text[start : start + room], room - len(lead))
        if start + len(piece) == len(text):
            return [*pages, lead + piece]
        lines, _, _ = piece.rpartition("\n")
        pages.append(lead + (lines or piece))
        start += len(lines) + 1 if lines else len(piece)
        lead = "" if lines else CONTINUED


def relative(moment: datetime) -> str:
    """Discord counts this down by itself."""
    return f"<t:{int(moment.timestamp())}:R>"


def exact(moment: datetime) -> str:
    """Discord shows this in the reader's own zone."""
    return f"<t:{int(moment.timestamp())}:f>"


def _head(text: str, room: int) -> str:
    return text[:room].encode("utf-16-le")[: room * 2].decode("utf-16-le", errors="ignore")

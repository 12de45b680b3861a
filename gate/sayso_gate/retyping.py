"""Reads text as the plain ASCII that it looks like, so that a rule is not lost on a paste."""

import re
import unicodedata
from functools import lru_cache

from sayso_gate.characters import BLANK, DOTLESS_I, ascii_twins

_MARKS = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\u2014\u2015", "--"),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u2044\u2215", "/"),
}
_UNUSUAL = re.compile(r"[^ -~\t\n]")


def retyped(text: str) -> str:
    """The text as someone would type it from the screen."""
    return _UNUSUAL.sub(lambda found: _retyped(found[0]), text)


def first_lookalike(text: str) -> str | None:
    """A character that a reader would miss or mistake. Words of another alphabet have none."""
    for word in re.findall(r"\w+(?:\u2019\w+)?|\W", text):
        is_latin = re.search("[A-Za-z]", word)
        for char in _UNUSUAL.findall(word):
            is_in_place = word != char if char == "\u2019" else _twin(char) and not is_latin
            if _retyped(char).isascii() and not is_in_place:
                return str(char)
    return None


@lru_cache(maxsize=4096)
def _retyped(char: str) -> str:
    if unicodedata.category(char) in ("Cf", "Cc") or BLANK.match(char):
        return ""
    if char.isspace():
        return " "
    # One character at a time, because normalising a long run of marks takes quadratic time.
    parts = unicodedata.normalize("NFKD", char)
    return _twin(char) or _MARKS.get(char) or (parts if len(parts) <= 3 else char)


def _twin(char: str) -> str | None:
    """The Latin letter that this letter passes for, unless it is just that letter in a style."""
    if not char.isalpha() or char == DOTLESS_I or unicodedata.normalize("NFKD", char).isascii():
        return None
    twin = ascii_twins().get(char, "")
    return twin if twin.isalpha() else None

"""Text that reads as plain ASCII but is not, as when it was pasted from a web page."""

import re
import unicodedata
from functools import lru_cache

# Cyrillic, then Greek, by the Latin letter that each passes for.
_LETTERS = dict(
    zip(
        "\u0430\u0441\u0501\u0435\u04bb\u0456\u0458\u04cf\u043e\u0440\u051b\u0455\u051d\u0445\u0443"
        "\u0410\u0412\u0421\u0415\u041d\u0406\u0408\u041a\u041c\u041e\u0420\u0405\u0422\u0425\u0423"
        "\u03b1\u03b9\u03bf\u03c1\u03c5\u03bd"
        "\u0391\u0392\u0395\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a7\u03a5\u0396",
        "acdehijlopqswxy" + "ABCEHIJKMOPSTXY" + "aiopuv" + "ABEHIKMNOPTXYZ",
        strict=True,
    )
)
_MARKS = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\u2014\u2015", "--"),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u2044\u2215", "/"),
}
# These show as nothing, though Unicode files them as letters or marks.
_BLANK = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_UNUSUAL = re.compile(r"[^ -~\t\n]")


def retyped(text: str) -> str:
    """The text as someone would type it from the screen."""
    return _UNUSUAL.sub(lambda found: _retyped(found[0]), text)


def first_lookalike(text: str) -> str | None:
    """A character that a reader would miss or mistake. Words of another alphabet have none."""
    for word in re.findall(r"\w+(?:\u2019\w+)?|\W", text):
        is_latin = re.search("[A-Za-z]", word)
        for char in _UNUSUAL.findall(word):
            is_in_place = (char in _LETTERS and not is_latin) or (char == "\u2019" and word != char)
            if _retyped(char).isascii() and not is_in_place:
                return str(char)
    return None


@lru_cache(maxsize=4096)
def _retyped(char: str) -> str:
    if unicodedata.category(char) in ("Cf", "Cc") or _BLANK.match(char):
        return ""
    if char.isspace():
        return " "
    # One character at a time, because normalising a long run of marks takes quadratic time.
    parts = unicodedata.normalize("NFKD", char)
    return _LETTERS.get(char) or _MARKS.get(char) or (parts if len(parts) <= 3 else char)

"""Which characters show as nothing, and which look like one of ASCII's.

Cards mark these (`cards.marking`), and deny rules read through them (`retyping`).
"""

import json
import re
import unicodedata
from collections.abc import Mapping
from functools import cache

# Printable by Unicode's categories, but drawn as nothing.
BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U0001d159\U000e0100-\U000e01ef]"
)
DOTLESS_I = "\u0131"  # a look-alike, but also an everyday letter of Turkish


@cache
def ascii_twins() -> Mapping[str, str]:
    """From Unicode's table of confusables, and its compatibility forms. Read at first need."""
    from importlib.resources import files

    # The package's own reader would import urllib.
    table = json.loads((files("confusable_homoglyphs") / "confusables.json").read_bytes())
    pairs = [(char, other["c"]) for char, others in table.items() for other in others]
    styled = map(chr, (*range(0x2100, 0x2500), *range(0xFF10, 0xFF5B), *range(0x1D400, 0x1D800)))
    pairs += ((char, unicodedata.normalize("NFKC", char)) for char in styled)
    # The table files each capital I under l, and the Cyrillic palochka under i.
    twins = {
        char: "I" if plain == "l" and char.isupper() else plain
        for char, plain in pairs
        if _passes_for(char, plain)
    }
    return twins | {"\u04cf": "l"}


def _passes_for(char: str, plain: str) -> bool:
    if len(char) != 1 or char.isascii() or len(plain) != 1 or not plain.isascii():
        return False
    is_letter = char.isalpha() or unicodedata.category(char) in ("Nl", "Nd", "So")
    is_digit = char.isdecimal() and plain.isdigit()
    return plain in "./@" or is_digit or (is_letter and plain.isalpha())

"""How much of a notification a phone draws. It cuts the rest, and still shows the buttons.

The figures are estimates, for an opened notification on a common phone at the default text size.
"""

import re
import unicodedata
from dataclasses import dataclass

from sayso_config.channels import Platform

# In hundredths of the text size. Those of ASCII are Roboto's, rounded up.
_ROW_WIDTH = 2100
_WIDTHS = {
    char: width
    for width, chars in {
        25: " ',:;ijl|",
        30: "!-.I[]·",
        35: '"()`frt{}•',
        45: "*/\\^",
        50: "?_vxyz",
        55: "<=>Laceks",
        60: "$+0123456789EFJSTZbdghnopqu",
        65: "#&BKPRUVXY",
        75: "%ACDGHNOQ~…",
        90: "@MWmw",
    }.items()
    for char in chars
}
# Only where a phone is sure to allow a break: a space beside a bracket or a stop may give none.
_BREAK = re.compile(r"(?:(?<=[\w:,;•│'\".)] )(?=[\w$•-])|(?<=[a-z]/)(?=[a-z]))", re.I)


@dataclass(frozen=True, slots=True)
class Screen:
    rows: int
    width: int = _ROW_WIDTH

    def shows(self, text: str) -> bool:
        return sum(_rows(line, self.width) for line in text.split("\n")) <= self.rows


SCREENS: dict[Platform, Screen] = {"android": Screen(rows=12), "ios": Screen(rows=18)}
TITLE = Screen(rows=1, width=1700)  # it is bold, and shares its row with the time


def _rows(line: str, width: int) -> int:
    rows, used = 1, 0
    for word in _BREAK.split(line):
        if used and used + sum(map(_width, word.rstrip(" "))) > width:
            rows, used = rows + 1, 0
        for char in word:
            if char != " " and used + _width(char) > width:
                rows, used = rows + 1, 0
            used += _width(char)
    return rows


def _width(char: str) -> int:
    """Outside ASCII, about the widest of its neighbours. A few signs fill half a row."""
    if char in _WIDTHS:
        return _WIDTHS[char]
    if char < "\u0180" or "\u0370" <= char < "\u0460":  # common Latin, Greek and Cyrillic
        return 110
    if char < "\u0900" or "\u2000" <= char < "\u27f0" or unicodedata.east_asian_width(char) in "WF":
        return 140
    return 300 if char < "\u2000" else _ROW_WIDTH // 2

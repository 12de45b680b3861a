"""Marks the letters that pass for others, and leaves ordinary text in any script alone."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

import regex

from sayso_gate.characters import DOTLESS_I, ascii_twins

# A text is read through its outline, in which each character stands as one for its sort:
#   a  a Latin letter          c  a letter of an alphabet akin to Latin    f  of any other
#   u  one of a script that has no spaces, and so may touch a Latin word   m  an accent
# and, of those that look like something in ASCII:
#   K  a letter of another alphabet    S  a styled or a Latin one    W  a full-width one
#   I  the dotless i of Turkish        P  a sign
_SORTS = {
    "u": regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}]"),
    "m": regex.compile(r"\p{Mark}"),
    "a": regex.compile(r"\p{Latin}"),
    "c": regex.compile(r"[\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}\p{Coptic}]"),
    "f": regex.compile(r"(?!\p{Common})[\p{Letter}\p{Nd}]"),
}
_SMALL_CAPITAL = re.compile("[\u1d00-\u1d22]")  # Latin ones, which ASCII has no twins of
_JOINERS = "./@_-:\\%"
_IN_A_WORD = "[acfmKSWI]"
# A word of look-alikes, with or without Latin; a word of two alphabets; a sign inside a name; or
# another alphabet's word as the last or the first label of a Latin host.
_SUSPECT = re.compile(
    rf"(?<!{_IN_A_WORD})(?:[am]*+[KSWI][amKSWI]*+(?![cf])"
    rf"|(?=[cfmKSWI]*+a)(?=[afmKSWI]*+c){_IN_A_WORD}++)|(?<=[a0])P(?=[a0])"
    rf"|(?<=a[a0]\.)[cK]{{2,3}}(?!{_IN_A_WORD})|(?:(?<=@)|(?<=://))[cK]++(?=\.a)"
)
# What makes a word part of a host, an address or a path.
_JOINED_BEFORE = re.compile(r"a0*(?:[./@_]|://)0*$")
_JOINED_AFTER = re.compile(r"0{0,9}(?:[./@_-]a|(?<=\w{3})[.@][Kc]{3}|(?<=\w{3})[.@]KK)")
# And of a host or an address alone, since a unit such as kΩ may stand beside a slash.
_HOST_BEFORE = re.compile(r"[a0](?:[.@]|://)0*$")
_HOST_AFTER = re.compile(r"0{0,9}[.@]a")
_IP_ADDRESS = re.compile(r"(?:[0KW]{1,3}\.){3}[0KW]")
_EVERYDAY = re.compile("[\u0391-\u03c9\u0410-\u044f]+")  # the Greek and Russian alphabets
_NEARBY = 40


def with_look_alikes_marked(text: str, mark: Callable[[str], str]) -> str:
    sorts = {char: _sort(char) for char in set(text)}
    if set(sorts.values()).isdisjoint("cKSWIP"):
        return text
    outline = text.translate(str.maketrans(sorts))
    most = 30 + len(text) // 20
    suspects = list(islice(_SUSPECT.finditer(outline), most))
    if len(suspects) == most:  # no ordinary text has so many, and each takes time to judge
        return text.translate({ord(c): mark(c) for c, sort in sorts.items() if sort in "cKSWP"})
    parts: list[str] = []
    done = 0
    for word in suspects:
        if posing := _posing(word, text):
            chars = text[word.start() : word.end()]
            marks = {ord(char): mark(char) for char in set(chars) if sorts[char] in posing}
            parts += text[done : word.start()], chars.translate(marks)
            done = word.end()
    return "".join(parts) + text[done:]


def _posing(found: re.Match[str], text: str) -> str:
    """The sorts of character that, in this word of an outline, are not what they seem."""
    outline, word, (start, stop) = found.string, found[0], found.span()
    before = outline[max(start - _NEARBY, 0) : start]
    if "c" in word:
        latin, other = word.count("a"), word.count("c") + word.count("K")
        is_in_host = _HOST_AFTER.match(outline, stop) or _HOST_BEFORE.search(before[-12:])
        if latin >= max(other, 3) or not latin or (other < 3 and is_in_host):
            return "cKSW"
        # Shorter ones are units and symbols, such as kΩ and Δt. And \n or %s may lead a word.
        return "a" if other >= 3 and not before.endswith(("\\", "%")) else ""
    if _JOINED_AFTER.match(outline, stop) or _JOINED_BEFORE.search(before[-12:]):
        return "KSWIP"
    around = outline[max(start - 12, 0) : stop + 12]
    if "a" in word or "S" in word or word == "P" or ("0" in around and _IP_ADDRESS.search(around)):
        return "KSWP"
    # The whole word is made of look-alikes. So are some words of Russian, Greek and Japanese.
    nearby = before + outline[stop : stop + _NEARBY]
    if "W" in word:
        return "" if "u" in nearby else "KW"
    if len(word) == 1 or "c" in nearby or "f" in nearby:
        return ""
    return "" if "a" not in nearby and _EVERYDAY.fullmatch(text, start, stop) else "K"


@lru_cache(maxsize=8192)
def _sort(char: str) -> str:
    if char.isascii():
        return (
            "a" if char.isalpha() else "0" if char.isdigit() else char if char in _JOINERS else " "
        )
    sort = next((sort for sort, script in _SORTS.items() if script.match(char)), " ")
    if sort in "um" or not (char in ascii_twins() or _SMALL_CAPITAL.match(char)):
        return sort
    if unicodedata.category(char)[0] == "P" or unicodedata.category(char) == "Sm":
        return "P"
    if unicodedata.east_asian_width(char) == "F":
        return "W"
    return "I" if char == DOTLESS_I else "K" if sort in "cf" else "S"

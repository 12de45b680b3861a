"""Rewrites a search's patterns as one Python expression, for the hook to try on credential files.

Searchers disagree about the rarer syntax. A pattern that uses any is not rewritten, and then
counts as matching every line.
"""

import re

from sayso_gate.programs.step import Flavour, Search

_LONGEST = 2000
_CLASSES = {
    **{"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z"},
    **{"space": r"\s", "blank": r" \t", "xdigit": "0-9a-fA-F"},
}
_BRACKET = r"\[\^?\]?(?:\[:\w+:\]|[^\]])*\]"
_PERL_BRACKET = r"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]"
_TOKENS = {
    Flavour.BASIC: re.compile(rf"{_BRACKET}|\\\{{\d+(?:,\d*)?\\\}}|\\.|.", re.DOTALL),
    Flavour.EXTENDED: re.compile(rf"{_BRACKET}|\{{\d+(?:,\d*)?\}}|\\.|.", re.DOTALL),
    Flavour.PERL: re.compile(rf"{_PERL_BRACKET}|\(\?:|\{{\d+(?:,\d*)?\}}|\\.|.", re.DOTALL),
}
_OPERATORS = "|()+?{}"  # which a basic expression writes with a backslash
_OPENINGS = ("", "(?:", "|")


class _Unclear(Exception):
    pass


def as_python(search: Search) -> str | None:
    if search.patterns is None or sum(map(len, search.patterns)) > _LONGEST:
        return None
    try:
        lines = (line for pattern in search.patterns for line in pattern.split("\n"))
        whole = "|".join(_rewritten(line, search.flavour) for line in lines)
        whole = rf"(?<!\w)(?:{whole})(?!\w)" if search.whole_words else whole
        return re.compile(f"(?i){whole}" if search.ignores_case else whole).pattern
    except (_Unclear, re.error, OverflowError, RecursionError):
        return None


def _rewritten(pattern: str, flavour: Flavour) -> str:
    if flavour is Flavour.FIXED:
        return re.escape(pattern)
    if flavour is Flavour.PERL and pattern.startswith("(?i)"):
        return f"(?i:{_rewritten(pattern[4:], flavour)})"
    if re.search(r"\{\s*,|\{[\d,]*\s[\d,\s]*\}", pattern):
        raise _Unclear  # a count to some searchers, and text to others
    pieces = [""]
    for token in _TOKENS[flavour].findall(pattern):
        if flavour is Flavour.BASIC and token.removeprefix("\\")[:1] in tuple(_OPERATORS):
            token = token.replace("\\", "") if token[0] == "\\" else f"\\{token}"
        pieces.append(_piece(token, pieces[-1], flavour))
    return "".join(pieces)


def _piece(token: str, previous: str, flavour: Flavour) -> str:
    if token[0] == "[":
        return _bracket(token, flavour)
    if token[0] == "\\":
        return _escape(token[1:], flavour)
    if token in ("(", "(?:"):
        return "(?:"
    if token in "*+?" or token[1:]:
        if token == "?" and flavour is Flavour.PERL and previous in ("*", "+"):
            return "?"
        if previous in (*_OPENINGS, "^", "$", "*", "+", "?") or previous[0] == "{":
            raise _Unclear
        return token
    if token in "^$" and flavour is Flavour.BASIC:
        return f"(?:{token}|\\{token})"  # an anchor or itself, by where it stands
    return token if token in ".|)^$" else re.escape(token)


def _escape(letter: str, flavour: Flavour) -> str:
    if letter in tuple("wWsSbB") or (flavour is Flavour.PERL and letter in tuple("dDt")):
        return f"\\{letter}"
    if letter in ("<", ">"):
        return rf"(?:\b|{letter})"
    if letter == "d":
        return r"[\dd]"
    if not letter or letter.isalnum() or (letter in "`'" and flavour is not Flavour.PERL):
        raise _Unclear
    return re.escape(letter)


def _bracket(token: str, flavour: Flavour) -> str:
    is_negated = token.startswith("[^")
    body, members = token[1 + is_negated : -1], []
    if not body or re.search(r"&&|--|~~", body):
        raise _Unclear
    for each in re.findall(r"\[:\w+:\]|\\.|.", body, re.DOTALL):
        if each[2:-2] in _CLASSES:
            members.append(_CLASSES[each[2:-2]])
        elif each[0] == "[" or (each[0] == "\\" and flavour is not Flavour.PERL):
            raise _Unclear
        elif each[0] == "\\":
            if not re.fullmatch(r"\\[\W_wWsSdDtnr]", each):
                raise _Unclear
            members.append(each)
        else:
            members.append(each if each == "-" else re.escape(each))
    return f"[{'^' * is_negated}{''.join(members)}]"

"""Turns the words of a line into the arguments that a program is given, as far as that is known."""

import glob
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from sayso_gate.programs.step import Search
from sayso_gate.programs.syntax import Output, Text, Unreadable, Variable, Word
from sayso_gate.shell import is_glob

MOST_CHOICES = 100  # that one word's braces give
LONGEST_BRACED = 2000
UNKNOWN = "…"  # stands in an argument's text for what is known only when the line runs

_BRACES = re.compile(r"\{([^{}]*+)\}")
_RANGE = re.compile(r"(0|[1-9][0-9]{0,5})\.\.(0|[1-9][0-9]{0,5})")
# Python's glob reads these otherwise than a shell does.
_ODD_GLOB = re.compile(r"\[[\^:=.]|\*\*\*|(?:^|/)\.[*?\[][^/]*+/")


@dataclass(frozen=True)
class Argument:
    text: str
    pattern: str = ""  # the glob, if the shell expands it
    is_known: bool = True
    may_be_option: bool = False  # its start is not known
    may_split: bool = False  # into any words at all
    found_by: Search | None = None  # it stands for each file that this finds under `text`
    is_split: bool = False  # a name with a space in it would become two

    @property
    def is_literal(self) -> bool:
        return self.is_known and not self.pattern and not self.found_by

    @property
    def literal(self) -> str:
        if not self.is_literal:
            raise Unreadable
        return self.text

    def after(self, length: int) -> "Argument":
        """What follows an option's name in the same word."""
        return Argument(
            self.text[length:], self.pattern[length:], self.is_known, is_split=self.is_split
        )


ANY_TEXT = Argument(UNKNOWN, is_known=False, may_be_option=True, may_split=True)
ONE_NAME = Argument(UNKNOWN, is_known=False)  # such as a number or a commit

Lookup = Callable[[Variable | Output], Argument]


def arguments_of(word: Word, home: str, look_up: Lookup) -> list[Argument]:
    pieces = [part if isinstance(part, Text) else _value(part, look_up(part)) for part in word]
    return [_joined(choice, home) for choice in _unbraced(pieces) if choice]


def value_of(word: Word, home: str, look_up: Lookup) -> Argument:
    """As in an assignment, where nothing is split and no glob or brace is expanded."""
    pieces: list[Text | Argument] = []
    for part in word:
        if not isinstance(part, Text):
            pieces.append(look_up(part))
        elif part.is_quoted or "~" not in part.text:
            pieces.append(Text(part.text, is_quoted=True))
        elif not pieces and part.text.startswith("~/") and part.text.count("~") == 1:
            pieces.append(Text(home + part.text[1:], is_quoted=True))
        else:
            pieces.append(ANY_TEXT)
    return _joined(pieces, home)


def _value(part: Variable | Output, value: Argument) -> Argument:
    if part.is_quoted:
        return replace(value, may_split=False)
    if value.is_known and not value.is_literal:
        return ANY_TEXT if re.search(r"\s", value.text) else replace(value, is_split=True)
    # bash splits it and expands its globs, zsh does neither, and both drop it if it is empty.
    is_one_word = not value.pattern and re.fullmatch(r"[^\s*?\[\\]+", value.text)
    return value if is_one_word else ANY_TEXT


def _unbraced(pieces: list[Text | Argument]) -> Iterator[list[Text | Argument]]:
    bare = [p.text if isinstance(p, Text) and not p.is_quoted else "\0" for p in pieces]
    outline = "".join(bare)
    if "{" not in outline or ("," not in outline and ".." not in outline):
        yield pieces
        return
    if len(outline) > LONGEST_BRACED:
        raise Unreadable
    others = [piece for piece, text in zip(pieces, bare, strict=True) if text == "\0"]
    if any("\0" in group for group in _BRACES.findall(outline)):
        raise Unreadable
    for choice in _choices(outline):
        first, *rest = choice.split("\0")
        found: list[Text | Argument] = [Text(first, is_quoted=False)] * bool(first)
        for other, text in zip(others, rest, strict=True):
            found += [other, Text(text, is_quoted=False)]
        if not found:  # bash drops an empty choice, and zsh keeps it
            raise Unreadable
        yield found


def _choices(outline: str) -> list[str]:
    found = [""]
    for position, text in enumerate(_BRACES.split(outline)):
        if position % 2 == 0:
            if "{" in text or "}" in text:
                raise Unreadable
            options = [text]
        elif "," in text:
            options = text.split(",")
        elif (ends := _RANGE.fullmatch(text)) and 0 <= int(ends[2]) - int(ends[1]) < MOST_CHOICES:
            options = [str(number) for number in range(int(ends[1]), int(ends[2]) + 1)]
        elif ".." in text or not text:
            raise Unreadable
        else:
            options = [f"{{{text}}}"]
        if len(found) * len(options) > MOST_CHOICES:
            raise Unreadable
        found = [start + option for start in found for option in options]
    return found


def _joined(pieces: Sequence[Text | Argument], home: str) -> Argument:
    values = [piece for piece in pieces if isinstance(piece, Argument)]
    if any(each.found_by for each in values):
        filled = [piece for piece in pieces if piece.text or isinstance(piece, Argument)]
        if len(filled) == 1:
            return values[0]
        pieces = [ANY_TEXT if isinstance(p, Argument) and p.found_by else p for p in pieces]
    text, pattern = [], []
    is_known, expands, may_be_option, may_split, is_empty = True, False, False, False, True
    for position, piece in enumerate(pieces):
        if isinstance(piece, Argument):
            text.append(piece.text)
            pattern.append(piece.pattern or glob.escape(piece.text))
            expands |= bool(piece.pattern)
            is_known &= piece.is_known
            may_be_option |= piece.may_be_option and is_empty
            may_split |= piece.may_split
        elif piece.is_quoted:
            text.append(piece.text)
            pattern.append(glob.escape(piece.text))
        else:
            start, rest = (
                _home_and_rest(piece.text, home, len(pieces)) if not position else ("", "")
            )
            rest = rest if start else piece.text
            text += [start, rest]
            pattern += [glob.escape(start), rest]
            expands |= is_glob(rest)
        is_empty &= not piece.text
    whole = "".join(text)
    expands &= whole not in ("[", "[[")
    if expands and _is_odd_glob(pieces, "".join(pattern)):
        return ANY_TEXT
    joined = Argument(whole, "".join(pattern) * expands, is_known, may_be_option, may_split)
    return replace(joined, is_split=any(each.is_split for each in values))


def _is_odd_glob(pieces: Sequence[Text | Argument], pattern: str) -> bool:
    bare = [piece.text for piece in pieces if isinstance(piece, Text) and not piece.is_quoted]
    has_open_bracket = len(pieces) > 1 and any(t.rfind("[") > t.rfind("]") for t in bare)
    return has_open_bracket or bool(_ODD_GLOB.search(pattern))


def _home_and_rest(start: str, home: str, pieces: int) -> tuple[str, str]:
    if start.startswith("~/") or (start == "~" and pieces == 1):
        return home, start[1:]
    # Another user's home, and in zsh a program's path or a glob.
    if re.match(r"~|=[^=]|\^", start):
        raise Unreadable
    return "", start

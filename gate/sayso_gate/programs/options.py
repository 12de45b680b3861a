"""Reads a program's arguments against a list of the only options that it may be given.

A list is written as `-n --lines= --color?`. After an option's name, `=` says that it takes a value,
and `?` that it may have one in the same word. `=<` takes a file to read, and `=>` a file to write.
`-#` allows a number such as `-20`. An option that is abbreviated is not on the list.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from sayso_gate.programs.arguments import UNKNOWN, Argument
from sayso_gate.programs.syntax import Unreadable

_NO_VALUE = Argument("")


@dataclass
class Given:
    options: list[tuple[str, Argument]] = field(default_factory=list)
    operands: list[Argument] = field(default_factory=list)
    files: list[tuple[str, Argument]] = field(default_factory=list)  # each after `<` or `>`
    late_values: list[Argument] = field(default_factory=list)  # of options that follow an operand
    before_dashes: int | None = None  # how many operands come before `--`

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[Argument]:
        wanted = names.split()
        return [value for name, value in self.options if name in wanted]

    def texts(self, names: str) -> tuple[str, ...]:
        return tuple(value.literal for value in self.values(names))


def read_options(arguments: Sequence[Argument], listed: str, *, stops: bool = False) -> Given:
    """With `stops`, the options end at the first operand, as they do for a wrapper."""
    known, given = _known(listed), Given()
    rest = iter(arguments)
    for argument in rest:
        if argument.may_split or argument.may_be_option:
            raise Unreadable
        if argument.text == "--":
            given.before_dashes = len(given.operands)
            break
        if is_option(argument):
            _read_option(argument, rest, known, given)
            continue
        given.operands.append(argument)
        if stops:
            break
    given.operands += rest
    return given


def is_option(argument: Argument) -> bool:
    return argument.text.startswith("-") and argument.text != "-"


def _read_option(
    word: Argument, rest: Iterator[Argument], known: dict[str, str], given: Given
) -> None:
    if "-#" in known and re.fullmatch(r"-[0-9]+", word.text):
        given.options.append(("-#", word.after(1)))
        return
    for name, attached in _names(word, known):
        takes = known[name]
        value = attached or _NO_VALUE
        if takes.startswith("=") and not attached:
            value = next(rest, _NO_VALUE)
            # Of the words that a glob gives, only the first would be the value.
            if value.may_split or value.pattern or value.found_by:
                raise Unreadable
            given.late_values += [value] * bool(given.operands)
        given.options.append((name, value))
        if takes in ("=<", "=>"):
            given.files.append((takes[1], value))


def _names(word: Argument, known: dict[str, str]) -> Iterator[tuple[str, Argument | None]]:
    name, equals, _ = word.text.partition("=")
    if name.startswith("--") or (len(name) > 2 and name in known):
        if name not in known or (equals and not known[name]):
            raise Unreadable
        yield name, word.after(len(name) + 1) if equals else None
        return
    for end, letter in enumerate(word.text[1:], start=2):
        if (name := f"-{letter}") not in known or letter == "#":
            raise Unreadable
        if known[name] and word.text[end:]:
            if not word.is_known and word.text[end:] == UNKNOWN:  # if empty, the next word is taken
                raise Unreadable
            yield name, word.after(end)
            return
        yield name, None


@cache
def _known(listed: str) -> dict[str, str]:
    """`-abc` is short for `-a -b -c`, and `_name` stands for a long option with one dash."""
    known = {}
    for entry in listed.split():
        name = entry.rstrip("=?<>")
        if name.startswith(("--", "_")):
            known[f"-{name[1:]}"] = entry[len(name) :]
        else:
            known |= {f"-{letter}": entry[len(name) :] for letter in name[1:]}
    return known

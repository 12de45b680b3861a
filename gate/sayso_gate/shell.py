"""Rules about commands, whether they come from a shell line or from `sayso run`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

Words = tuple[str, ...]
# A line's plain commands, or None if it is anything more than those.
Splitter = Callable[[str], Sequence[Words] | None]

LONGEST = 10_000  # characters, of a line or a command
KEYWORDS = (
    *("time", "coproc", "function", "select", "case", "in", "esac", "if", "then", "else", "elif"),
    *("fi", "for", "while", "until", "do", "done"),
)


def is_glob(word: str) -> bool:
    return "*" in word or "?" in word or "[" in word


def needs_a_shell(word: str) -> bool:
    """Whether a shell would expand or obey this word, so that no program is given it."""
    return bool(re.search(r"\$[\w{(]|`|^[\d&]?[<>]|^[~#]", word))


@dataclass(frozen=True)
class Command:
    words: Words
    program: str = ""  # the file that the first word leads to, where that is known
    is_piped: bool = False  # it may read what the commands before it print
    has_other_input: bool = False  # such as variables, which may tell it what to run

    @cached_property
    def is_too_long(self) -> bool:
        return sum(map(len, self.words)) + len(self.words) - 1 > LONGEST

    @cached_property
    def first_glob(self) -> int:
        """The position of the first word that the shell may expand, or one past the last."""
        found = (n for n, word in enumerate(self.words) if "*" in word or "?" in word)
        return next(found, len(self.words))

    @cached_property
    def options(self) -> dict[str, int]:
        """Each option, less any `=VALUE`, and the last position where it stands."""
        return {
            word.partition("=")[0] if word.startswith("--") and word[2] != "=" else word: position
            for position, word in enumerate(self.words)
            if word.startswith("-") and word not in ("-", "--")
        }


@dataclass(frozen=True)
class CommandPattern:
    words: Words  # each a glob; a last `*` stands for any further words
    options: frozenset[str] | None = None  # all that those further words may hold; None for any

    @cached_property
    def fixed(self) -> Words:
        return self.words[:-1] if self.is_open else self.words

    @property
    def is_open(self) -> bool:
        return self.words[-1] == "*"

    @cached_property
    def literals(self) -> list[tuple[int, str]]:
        """The words that a command must have as they are, each with its position."""
        return [(n, word) for n, word in enumerate(self.fixed) if not is_glob(word)]

    def matches(self, command: Command) -> bool | None:
        """None if it would depend on what a glob expands to, or on too many words."""
        known = command.first_glob
        if known < min(len(self.fixed), len(command.words)):
            return None if all(map(fnmatchcase, command.words[:known], self.fixed)) else False
        if not self._fits(command.words):
            return False
        return None if command.is_too_long and self.options is not None else self._takes(command)

    def is_within(self, other: "CommandPattern") -> bool:
        as_few = other.options is None or (
            self.options is not None and self.options <= other.options
        )
        if self.is_open and not (other.is_open and as_few):
            return False
        return other._fits(self.fixed) and other._takes(Command(self.fixed))

    def spells_out(self, other: "CommandPattern") -> bool:
        """Whether the likeness is meant: this is one exact command, or has the other's words."""
        remaining = iter(self.fixed)
        is_exact = len(self.literals) == len(self.words)
        return is_exact or all(word in remaining for word in other.fixed)

    def _fits(self, words: Words) -> bool:
        fixed = self.fixed
        if len(words) < len(fixed) or (len(words) > len(fixed) and not self.is_open):
            return False
        return all(map(fnmatchcase, words, fixed))

    def _takes(self, command: Command) -> bool:
        if (options := self.options) is None:
            return True
        return all(
            position < len(self.fixed) or word in options or options.issuperset(_letters(word))
            for word, position in command.options.items()
        )


def _letters(option: str) -> Iterator[str]:
    if option.startswith("--"):
        return iter([option])
    return (f"-{letter}" for letter in option[1:].rstrip("0123456789"))

"""Rules about the commands in a shell line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

Words = tuple[str, ...]
# A line's plain commands, or None if it is anything more than those.
Splitter = Callable[[str], Sequence[Words] | None]


@dataclass(frozen=True, slots=True)
class CommandPattern:
    words: Words  # each a glob; a last `*` stands for any further words
    options: frozenset[str] | None = None  # all that those further words may hold; None for any

    @property
    def _fixed(self) -> Words:
        return self.words[:-1] if self._is_open else self.words

    @property
    def _is_open(self) -> bool:
        return self.words[-1] == "*"

    def matches(self, words: Words) -> bool | None:
        """None if it would depend on what a glob expands to."""
        for word, wanted in zip(words, self._fixed, strict=False):
            if "*" in word or "?" in word:
                return None
            if not fnmatchcase(word, wanted):
                return False
        return self._covers(words)

    def _covers(self, words: Words) -> bool:
        fixed = self._fixed
        if len(words) < len(fixed) or (len(words) > len(fixed) and not self._is_open):
            return False
        return all(map(fnmatchcase, words, fixed)) and all(map(self._takes, words[len(fixed) :]))

    def is_within(self, other: "CommandPattern") -> bool:
        if not self._is_open:
            return other._covers(self.words)
        as_few = other.options is None or (
            self.options is not None and self.options <= other.options
        )
        return other._is_open and as_few and other._covers(self._fixed)

    def _takes(self, word: str) -> bool:
        if self.options is None or not word.startswith("-") or word in ("-", "--"):
            return True
        if word.startswith("--"):
            return word.partition("=")[0] in self.options
        letters = (f"-{letter}" for letter in word[1:].rstrip("0123456789"))
        return word in self.options or all(letter in self.options for letter in letters)

"""Finds the commands that may be another spelling of a pattern.

No program's grammar is known here, so the test is loose: a command resembles a pattern if it names
the pattern's program and holds each of its other words, in any order and in any usual form. It is
read twice: as itself, and as a wrapper whose arguments are another command.

A set of commands is an int with one bit for each, so a rule costs the same however many there are.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import translate
from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from operator import and_, or_

from sayso_gate.pattern import fixed_part
from sayso_gate.retyping import retyped
from sayso_gate.shell import Command, CommandPattern, Words, is_glob, needs_a_shell

# These never run an argument. Any other program is taken for a wrapper.
_NO_WRAPPER = re.compile(
    r"cat|cd|cut|diff|echo|grep|head|ls|mkdir|nl|stat|tail|touch|tr|uniq|wc|which"
)
# A shell, where a command may start: in an argument, or after an operator inside one.
_SHELL = re.compile(r"(?:^|[\0/;&|(]) ?(?:(?:a|ba|da|fi|k|z)?sh(?![^\0\s;&|)])|(?:eval|source) )")
_INNER_PIPE = re.compile(r"\|\s*+[\w/]*sh\b")

_COMPUTED = re.compile(r"""`|\$[A-Za-z_{('"]""")  # text that an inner shell would fill in
_VANISHING = re.compile(r"""['"\\]|\$[\d@*]""")  # and text that it would drop
_TOKEN = re.compile(r"[\w./+-]+")
_SHELL_WORD = re.compile(r"[^\s;&|<>()]+")
_WILDCARD = re.compile(r"[*?\[\]{}]")
_ASSIGNMENT = re.compile(r"(?<![\w.-])[\w.]+=")
_SETTING = re.compile(r"\w\.[\w-]+=")
_FILE = re.compile(r"[./*?\[]")  # in a pattern's word
_ANY_FILE = "\0"  # a command holds this if it names files that cannot be told from its words
_END = 3  # so many characters at each end of a command's glob are compared


class _Index(dict[str, int]):
    """Which commands hold each word."""

    def add(self, words: Iterable[str], commands: int) -> None:
        for word in words:
            self[word] = self.get(word, 0) | commands

    def any_of(self, words: Iterable[str]) -> int:
        return reduce(or_, (self.get(word, 0) for word in words), 0)

    def like(self, wanted: str) -> int:
        if is_glob(wanted):
            is_possible = fixed_part(wanted.lstrip("/")) in self._joined
            return self.any_of(filter(_glob(wanted).match, self)) if is_possible else 0
        lengths = range(min(len(wanted), _END) + 1)
        globs = (f"{wanted[:a]}*{wanted[len(wanted) - b :]}" for a in lengths for b in lengths)
        return self.any_of([wanted, *globs])

    @cached_property
    def _joined(self) -> str:
        return "\0".join(self)


class _Reading:
    def __init__(self) -> None:
        self.programs, self.words = _Index(), _Index()
        self.unfinished = _Index()  # programs that may be given words which are not seen here

    def resembling(self, program: str, words: Words) -> int:
        named = self.programs.like(program)
        if not named:
            return 0
        return reduce(and_, map(self._holding, words), named) | self.unfinished.like(program)

    def _holding(self, wanted: str) -> int:
        name = wanted.partition("=")[0].lstrip("-")
        unseen = self.words.get(_ANY_FILE, 0) if _FILE.search(wanted) and wanted[0] != "-" else 0
        if is_glob(wanted):
            return unseen | self.words.like(wanted) | self.words.like(posixpath.normpath(wanted))
        if not (wanted.startswith("-") and name):
            name = _last_part(wanted)
            shortened = _shortenings(name) if name.isalpha() else ()
            return unseen | self.words.like(name) | self.words.any_of([f"*/{name}", *shortened])
        as_long = self.words.any_of(f"--{start}" for start in _shortenings(name))
        letters = name[0] if wanted.startswith("--") else name
        # `--force` may be `-f`, and `-rf` may be `-f -R` or `--recursive --force`.
        as_short = reduce(and_, (self.words.get(f"-{letter}", 0) for letter in letters))
        if wanted.startswith("--"):
            return as_long | as_short
        either = (self.words.any_of([f"-{letter}", f"--{letter}*"]) for letter in letters)
        return self.words.get(f"--{name}", 0) | reduce(and_, either)


class Respellings:
    def __init__(self, commands: Sequence[Command]) -> None:
        self._direct, self._wrapped = _Reading(), _Reading()
        self._unreadable = 0  # the commands that could run anything
        readers = 0  # the later commands that may run what they are piped
        for number, command in reversed(list(enumerate(commands))):
            bit = 1 << number
            if command.is_too_long:
                self._unreadable |= bit
                continue
            words = tuple(map(_folded, command.words))
            programs = _programs([words[0], _folded(command.program)])
            self._read_directly(programs, words[1:], bit)
            is_wrapper = not all(map(_NO_WRAPPER.fullmatch, {words[0], *programs}))
            tokens = _tokens(words[1:])
            wrapped = _programs(tokens)
            self._wrapped.programs.add(wrapped, readers | bit * is_wrapper)
            self._wrapped.words.add(_forms(tokens), readers | bit * is_wrapper)
            if is_wrapper:
                self._read_as_wrapper(programs, wrapped, words[1:], command.is_piped, bit)
                readers |= bit * command.is_piped

    def of(self, pattern: CommandPattern) -> int:
        """The commands that resemble it."""
        found = (
            reading.resembling(program, words)
            for program, words in _wanted(pattern)
            for reading in (self._direct, self._wrapped)
        )
        return reduce(or_, found, self._unreadable)

    def _read_directly(self, programs: set[str], arguments: Words, bit: int) -> None:
        self._direct.programs.add(programs, bit)
        pairs = list(pairwise(("", *arguments)))
        # An option's value, such as a message, stays whole. Other text may define an alias.
        texts = [word for before, word in pairs if "=" in word or not _is_option(before)]
        globs = _globs(word for word in arguments if " " not in word)
        self._direct.words.add(_forms({*arguments, *globs, *_tokens(texts)}), bit)
        for before, word in pairs:
            if not (_is_option(word) or _is_option(before)):
                break
            if _SETTING.search(word):  # ahead of the subcommand, it can change what that means
                self._direct.unfinished.add(programs, bit)

    def _read_as_wrapper(
        self, programs: set[str], wrapped: set[str], arguments: Words, is_piped: bool, bit: int
    ) -> None:
        text = " ".join(arguments)
        has_shell = _SHELL.search("\0".join([*(f"{name} " for name in programs), *arguments]))
        is_built = is_piped or _INNER_PIPE.search(text) or re.search(r"[$*?\[{]", text)
        if _COMPUTED.search(text) or (has_shell and is_built):
            self._unreadable |= bit
        elif is_piped or _ASSIGNMENT.search(text):
            self._wrapped.unfinished.add(wrapped, bit)
        else:
            # `xargs git` adds words of its own, and `ln -s /usr/bin/git g` makes a new name.
            named = [*arguments[-1:], *(word for word in arguments if "bin/" in word)]
            self._wrapped.unfinished.add(_programs(named), bit)


@lru_cache(maxsize=16384)
def _wanted(pattern: CommandPattern) -> list[tuple[str, Words]]:
    """Its program and its other words, with `git push` and `git-push` each read as both."""
    plain = [_folded(word).strip("'\"") for word in pattern.fixed if not needs_a_shell(word)]
    first, *words = [word for word in plain if word] or ["*"]
    program = first.rpartition("/")[2]
    found = [(program, tuple(word for word in words if word != "*"))]
    if words:
        found.append((f"{program}-{words[0]}", tuple(words[1:])))
    if "-" in program and not is_glob(program):
        head, _, tail = program.partition("-")
        found.append((head, (tail, *words)))
    return found


def _tokens(arguments: Sequence[str]) -> set[str]:
    """The words that an inner shell or interpreter might find in these."""
    text = " ".join(arguments)
    bare = _VANISHING.sub("", text)
    unescaped = re.sub(r"\\.", " ", text)
    tokens = {*_TOKEN.findall(f"{bare} {unescaped}"), *_globs(_SHELL_WORD.findall(bare))}
    return tokens.union(*map(_attached_values, tokens))


def _globs(words: Iterable[str]) -> Iterator[str]:
    """Each glob as just its two ends, such as `pu*h`, which a look-up can find."""
    for word in words:
        if (is_glob(word) and "://" not in word) or _last_part(word) == "..":
            yield _ANY_FILE
        start, *rest = _WILDCARD.split(word.rpartition("/")[2])
        if rest and (start or rest[-1]):
            yield f"{start[:_END]}*{rest[-1][-_END:]}"


def _forms(words: Iterable[str]) -> Iterator[str]:
    for word in words:
        yield word
        if _is_option(word):
            name = word.partition("=")[0].lstrip("-")
            # Some programs take a long option with one dash.
            yield from (f"--{name}", f"--{name[:1]}*") if name[1:] or word[1] == "-" else ()
            yield from () if word[1] == "-" else (f"-{letter}" for letter in set(name))
            yield from _attached_values(word)
        elif word:
            yield from (posixpath.normpath(word), f"*/{_last_part(word)}")


def _attached_values(word: str) -> list[str]:
    """What may be the value in `-XPOST` or `-sXPOST`."""
    is_short = word.startswith("-") and not word.startswith("--")
    return [word[start:] for start in range(2, min(len(word) - 1, 6))] if is_short else []


def _is_option(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")


def _folded(word: str) -> str:
    return retyped(word).casefold()


def _programs(words: Iterable[str]) -> set[str]:
    """Their names with no folder. `python3.11` is also `python3` and `python`."""
    names = {word.rpartition("/")[2].removesuffix(".exe") for word in words}
    bare = {name.rstrip("0123456789.") for name in names}
    major = {name.partition(".")[0] for name in names if name[-1:].isdigit()}
    return (names | bare | major) - {""}


def _last_part(path: str) -> str:
    return posixpath.normpath(path).rpartition("/")[2] or "/"


def _shortenings(word: str) -> Iterator[str]:
    return (word[:length] for length in range(1, len(word) + 1))


@lru_cache(maxsize=16384)
def _glob(wanted: str) -> re.Pattern[str]:
    """A path's glob also matches behind a detour, as `/etc/*` does in `../etc/passwd`."""
    inner = wanted.lstrip("/")
    return re.compile(
        "|".join(map(translate, [wanted, f"*/{inner}"] if inner != "*" else [wanted]))
    )

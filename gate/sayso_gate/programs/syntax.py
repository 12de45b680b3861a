"""The part of the shell's grammar that the gate understands."""

from dataclasses import dataclass


class Unreadable(Exception):
    """What a line or a command does cannot be worked out for certain."""


@dataclass(frozen=True)
class Text:
    text: str
    is_quoted: bool


@dataclass(frozen=True)
class Variable:
    name: str
    is_quoted: bool
    is_altered: bool = False  # as in `${name%.txt}` or `${name:-none}`


@dataclass(frozen=True)
class Output:
    """`$(…)` or backticks, or `<(…)`, which gives the name of a pipe."""

    of: "Node"
    is_quoted: bool
    is_pipe: bool = False


Word = tuple[Text | Variable | Output, ...]


@dataclass(frozen=True)
class Redirect:
    operator: str  # `<`, `>`, `>>`, or `<<` for text that is written in the line
    word: Word


@dataclass(frozen=True)
class Simple:
    words: tuple[Word, ...]
    assignments: tuple[tuple[str, Word], ...] = ()
    redirects: tuple[Redirect, ...] = ()


@dataclass(frozen=True)
class Chain:
    """Commands, each with what comes before it: `;`, `&&` or `||`."""

    links: tuple[tuple[str, "Node"], ...]


@dataclass(frozen=True)
class Pipeline:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Subshell:
    body: "Node"


@dataclass(frozen=True)
class Branches:
    """The parts of an `if`, a `case` or a `!`, of which any may run, and any may fail."""

    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Loop:
    body: "Node"
    name: str = ""  # none for `while` and `until`
    values: tuple[Word, ...] = ()


Node = Simple | Chain | Pipeline | Subshell | Branches | Loop

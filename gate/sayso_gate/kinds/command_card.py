"""The card of a bound command. What is routine is folded, and whatever departs from it is shown."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from typing import Self

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, model_validator

from sayso_gate.action import Params
from sayso_gate.cards import hazards
from sayso_gate.cards.description import Description
from sayso_gate.cards.folders import LONGEST_PATH, Folders, is_plain, is_within, project_of
from sayso_gate.cards.text import counted
from sayso_gate.cards.writer import BodyWriter, one_line
from sayso_gate.detection.patterns import NOWHERE, Context
from sayso_gate.kinds.command_rules import SYSTEM_FOLDERS, is_the_systems

_ERASED = object()  # tells a validator that a text may no longer be what was hashed
_ON_A_USUAL_PATH = {*SYSTEM_FOLDERS, "/usr/games", "/usr/local/games", "/snap/bin"}
_USUAL_VALUES = {
    "LANG": re.compile(r"(C|POSIX|[a-z]{2,3}(_[A-Z]{2})?)(\.(UTF-8|utf8))?"),
    "TERM": re.compile(r"[a-z][a-z0-9.-]{0,30}"),
}
# The script that pip or uv writes for a Python program. Only its three names ever differ.
_TIDYING_ARGV = (
    r"    sys.argv[0] = re.sub(r'(-script\.pyw|\.exe)?$', '', sys.argv[0])",
    "    sys.argv[0] = sys.argv[0].removesuffix('.exe')",
    "    if sys.argv[0].endswith('.exe'):\n        sys.argv[0] = sys.argv[0][:-4]",
    '    if sys.argv[0].endswith("-script.pyw"):\n        sys.argv[0] = sys.argv[0][:-11]\n'
    '    elif sys.argv[0].endswith(".exe"):\n        sys.argv[0] = sys.argv[0][:-4]',
)
_LAUNCHER = re.compile(
    r"#!(?P<python>/[\w./-]+)\n(?:# -\*- coding: utf-8 -\*-\n)?(?:import re\n)?import sys\n"
    r"from (?P<module>[\w.]+) import (?P<function>\w+)\n"
    r"""if __name__ == (?:'__main__'|"__main__"):\n"""
    rf"(?:{'|'.join(map(re.escape, _TIDYING_ARGV))})\n    sys\.exit\((?P=function)\(\)\)\n",
    re.ASCII,
)


class _File(BaseModel, strict=True, extra="forbid"):
    path: str
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int
    text: str | None = None
    copy_for: int | None = None  # the position in argv that gets a copy of the file instead

    @model_validator(mode="after")
    def _is_what_it_shows(self, info: ValidationInfo) -> Self:
        if info.context is _ERASED:
            return self
        if self.text is not None and hashlib.sha256(self.text.encode()).hexdigest() != self.sha256:
            raise ValueError("the text is not that of the bound file")
        return self


class _Stdin(BaseModel, strict=True, extra="forbid"):
    text: str | None = None
    terminal: bool = False


class _Command(BaseModel, strict=True, extra="forbid"):
    argv: list[str] = Field(min_length=1)
    program: str
    cwd: str
    user: str
    run_as: str = ""
    env: dict[str, str]
    files: list[_File]
    stdin: _Stdin = _Stdin()
    empty_cwd: bool = False  # it starts in an empty folder, since the caller can change `cwd`


def describe(params: Params, writer: BodyWriter) -> Description | None:
    try:
        command = _Command.model_validate(
            params, context=_ERASED if writer.secrets_erased else None
        )
    except ValidationError:
        return None
    card = _CommandCard(command, writer)
    subject = one_line([writer.brief.words(*command.argv)])
    return Description(
        card.verb, subject, card.lines(), card.warnings(), card.routine, (), command.cwd
    )


@dataclass
class _CommandCard:
    command: _Command
    writer: BodyWriter

    @property
    def verb(self) -> str:
        user = self.command.run_as
        if not user:
            return "run as root" if self.command.user == "root" else "run"
        return f"run as {user if re.fullmatch(r'[a-z0-9_.-]{1,32}', user) else 'another user'}"

    def warnings(self) -> Iterator[str]:
        command = self.command
        if command.run_as or command.user == "root":
            is_root = (command.run_as or command.user) == "root"
            yield "Runs as root." if is_root else "Runs as another user."
        yield from hazards.warnings_about(hazards.commands_of(command.argv))
        if not all(entry.startswith("/") for entry in command.env.get("PATH", "/").split(":")):
            yield "PATH has a relative folder."

    @property
    def routine(self) -> str:
        usual = [name for name, value in self.command.env.items() if self._is_usual(name, value)]
        bound = f"{counted(len(self.command.files), 'file')} hashed; others are not bound"
        return f"usual {', '.join(usual)} · {bound}" if usual else bound

    def lines(self) -> Iterator[str]:
        command, writer = self.command, self.writer
        yield f"$ {writer.words(*command.argv)}"
        if command.run_as:
            yield f"AS USER: {writer.path(command.run_as)}"
        if command.stdin.terminal:
            yield "stdin: a terminal. It reads whatever is typed there, which is not shown."
        if command.stdin.text is not None:
            yield "stdin:"
            yield from writer.contents(command.stdin.text)
        where = f"{writer.path(command.cwd)} as {writer.path(command.user)}"
        yield f"in a new, empty folder (asked from {where})" if command.empty_cwd else f"in {where}"
        is_shown_below = any(
            f.path == command.program and f.text is not None for f in command.files
        )
        if not (self._is_system_program or self._is_named_program or is_shown_below):
            yield f"program: {self._path(command.program)}"
        for name, value in command.env.items():
            if not self._is_usual(name, value):
                yield f"env: {writer.path(name)}={self._value(name, value)}"
        for file in command.files:
            yield from self._file_lines(file)

    def _file_lines(self, file: _File) -> Iterator[str]:
        is_program = file.path == self.command.program
        is_seen = file.text is not None and not (is_program and self._is_system_program)
        if file.copy_for is None and not is_seen and (is_program or file.path in self._named_files):
            return
        size = (
            ""
            if file.text is not None
            else f" ({counted(file.size, 'byte')}, sha256 {file.sha256[:12]})"
        )
        label = "program" if is_program and is_seen else "file"
        yield f"{label}: {self._path(file.path)}{size}"
        if file.copy_for is not None:
            replaced = f"argument {file.copy_for}" if file.copy_for else "the program"
            unseen = " Its text is not shown." if file.text is None else ""
            yield f"A root-owned copy of it stands in for {replaced}.{unseen}"
        if launcher := _LAUNCHER.fullmatch(file.text or ""):
            function = self.writer.path(f"{launcher['module']}.{launcher['function']}")
            yield f"It only starts {function} with {self._path(launcher['python'])}"
        elif file.text is not None:
            yield from self.writer.contents(file.text)

    def _is_usual(self, name: str, value: str) -> bool:
        if name == "PATH":
            return _ON_A_USUAL_PATH.issuperset(value.split(":"))
        if name == "HOME":
            return value == self._home
        return name in _USUAL_VALUES and bool(_USUAL_VALUES[name].fullmatch(value))

    def _value(self, name: str, value: str) -> str:
        if name != "PATH" or len(value) > LONGEST_PATH:
            return self.writer.word(value, Context(name))
        # The order decides which program wins, so each run of system folders keeps its place.
        runs = groupby(value.split(":"), _ON_A_USUAL_PATH.__contains__)
        parts = (["(system)"] if is_usual else map(self._path, run) for is_usual, run in runs)
        return ":".join(chain.from_iterable(parts))

    def _path(self, path: str) -> str:
        if not is_plain(path):
            return self.writer.word(path, NOWHERE)  # which quotes a `~`
        if not self.command.empty_cwd and self._folders.holds(path):
            short = self._folders.short(path)
            return self.writer.path(
                short if short.partition("/")[0] in (".", "..") else f"./{short}"
            )
        if self._home and not self.command.run_as and is_within(path, self._home):
            return f"~{self.writer.path(path[len(self._home) :] or '/')}"
        return self.writer.path(path)

    @property
    def _is_named_program(self) -> bool:
        word = self.command.argv[0]
        return "/" in word and self._folders.whole(word) == self.command.program

    @cached_property
    def _named_files(self) -> set[str]:
        """Where the arguments lead if no link is on the way."""
        words = {part for word in self.command.argv[1:] for part in (word, word.partition("=")[2])}
        return {self._folders.whole(word) for word in words if len(word) <= LONGEST_PATH}

    @cached_property
    def _is_system_program(self) -> bool:
        name, program = self.command.argv[0], self.command.program
        folder, _, file = name.rpartition("/")
        return (name == file or folder in SYSTEM_FOLDERS) and is_the_systems(file, program)

    @cached_property
    def _home(self) -> str | None:
        """HOME, if it is where one would expect that of whoever runs it to be."""
        user, home = self.command.run_as or self.command.user, self.command.env.get("HOME")
        usual = ["/root"] if user == "root" else [f"/home/{user}", f"/Users/{user}"]
        return home if home in usual and is_plain(home) and "/" not in user else None

    @cached_property
    def _folders(self) -> Folders:
        return Folders(self.command.cwd, project_of(self.command.cwd, self.writer.project))

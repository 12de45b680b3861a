"""A command that `sayso run` has bound: its words, program, folder, environment and files."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import PurePath
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, model_validator

from sayso_gate.action import Action, Params
from sayso_gate.cards.text import block
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.detection.eraser import Eraser
from sayso_gate.detection.files import is_secret_input
from sayso_gate.detection.patterns import Context
from sayso_gate.kinds import command_rules
from sayso_gate.kinds.command_rules import PLAIN_VARIABLES
from sayso_gate.kinds.plain import Demands, RequestKind
from sayso_gate.permission import ELEVATE
from sayso_gate.policy import Policy
from sayso_gate.shell import Command, Splitter
from sayso_gate.target import Target

_AS_ITSELF = Demands(longest_token_ttl=timedelta(seconds=60))
_AS_ANOTHER_USER = _AS_ITSELF._replace(capabilities=frozenset({ELEVATE}), human_decides=True)
_ERASED = object()  # tells a validator that a text may no longer be what was hashed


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


class CommandKind(RequestKind):
    names = "cmd"
    can_be_edited = False
    param_types: ClassVar[Mapping[str, object]] = {
        "argv": list[str],
        "program": PurePath,
        "cwd": PurePath,
        "user": str,
        "run_as": str,
        "env": dict[str, str],
        "files": list[dict[str, object]],
        "stdin": {"text": str, "terminal": Literal[True]},
        "empty_cwd": Literal[True],
    }
    omits_unused_params = True

    def demands(self, action: Action) -> Demands:
        return _AS_ANOTHER_USER if "run_as" in action.params else _AS_ITSELF

    def commands(self, action: Action, split: Splitter) -> Sequence[Command] | None:
        if "argv" not in action.params:
            return super().commands(action, split)
        return command_rules.commands(action.params)

    def why_allow_falls_short(
        self, action: Action, allow: Policy, targets: Mapping[str, Target]
    ) -> str | None:
        return command_rules.why_allow_falls_short(action.params, allow)

    def lists_other_input(self, action: Action, allow: Policy) -> bool:
        return command_rules.lists_other_input(action.params, allow)

    def denial_subject(self, action: Action) -> str:
        match action.params:
            case {"program": str(program)} | {"argv": [str(program), *_]}:
                return f"cmd {hashlib.sha256(program.encode()).hexdigest()}"
        return "cmd"

    def body_lines(self, params: Params, writer: BodyWriter) -> Iterator[str]:
        """A command in any other shape than `sayso run` gives it is shown as plain params."""
        context = _ERASED if writer.secrets_erased else None
        try:
            return _lines(_Command.model_validate(params, context=context), writer)
        except ValidationError:
            return writer.values(params)

    def without_secrets(self, params: Params, eraser: Eraser) -> Params:
        if isinstance(env := params.get("env"), dict):
            named = {
                n: v for n, v in env.items() if n not in PLAIN_VARIABLES and isinstance(v, str)
            }
            params = params | {"env": env | {n: eraser.whole(v, n) for n, v in named.items()}}
        match params:
            case {"argv": list(argv), "stdin": {"text": str(text)}} if is_secret_input(argv, text):
                params = params | {"stdin": params["stdin"] | {"text": eraser.whole(text)}}
        return super().without_secrets(params, eraser)


def _lines(command: _Command, writer: BodyWriter) -> Iterator[str]:
    words = writer.words
    yield f"$ {words(*command.argv)}"
    if command.run_as:
        yield f"AS USER: {words(command.run_as)}"
    if command.stdin.terminal:
        yield "stdin: a terminal. It reads whatever is typed there, which is not shown."
    if command.stdin.text is not None:
        yield "stdin:"
        yield block(writer.text(command.stdin.text).removesuffix("\n"))
    yield f"program: {words(command.program)}"
    if command.empty_cwd:
        yield f"folder: a new, empty one (asked from {words(command.cwd)})"
    else:
        yield f"folder: {words(command.cwd)}"
    yield f"user: {words(command.user)}"
    for name, value in command.env.items():
        yield f"env: {words(name)}={writer.word(value, Context(name))}"
    for file in command.files:
        yield f"file: {words(file.path)} ({file.size:,} bytes, sha256 {file.sha256[:12]})"
        if file.copy_for is not None:
            replaced = f"argument {file.copy_for}" if file.copy_for else "the program"
            unseen = " Its text is not shown." if file.text is None else ""
            yield f"A root-owned copy of it stands in for {replaced}.{unseen}"
        if file.text is not None:
            yield block(writer.text(file.text).removesuffix("\n"))
    yield "Files that it opens later are not bound."

"""A command that `sayso run` has bound: its words, program, folder, environment and files."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from sayso_gate.action import Action, Params
from sayso_gate.cards.masking import MASK
from sayso_gate.cards.text import block
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.kinds.plain import Demands, RequestKind
from sayso_gate.permission import ELEVATE

if TYPE_CHECKING:
    from sayso_gate.policy import Policy

_AS_ITSELF = Demands(longest_token_ttl=timedelta(seconds=60))
_AS_ANOTHER_USER = _AS_ITSELF._replace(capabilities=frozenset({ELEVATE}), human_decides=True)


class _File(BaseModel, strict=True, extra="forbid"):
    path: str
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int
    text: str | None = None
    copy_for: int | None = None  # the position in argv that gets a copy of the text instead

    @model_validator(mode="after")
    def _is_what_it_shows(self) -> Self:
        if self.text is not None and hashlib.sha256(self.text.encode()).hexdigest() != self.sha256:
            raise ValueError("the text is not that of the bound file")
        return self


class _Command(BaseModel, strict=True, extra="forbid"):
    argv: list[str] = Field(min_length=1)
    program: str
    cwd: str
    user: str
    run_as: str = ""
    env: dict[str, str]
    files: list[_File]


class CommandKind(RequestKind):
    names = "cmd"
    can_be_edited = False

    def demands(self, action: Action) -> Demands:
        return _AS_ANOTHER_USER if "run_as" in action.params else _AS_ITSELF

    def why_allow_falls_short(self, action: Action, allows: Sequence["Policy"]) -> str | None:
        if "run_as" in action.params and not any(rule.tests("run_as") for rule in allows):
            return "an allow for another user's command must name `run_as`, or its digest"
        return None

    def denial_subject(self, action: Action) -> str:
        match action.params:
            case {"program": str(program)} | {"argv": [str(program), *_]}:
                return f"cmd {hashlib.sha256(program.encode()).hexdigest()}"
        return "cmd"

    def body_lines(self, params: Params, writer: BodyWriter) -> Iterator[str]:
        """A command in any other shape than `sayso run` gives it is shown as plain params."""
        try:
            return _lines(_Command.model_validate(params), writer)
        except ValidationError:
            return writer.values(params)


def _lines(command: _Command, writer: BodyWriter) -> Iterator[str]:
    words = writer.words
    yield f"$ {words(*command.argv)}"
    if command.run_as:
        yield f"AS USER: {words(command.run_as)}"
    yield f"program: {words(command.program)}"
    yield f"folder: {words(command.cwd)}"
    yield f"user: {words(command.user)}"
    for name, value in command.env.items():
        yield f"env: {words(name)}={MASK if writer.hides(name) else words(value)}"
    for file in command.files:
        yield f"file: {words(file.path)} ({file.size:,} bytes, sha256 {file.sha256[:12]})"
        if file.copy_for is not None:
            replaced = f"argument {file.copy_for}" if file.copy_for else "the program"
            yield f"A root-owned copy of it stands in for {replaced}."
        if file.text is not None:
            yield block(writer.text(file.text).removesuffix("\n"))
    yield "Files that it opens later are not bound."

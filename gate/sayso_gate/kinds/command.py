"""A command that `sayso run` has bound: its words, program, folder, environment and files."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import PurePath
from typing import ClassVar, Literal

from sayso_gate.action import Action, Params
from sayso_gate.cards import hazards
from sayso_gate.cards.description import Description
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.detection.eraser import Eraser
from sayso_gate.detection.files import is_secret_input
from sayso_gate.kinds import command_card, command_rules
from sayso_gate.kinds.command_rules import PLAIN_VARIABLES
from sayso_gate.kinds.plain import Demands, RequestKind
from sayso_gate.permission import ELEVATE
from sayso_gate.policy import Policy
from sayso_gate.shell import Command, Splitter
from sayso_gate.target import Target

_AS_ITSELF = Demands(longest_token_ttl=timedelta(seconds=60))
_AS_ANOTHER_USER = _AS_ITSELF._replace(capabilities=frozenset({ELEVATE}), human_decides=True)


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

    def denial_reach(self, action: Action) -> str:
        match action.params:
            case {"program": str(program)} | {"argv": [str(program), *_]}:
                return f"every command that runs {BodyWriter(None, True, False).gist(program)}"
        return super().denial_reach(action)

    def describe(self, action: Action, writer: BodyWriter) -> Description:
        """A command in any other shape than `sayso run` gives it is shown as plain params."""
        return command_card.describe(action.params, writer) or super().describe(action, writer)

    def topics(self, action: Action) -> set[str]:
        match action.params:
            case {"argv": list(argv), "cwd": str(cwd)} if {*map(type, argv)} == {str}:
                return hazards.topics_of(hazards.commands_of(argv), cwd)
        return super().topics(action)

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

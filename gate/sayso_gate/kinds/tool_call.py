"""A coding agent's tool call, as a hook sends it: the tool's own arguments are under `input`."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import ClassVar

from sayso_gate.action import Action
from sayso_gate.cards.description import Description
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.kinds import tool_card
from sayso_gate.kinds.plain import RequestKind
from sayso_gate.policy import Policy
from sayso_gate.records import Session
from sayso_gate.target import Target
from sayso_gate.transaction import Transaction


class ToolCallKind(RequestKind):
    names = "tool.*"
    param_types: ClassVar[Mapping[str, object]] = {
        "input": dict,
        "cwd": PurePath,
        "paths": list[PurePath],
        "removes": list[PurePath],
        "tool": str,
        "escalation": bool,
        "facts": dict,
    }

    @staticmethod
    def is_confined(session: Session) -> bool:
        return session.is_started and session.has_door  # whatever leaves, the door judges

    def why_allow_falls_short(
        self, action: Action, allow: Policy, targets: Mapping[str, Target]
    ) -> str | None:
        if "escalation" in action.params and not allow.tests("escalation"):
            return "an allow for a call that leaves its agent's own sandbox must test `escalation`"
        return None

    async def is_free_in(self, tx: Transaction, session: Session, action: Action) -> bool:
        return self.is_confined(session)

    def shell_line(self, action: Action) -> object:
        arguments = action.params.get("input")
        return arguments.get("command") if isinstance(arguments, dict) else None

    def describe(self, action: Action, writer: BodyWriter) -> Description:
        """A call in any other shape than a hook gives it is shown as plain params."""
        return tool_card.describe(action, writer) or super().describe(action, writer)

    def topics(self, action: Action) -> set[str]:
        if action.name in tool_card.SHELLS:
            return super().topics(action)
        paths = action.params.get("paths")
        named = {path for path in paths if isinstance(path, str)} if isinstance(paths, list) else ()
        return {path for path in named if path != action.params.get("cwd")} or {action.name.lower()}

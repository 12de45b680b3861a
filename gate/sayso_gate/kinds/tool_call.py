"""A coding agent's tool call, as a hook sends it: the tool's own arguments are under `input`."""

from sayso_gate.action import Action
from sayso_gate.kinds.plain import RequestKind


class ToolCallKind(RequestKind):
    names = "tool.*"

    def shell_line(self, action: Action) -> object:
        arguments = action.params.get("input")
        return arguments.get("command") if isinstance(arguments, dict) else None

"""The kinds of request. Each owns its checks, its card's body, and what follows a yes."""

from functools import lru_cache

from sayso_gate.action import Action
from sayso_gate.kinds.command import CommandKind
from sayso_gate.kinds.plain import RequestKind
from sayso_gate.kinds.send import SendKind
from sayso_gate.kinds.tool_call import ToolCallKind
from sayso_gate.pattern import matches

_KINDS = (CommandKind(), ToolCallKind(), SendKind(), RequestKind())


def kind_of(action: Action) -> RequestKind:
    return kind_named(action.name)


@lru_cache(maxsize=1024)
def kind_named(name: str) -> RequestKind:
    return next(kind for kind in _KINDS if matches(kind.names, name))

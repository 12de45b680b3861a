"""What the gate knows of a target: no address and no credential."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from sayso_gate.action import Action, Params

SEND_PREFIX = "send."


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    hash: str  # of its whole definition
    deadline: timedelta  # from the approval
    # For how long the provider drops a repeat that carries the same key. Mostly not at all.
    repeat_window: timedelta
    # Where it would go and what it would say. Raises Refusal for params that do not fit.
    preview: Callable[[Params], Params]
    choosing_params: frozenset[str]  # by which an agent picks among its `choices`


def target_name(send: Action) -> str:
    return send.name.lower().removeprefix(SEND_PREFIX)

"""What the gate knows of a target: no address and no credential."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from sayso_gate.action import Action, Params

SEND_PREFIX = "send."


@dataclass(frozen=True, slots=True)
class Editable:
    """A part of an email, and the param that fills it."""

    name: str
    label: str
    param: str  # empty for a part that is fixed
    choices: Mapping[str, str] = field(default_factory=dict)  # by the name that the param gives
    is_long: bool = False
    is_list: bool = False  # what is typed is split at its commas
    is_optional: bool = False  # emptying the box removes the param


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
    # The addresses in these params that the operator has not listed, but only matched by a pattern.
    proposed_recipients: Callable[[Params], list[str]]
    editables: tuple[Editable, ...] = ()  # if it sends an email


def target_name(send: Action) -> str:
    return send.name.lower().removeprefix(SEND_PREFIX)

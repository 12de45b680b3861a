"""Whoever can call the gate."""

from enum import StrEnum

from msgspec import Struct

GATE = "sayso"  # the actor of whatever the gate does by itself
OPERATOR = "(operator)"  # the actor of whatever is done through the gate's own files


class Kind(StrEnum):
    HUMAN = "human"
    AGENT = "agent"
    EPHEMERAL = "ephemeral"


class Principal(Struct, frozen=True):
    name: str
    kind: Kind
    roles: tuple[str, ...] = ()
    capabilities: frozenset[str] = frozenset()
    os_user: str | None = None
    confined: bool = False  # this call comes from inside a sandbox

    def __post_init__(self) -> None:
        if self.kind is Kind.EPHEMERAL and self.capabilities:
            raise ValueError("an ephemeral principal can hold no capability")

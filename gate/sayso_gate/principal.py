"""Whoever can call the gate."""

from enum import StrEnum

from msgspec import Struct

GATE = "sayso"  # the actor of whatever the gate does by itself
OPERATOR = "(operator)"  # the actor of whatever is done through the gate's own files
BY_SANDBOX = "(sandbox)"  # stands where the name of a rule would
BY_STARTER = "(starter)"  # likewise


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
    session: str | None = None  # of the sandbox that this call comes from

    def __post_init__(self) -> None:
        if self.kind is Kind.EPHEMERAL and self.capabilities:
            raise ValueError("an ephemeral principal can hold no capability")

    @property
    def confined(self) -> bool:
        return self.session is not None

    @property
    def scope(self) -> str:
        """Whose idempotency keys this caller shares."""
        return f"{self.name} {self.session}" if self.confined else self.name

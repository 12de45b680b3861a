"""What a rule reads from a store, and what it hands back to be written."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol, TypeVar

from msgspec import Struct, field

from sayso_gate.audit import Event
from sayso_gate.records import Alias, Freeze, OutboxRow, Record, Request

R = TypeVar("R", bound=Record)


ALL = 2**31 - 1  # as a limit


class State(Protocol):
    """Reads. They see all earlier transactions, but not what this one has yet to save."""

    async def get(self, kind: type[R], *key: str) -> R | None: ...
    async def all(self, kind: type[R], *key_prefix: str) -> list[R]: ...
    async def freeze_on(self, requester: str) -> Freeze | None: ...
    async def pending_duplicates(self, requester: str, digest: str) -> list[Request]: ...
    async def ended(self, kind: type[R], before: datetime, limit: int) -> list[R]: ...
    async def ended_with_text(
        self, before: datetime, now: datetime, limit: int
    ) -> tuple[list[Request], bool]: ...
    async def aliases_with_text(self, before: datetime, limit: int) -> list[Alias]: ...
    async def finished_cards(self, before: datetime, limit: int) -> list[OutboxRow]: ...
    async def unexpired(self, kind: type[R], now: datetime) -> list[R]: ...
    async def count_pending(self, requester: str) -> int: ...
    async def count_cards(self, requester: str, since: datetime) -> int: ...
    async def overdue(self, now: datetime, limit: int) -> list[Request]: ...
    async def open_requests(self, now: datetime, scope: str, limit: int = ALL) -> list[Request]: ...
    async def denials(
        self, requester: str, since: datetime, hidden_actions: Sequence[str], limit: int
    ) -> list[Request]: ...


class Dropped(Struct, frozen=True):
    record: Record


class Change(Struct):
    """Committed whole or not at all, and in this order."""

    writes: list[Record | Dropped] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

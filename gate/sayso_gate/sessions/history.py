"""The searches about sessions that the gate needs from a store."""

from datetime import datetime
from typing import NamedTuple, Protocol

from sayso_gate.history import Readable
from sayso_gate.sessions.records import AgentSession, StatusRow, Trace, TraceKind


class Counts(NamedTuple):
    """Of those requests of a session that one reader may see."""

    calls: int
    asked: int  # the cards and questions that went to a person, without notices
    pending: int
    denied: int
    expired: int


class Wanted(NamedTuple):
    agent: str | None = None
    name: str | None = None
    since: datetime | None = None  # seen at this time or later


class SessionHistory(Protocol):
    async def latest(
        self, readable: Readable, wanted: Wanted, limit: int, before: str | None
    ) -> tuple[list[AgentSession], str | None]: ...
    async def counts(
        self, readable: Readable, session: AgentSession, since: datetime | None = None
    ) -> Counts: ...
    async def traces(
        self, readable: Readable, session: AgentSession, kind: TraceKind, limit: int
    ) -> tuple[list[Trace], int]: ...
    async def due_statuses(self, now: datetime) -> list[StatusRow]: ...

"""What the gate remembers about a session. Its calls are not here: they are its requests."""

from datetime import datetime, timedelta
from enum import StrEnum
from hashlib import sha256

from msgspec import Struct

# A session is noted, and its status shown anew, this often at most, however many calls it makes.
PACE = timedelta(seconds=5)


class Phase(StrEnum):
    WORKING = "working"
    WAITING = "waiting"
    ENDED = "ended"


# Nothing tells the gate that an agent outside a sandbox was killed, so silence counts as its end.
_LONGEST_SILENCE = {Phase.WORKING: timedelta(hours=1), Phase.WAITING: timedelta(days=1)}


class AgentSession(Struct, frozen=True):
    """It outlasts the run, whether a sandbox proved the session or an agent only claimed it."""

    id: str  # from `session_id`
    agent: str
    name: str  # as its requests give it
    project: str | None
    is_proven: bool
    started_at: datetime
    seen_at: datetime  # its last sign of life, to within PACE, or its end
    phase: Phase = Phase.WORKING  # as it was last reported
    stopped_by: str | None = None
    may_post_status: bool = False
    is_compared: bool = False  # with the folder as `saysod start` saved it
    unlisted_changes: int = 0  # that the comparison found, and that have no Trace

    @property
    def silent_at(self) -> datetime | None:
        """When it counts as ended, unless it calls again."""
        if self.is_proven or self.phase is Phase.ENDED:
            return None
        return self.seen_at + _LONGEST_SILENCE[self.phase]


class TraceKind(StrEnum):
    HOST = "host"
    EDIT = "edit"  # a file that a tool call wrote to
    CHANGE = "change"  # a file that differs from the saved folder


class Trace(Struct, frozen=True):
    """One host or file that a session touched, so that a page need not read all of its calls."""

    session_id: str
    kind: TraceKind
    name: str  # masked
    at: datetime
    request_id: str | None = None  # the latest that touched it
    how: str = ""  # a change's: added, changed or removed


class StatusRow(Struct, frozen=True):
    """One session at one destination. When the row is due, its message is brought up to date."""

    session_id: str
    destination: str
    due_at: datetime | None
    claimed_until: datetime | None = None  # by the replica that is at work on it
    tried_at: datetime | None = None  # the first attempt to post, which may have arrived unheard
    ref: str | None = None  # the channel's name for the posted message
    thread: str | None = None
    shown: str = ""  # a digest of what the message says
    shown_at: datetime | None = None
    failures: int = 0
    is_closed: bool = False  # the message was deleted, or cannot be posted there


def session_id(agent: str, name: str) -> str:
    """The agent is part of it, so no agent reaches another's session by using the same name."""
    return sha256(f"{agent}\0{name}".encode(errors="replace")).hexdigest()[:32]

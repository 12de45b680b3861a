"""The searches that the gate needs from a store. They may take a while, so no rule makes one."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

from sayso_gate.action import Purpose
from sayso_gate.records import Request, Status
from sayso_gate.sessions.names import session_name

LONGEST_SEARCH = 200  # characters
MOST_ENDINGS = 5000


class Readable(NamedTuple):
    """The requests that one principal may read: its own and, for an approver, most others."""

    name: str
    is_approver: bool
    hidden_actions: tuple[str, ...]  # patterns
    is_human: bool  # if not, whatever only a human decides is hidden too
    session: str | None = None  # a sandbox's key reads only its own session

    @property
    def hides_nothing(self) -> bool:
        return self.is_approver and self.is_human and not self.hidden_actions


@dataclass(frozen=True, slots=True)
class Filter:
    status: Status | None = None
    requester: str | None = None
    unknown_send: bool = False
    session: str | None = None
    # While the search index is far behind, a page by dates or words can be short, with a `next`.
    since: datetime | None = None  # asked at this time or later
    until: datetime | None = None  # and before this
    asked_person: bool = False
    ended: bool = False
    hide_allowed: bool = False  # by a policy
    text: str = ""  # words, all of which must appear
    purpose: Purpose | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "session", self.session and session_name(self.session))


class Page(NamedTuple):
    requests: list[Request]
    next: str | None


class Ending(NamedTuple):
    status: Status
    at: datetime
    waited: float  # seconds


class History(Protocol):
    async def requests(
        self, readable: Readable, wanted: Filter, *, limit: int, before: str | None = None
    ) -> Page: ...
    async def count(self, readable: Readable, wanted: Filter) -> int: ...
    async def waiting_agents(self, readable: Readable, limit: int) -> list[str]: ...
    async def endings(self, readable: Readable) -> list[Ending]: ...
    async def queued_sends(self) -> list[str]: ...

"""What the outbox asks of a channel that shows a status message for each session."""

from dataclasses import dataclass
from typing import Protocol

from sayso_gate.sessions.viewing import Summary


@dataclass(frozen=True, slots=True)
class StatusPosting:
    summary: Summary
    destination: str
    link: str | None  # to the session's page in the inbox


class StatusBoard(Protocol):
    """These fail as a channel's own calls do. None of them may use up what a card needs."""

    async def post(self, status: StatusPosting) -> str:
        """Shows it without notifying anybody, and returns its ref."""

    async def find(self, status: StatusPosting) -> str | None:
        """The ref of a message that an unheard attempt posted."""

    async def update(self, status: StatusPosting, ref: str) -> None: ...

    async def start_thread(self, status: StatusPosting, ref: str) -> str:
        """Names the one thread under that message, or returns "" if it can have none."""

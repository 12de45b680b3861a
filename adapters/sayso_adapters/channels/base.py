"""What the outbox asks of a channel. When to post, update, nudge and retry is not its concern.

A destination is `KIND:@NAME` or `KIND:ADDRESS`. A ref is the channel's own name for a message, and
is stored for it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import NamedTuple, Self

import aiohttp

from sayso_adapters.channels.statuses import StatusBoard
from sayso_adapters.finding import Finding
from sayso_config.schema import Config
from sayso_config.secrets import Secrets
from sayso_gate.cards.card import Card
from sayso_gate.core import Gate
from sayso_gate.morning.report import MorningReport
from sayso_gate.principal import Principal
from sayso_gate.records import OutboxRow


@dataclass(frozen=True, slots=True)
class ChannelContext:
    """What a channel is made from. A reload that changes the config makes a new channel."""

    gate: Gate
    config: Config
    secrets: Secrets
    http: aiohttp.ClientSession

    def clock(self, person: str) -> "Clock":
        entry = self.config.principals.get(person)
        return Clock(self.gate.store.now(), entry.timezone if entry else None)


class Clock(NamedTuple):
    """The time, and the zone in which one reader wants it."""

    time: datetime
    zone: tzinfo | None


@dataclass(frozen=True, slots=True)
class Posting:
    """One card at one destination.

    `row.tried_at` is set only if an earlier attempt may have posted it. `row.nudges` counts
    the nudges so far, and is the same across retries of the next one.
    """

    card: Card
    row: OutboxRow
    audience: tuple[Principal, ...]  # who has yet to decide it there, and is not in quiet hours
    silent: bool  # everyone who may decide it there is in quiet hours, or has already approved it
    link: str | None  # to the inbox, for a card that is too long to show here
    thread: str | None = None  # its session's, as the channel's StatusBoard named it


class Undelivered(Exception):
    """The channel did not take a message. The text is logged, so it holds no secret or body."""

    def __init__(
        self, why: str, *, retry_after: float | None = None, fallback: str | None = None
    ) -> None:
        super().__init__(why)
        self.retry_after = retry_after  # the provider's own word; all there waits
        self.fallback = fallback  # it is closed for good: show the card there instead


class MessageRefused(Undelivered):
    """The fault lies in this one message, so the others need not wait."""


def failure_for(http_status: int | None, why: str) -> Undelivered:
    return MessageRefused(why) if http_status in (400, 413) else Undelivered(why)


class NudgesHeld(Undelivered):
    """What is left of a quota is kept for first cards. Only nudges wait for `retry_after`."""


class CardGone(Exception):
    """Somebody deleted the card. The outbox posts it again while the request is pending."""


class Channel(ABC):
    def __init__(self, context: ChannelContext) -> None:
        self.context = context
        self.gate = context.gate
        self.problem: str | None = None  # why presses cannot arrive at the moment
        self.statuses: StatusBoard | None = None  # if it shows a message for each session

    @property
    def is_exclusive(self) -> bool:
        """Whether it keeps a connection, which only one replica may."""
        return True

    @abstractmethod
    async def start(self) -> None:
        """Begins to listen for presses, without waiting for the provider."""

    @abstractmethod
    async def stop(self) -> None: ...

    async def pause(self) -> None:
        """Stops, when a new channel of its kind may follow at once, as in a reload."""
        await self.stop()

    def follow(self, previous: Self) -> None:  # noqa: B027
        """Takes over what a paused channel kept for it. Called before `start`."""

    @abstractmethod
    async def post(self, posting: Posting) -> str:
        """Shows a card and returns its ref. It is pending, or a send of unknown outcome."""

    async def find(self, posting: Posting) -> str | None:
        """The ref of a card that an unheard attempt posted; asked before any second attempt."""
        return None

    @abstractmethod
    async def update(self, posting: Posting, ref: str) -> None:
        """Makes the card show the request as it now stands."""

    @abstractmethod
    async def nudge(self, postings: Sequence[Posting]) -> str:
        """Sends one message for all these cards of one destination, and returns its ref.

        They come most urgent first.
        """

    @abstractmethod
    async def report(
        self, destination: str, report: MorningReport, link: str | None, *, is_retry: bool
    ) -> None:
        """Shows a morning report, once. On a retry, an earlier attempt may have arrived."""

    @abstractmethod
    async def withdraw(self, destination: str, nudge_ref: str) -> None:
        """Removes a nudge that was replaced or is over. It may be gone already."""

    async def missing(self, postings: Sequence[Posting]) -> list[Posting]:
        """Those of one destination's cards that somebody has deleted; asked before a nudge."""
        return []

    @abstractmethod
    async def examine(self) -> list[Finding]:
        """Tries the channel's settings for `saysod doctor`. Works without `start`."""

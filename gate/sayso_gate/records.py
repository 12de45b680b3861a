"""What the gate remembers, as it is stored.

So that old rows load, a new field needs a default, which never changes, and a renamed one keeps its
stored name.
"""

import os
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from sayso_gate.action import Action, Params, Purpose
from sayso_gate.principal import Kind
from sayso_gate.risk import Risk
from sayso_gate.sessions.records import AgentSession, StatusRow, Trace


class Status(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    DENIED = "denied"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    ANSWERED = "answered"  # a question, or a notice. The decision's note is the answer
    POSTED = "posted"  # a notice that waits for no reply, or no longer


class Cause(StrEnum):
    APPROVER = "approver"
    POLICY = "policy"
    CAPABILITY = "capability"
    WALL = "wall"
    GRANT = "grant"
    FROZEN = "frozen"


class Decision(Struct, frozen=True):
    by: str
    via: str
    cause: Cause
    at: datetime
    note: str | None = None


class Delivery(StrEnum):
    QUEUED = "queued"
    SENT = "sent"
    FAILED = "failed"
    BLOCKED = "blocked"
    UNKNOWN = "unknown"


class Send(Struct, frozen=True):
    target_hash: str = ""
    preview: Params = field(default_factory=dict)  # the destination and the rendered message
    status: Delivery | None = None  # None while the request is pending
    deadline: datetime | None = None
    attempts: int = 0
    started_at: datetime | None = None  # of the first attempt that may have arrived
    in_flight: bool = False
    in_doubt: bool = False
    repeated: bool = False  # by a person, after an unknown outcome
    repeated_by: str | None = None
    confirmed_by: str | None = None  # who said that it arrived, after an unknown outcome
    detail: str | None = None
    result: Any = None
    result_has_secrets: bool = False  # of its own, which are erased later than the request's
    new_recipients: tuple[str, ...] = ()  # the hash of each that is not yet a `Recipient`


class Report(Struct, frozen=True):
    succeeded: bool
    at: datetime
    note: str | None = None
    exit_status: int | None = None


class Request(Struct, frozen=True, omit_defaults=True):
    """What every kind of request has. What only one kind needs goes in one field, like `send`."""

    id: str
    requester: str
    action: Action  # what a token would bind
    reason: str
    risk: Risk
    created_at: datetime
    expires_at: datetime
    status: Status = Status.PENDING
    version: int = 1  # rises whenever a card would read differently
    editable: bool = False
    unedited: Action | None = None  # set once an approver has edited the params
    risk_raised: bool = False  # by a later ask that joined it
    quorum: int = 1
    approvals: tuple[str, ...] = ()
    votes: tuple[Decision, ...] = ()  # the approvals that did not yet make a quorum
    asked_person: bool = False
    reached: bool = False
    snoozed_until: datetime | None = None
    decision: Decision | None = None
    ended_at: datetime | None = None
    walled_until: datetime | None = None
    token_expires_at: datetime | None = None
    redeemed_at: datetime | None = None
    redeemed_by: str | None = None
    report: Report | None = None
    voided: bool = False
    withdrawal: str | None = None  # why it was voided, or ended early by the gate, as a sentence
    granted_by: str | None = None  # the request whose standing grant approved this one
    offer_keys: tuple[str, ...] = ()  # of the grants that an offer gave with it, or that covered it
    send: Send | None = None
    erased: bool = False  # its params, reason and notes, by retention
    # The last version that was looked through for secrets. With None, an earlier release stored
    # the request, and it keeps them.
    checked_version: int | None = None
    secrets_erased: bool = False
    session: str | None = None
    project: str | None = None  # its folder
    subagent: str | None = None
    # Whether a sandbox's key gave the session and the project. If not, they are the agent's claims.
    origin_proven: bool = False
    hosts_read: tuple[str, ...] = ()  # by its session so far, and not listed in any site
    chosen: tuple[int, ...] = ()  # the numbers of the choices in a question's answer
    warnings: tuple[str, ...] = ()  # for its card: what the gate's records showed at the ask

    @property
    def is_approval(self) -> bool:
        """False for a question or a notice."""
        return self.action.purpose is Purpose.APPROVAL

    @property
    def is_notice(self) -> bool:
        return self.action.purpose is Purpose.NOTICE

    @property
    def asked(self) -> Action:
        """The action as the agent sent it, which joins and walls go by."""
        return self.unedited or self.action

    @property
    def grant_keys(self) -> tuple[str, ...]:
        return self.offer_keys or (self.action.digest,)

    @property
    def open_until(self) -> datetime | None:
        """When it can no longer be decided or, once approved, spent."""
        if self.status is Status.PENDING:
            return self.expires_at
        if self.is_queued and self.send and not self.voided:
            return self.send.deadline
        return None if self.redeemed_at or self.voided else self.token_expires_at

    @property
    def rests_on(self) -> Cause | None:
        """What its answer came from. A person who sends again has said yes themselves."""
        if self.send and self.send.repeated:
            return Cause.APPROVER
        return self.decision.cause if self.decision else None

    @property
    def decisions(self) -> list[Decision]:
        """What people pressed on this very request, as far as it still counts."""
        standing = [vote for vote in self.votes if vote.by in self.approvals]
        last = self.decision
        return [*standing, last] if last and last.cause is Cause.APPROVER else standing

    @property
    def is_queued(self) -> bool:
        return self.send is not None and self.send.status is Delivery.QUEUED

    @property
    def needs_a_person(self) -> bool:
        is_unknown = self.send is not None and self.send.status is Delivery.UNKNOWN
        return self.status is Status.PENDING or is_unknown

    @property
    def is_unchecked(self) -> bool:
        return not self.erased and self.checked_version not in (None, self.version)

    def with_text(
        self, params: Callable[[Action], Params], other: Callable[[Any], Any]
    ) -> "Request":
        """With all that an agent, a person or a target wrote passed through these."""
        unedited, decision, report, send = self.unedited, self.decision, self.report, self.send
        return replace(
            self,
            action=replace(self.action, params=params(self.action)),
            unedited=unedited and replace(unedited, params=params(unedited)),
            reason=other(self.reason),
            warnings=tuple(filter(None, map(other, self.warnings))),
            votes=tuple(replace(vote, note=other(vote.note)) for vote in self.votes),
            decision=decision and replace(decision, note=other(decision.note)),
            report=report and replace(report, note=other(report.note)),
            send=send
            and replace(send, preview=other(send.preview) or {}, result=other(send.result)),
        )

    def without_text(self) -> "Request":
        emptied = self.with_text(lambda _: {}, lambda _: None)
        return replace(emptied, reason="", hosts_read=(), erased=True)

    def is_worth_posting(self, now: datetime) -> bool:
        """Whether a destination that has no card for it yet should get one."""
        if self.status is not Status.POSTED:
            return self.needs_a_person
        has_waited = self.ended_at != self.created_at  # for a reply, and so its TTL is used up
        return now < self.expires_at + LATE_NOTICE * has_waited

    def is_spendable(self, now: datetime) -> bool:
        until = self.open_until
        return self.status is Status.APPROVED and until is not None and now < until

    def is_overdue(self, now: datetime) -> bool:
        return self.status is Status.PENDING and now >= self.expires_at


class Alias(Struct, frozen=True):
    """A request as the client of another protocol knows it."""

    id: str
    request_id: str
    echo: Params  # what that client sent beside the params, and expects back
    deadline: datetime
    cancelled_at: datetime | None = None
    may_hold_secrets: bool = False  # in its echo


class Wall(Struct, frozen=True):
    requester: str
    key: str  # an action's wall key or, for a run of denials, its subject
    request_id: str  # the latest request that built it
    until: datetime | None  # None while a run is too short to be a wall
    denials: int = 0
    earlier: tuple[str, ...] = ()  # the latest requests of the run, before `request_id`


class Grant(Struct, frozen=True):
    requester: str
    key: str = field(name="digest")  # an action's digest, or an offer's key
    request_id: str
    giver: str
    until: datetime
    offer: str | None = None  # its text, if the grant came from one
    session: str | None = None  # with which it ends
    uses: int = 0  # the asks that it has approved
    last_used_at: datetime | None = None


class Spending(Struct, frozen=True):
    """One charge to one agent's budget."""

    budget: str  # its key
    agent: str
    stamp: str  # the time, as digits that sort
    total_before: Decimal
    total: Decimal
    until: datetime


class Recipient(Struct, frozen=True):
    """A proposed address that a target has sent mail to."""

    hash: str  # of the target's name and the address


class Consent(Struct, frozen=True):
    target: str
    hash: str
    definition: str


class Freeze(Struct, frozen=True):
    scope: str  # an agent's name, or EVERYONE
    by: str
    at: datetime


EVERYONE = "*"
LATE_NOTICE = timedelta(hours=2)
SEND_DESTINATION = "send:"  # and a target: where an outbox row goes that is a send, not a card
WEBHOOK_DESTINATION = "webhook:"  # and its name


def is_for_cards(destination: str) -> bool:
    return not destination.startswith((SEND_DESTINATION, WEBHOOK_DESTINATION))


class IdempotencyRecord(Struct, frozen=True, array_like=True):
    """What a call under an idempotency key did. Each tool call leaves two, so it is kept small."""

    key: int  # a hash of the caller, the operation and the key
    fingerprint: bytes  # of those and the body
    request_id: str
    until: datetime  # the deadline of what the call made or spent
    is_redemption: bool


class ApiKey(Struct, frozen=True):
    hash: str
    principal: str
    kind: Kind
    created_at: datetime
    revoked_at: datetime | None = None
    confined: bool = False  # it is held for a sandbox, outside of it
    session: str = ""  # of that sandbox
    expires_at: datetime | None = None
    last_used_at: datetime | None = None  # to the minute

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and now >= self.expires_at

    def is_live(self, now: datetime) -> bool:
        return not (self.revoked_at or self.has_expired(now))

    @property
    def id(self) -> str:
        return self.hash[:12]


class Session(Struct, frozen=True):
    """One run of a sandbox. The record goes when the run ends, and its AgentSession stays."""

    id: str
    agent: str
    project: str
    key_hash: str
    until: datetime  # put off for as long as its launcher is attached
    is_started: bool = False  # by `saysod start`
    has_door: bool = False
    model_hosts: tuple[str, ...] = ()  # each as host:port, like the next
    hosts_read: tuple[str, ...] = ()
    pushed: tuple[tuple[str, str], ...] = ()  # its latest tips, each with its CI files' digest


class DoorCall(Struct, frozen=True):
    """The latest request that the door made for one call in one session."""

    session: str
    digest: str
    request_id: str


class SignIn(Struct, frozen=True):
    """A link to the inbox, or a sign-in there."""

    hash: str
    principal: str
    until: datetime


class Secret(Struct, frozen=True):
    name: str
    sealed: str
    set_at: datetime


class OutboxRow(Struct, frozen=True):
    """One request at one destination. When the row is due, that card is brought up to date."""

    request_id: str
    destination: str = field(name="place")
    risk: Risk
    due_at: datetime | None
    tried_at: datetime | None = None  # the first attempt to post, which may have arrived unheard
    failures: int = 0
    ref: str | None = None  # the channel's name for the posted card
    shown: int = 0  # the version of the request that the card shows
    nudge_at: datetime | None = None
    nudges: int = 0
    nudge_ref: str | None = None

    @property
    def is_card(self) -> bool:
        return is_for_cards(self.destination)


class StoredValue(Struct, frozen=True):
    """Something small that must outlast a restart, such as a cursor."""

    name: str
    value: str


class Trust(StrEnum):
    APPROVER = "approver"
    KNOWN = "known"
    EXTERNAL_UNKNOWN = "external_unknown"


class Message(Struct, frozen=True):
    box: str  # an agent's name, or TRIAGE
    id: str
    agent: str  # as the sender typed it
    sender: str
    via: str
    trust: Trust
    text: str
    sent_at: datetime
    seq: int = 0  # its position in the agent's mailbox
    released_by: str | None = None


TRIAGE = "*triage"  # no principal can have this name

Record = (
    Request
    | Alias
    | Wall
    | Grant
    | Spending
    | Recipient
    | Consent
    | Freeze
    | IdempotencyRecord
    | ApiKey
    | Session
    | AgentSession
    | Trace
    | StatusRow
    | DoorCall
    | SignIn
    | Secret
    | OutboxRow
    | StoredValue
    | Message
)


def first_id_at(moment: datetime) -> str:
    """It sorts before the id of everything that was made at that moment or later."""
    digits = f"{max(int(moment.timestamp() * 1000), 0):012x}"
    return f"{digits[:8]}-{digits[8:]}"


def new_id() -> str:
    """A version 7 UUID. Ids sort by age, which keeps indexes compact and makes one a cursor."""
    millis, rest = divmod(time.time_ns(), 1_000_000)
    fraction = rest * 4096 // 1_000_000
    random = int.from_bytes(os.urandom(8)) >> 2
    digits = f"{millis << 80 | 7 << 76 | fraction << 64 | 2 << 62 | random:032x}"
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

"""What the door's process and the gate say to each other, as one line of JSON each.

The door parses hostile bytes, so it is given no store and no key: it can only ask.
"""

from msgspec import Raw, Struct

from sayso_adapters.door.sites import OpenSite
from sayso_gate.action import Params

LONGEST_LINE = 2**24


class Order(Struct, frozen=True):
    """For the process that forks the doors."""

    door: int
    signal: int | None = None  # without one, it starts the door


class Settings(Struct, frozen=True):
    """The gate's part. It is sent again whenever it, or the config, has changed."""

    sites: tuple[OpenSite, ...] = ()
    hold_seconds: float = 0


class Check(Struct, frozen=True, tag=True):
    request_ids: list[str]  # whose connections are open
    reads: dict[str, int]  # by host:port, since the last check
    needs_settings: bool  # even if they have not changed, since the last answer never came


class Checked(Struct, frozen=True):
    cut: dict[str, str]  # why, for each request that no longer holds
    settings: Settings | None


class Ask(Struct, frozen=True, tag=True):
    action: str
    params: Params
    is_for_model: bool


class Wait(Struct, frozen=True, tag=True):
    request_id: str
    seconds: float


class CallStatus(Struct, frozen=True):
    request_id: str
    status: str
    words: str  # for the agent, unless it is approved
    attempt: Params  # as the approver saw it


class Resolve(Struct, frozen=True, tag=True):
    request_id: str
    is_for_model: bool  # whose address the owner chose, so it may be a private one


class Spend(Struct, frozen=True, tag=True):
    request_id: str


class Report(Struct, frozen=True, tag=True):
    request_id: str
    succeeded: bool
    note: str


class Refused(Struct, frozen=True, tag=True):
    code: str
    place: str | None


Call = Check | Ask | Wait | Resolve | Spend | Report | Refused


class Numbered(Struct, frozen=True):
    number: int
    call: Call


class Reply(Struct, frozen=True):
    number: int
    result: Raw
    refusal: tuple[int, str, str] | None = None  # a status, a code and words

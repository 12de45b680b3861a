"""What the API takes, as pydantic models, and gives, as Structs. They make its OpenAPI document."""

import re
from functools import partial
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field

from sayso_adapters.serving.request_view import RequestView
from sayso_gate.action import MAX_NAME, Purpose
from sayso_gate.approval.deciding import MAX_NOTE, Verdict
from sayso_gate.history import LONGEST_SEARCH
from sayso_gate.permission import Enforcement
from sayso_gate.principal import Kind
from sayso_gate.records import Status
from sayso_gate.risk import Risk

Seconds = Annotated[float, Field(strict=True, ge=0.001, le=2**31)]
Text = Annotated[str, Field(max_length=2**22)]  # a bound also makes pydantic refuse bad Unicode
Word = Annotated[str, Field(max_length=MAX_NAME, pattern=r"^[^\x00]*$")]
Folder = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]
Note = Annotated[str, Field(max_length=MAX_NOTE)]
Flag = Annotated[bool, Field(strict=True)]
# In a query, a + that nobody escaped arrives as a space.
Time = Annotated[AwareDatetime, BeforeValidator(partial(re.sub, r" (?=\d\d:\d\d$)", "+"))]


class Body(BaseModel, extra="forbid"):
    pass


class NewRequestBody(Body):
    """What an ask, a question and a notice have in common."""

    ttl_seconds: Seconds | None = Field(None, description="Can shorten the TTL, never lengthen it.")
    session: Word | None = Field(None, description="A claim. A sandbox's key gives its own.")
    project: Folder | None = Field(None, description="A claim, like the session: its folder.")
    subagent: Word | None = None


class AskBody(NewRequestBody):
    action: Word = Field(description="ASCII letters, digits and . _ : -")
    params: dict[str, Any]
    reason: Text = Field(description="Shown as the agent's claim. It is not part of the digest.")
    risk: Risk | None = Field(None, description="Can raise the configured risk, never lower it.")
    again: Flag = Field(False, description="Passes the wall that an expiry left.")
    editable: Flag = False


class DecisionBody(Body):
    verdict: Verdict
    note: Note | None = None
    digest: Word | None = Field(None, description="As it was shown. Required after an edit.")
    risk: Risk | None = Field(None, description="As it was shown. A yes fails if it has risen.")
    params: dict[str, Any] | None = Field(None, description="An edit.")
    grant_seconds: Seconds | None = None
    offer: Word | None = Field(None, description="The id of one of the request's offers.")


class RedeemBody(Body):
    token: Text
    action: Word
    params: dict[str, Any]
    requester: Word | None = Field(None, description="Whose token it is. Needs cap-redeem.")
    os_user: Word | None = Field(None, description="Names the requester by its OS user instead.")


class OutcomeBody(Body):
    status: Literal["succeeded", "failed"]
    note: Note | None = None
    exit_status: Annotated[int, Field(strict=True, ge=-255, le=255)] | None = None


class Scope(Body):
    agent: Word | None = Field(None, description="Every agent, if absent.")


class ReadQuery(BaseModel):
    wait: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    delivery: bool = Field(False, description="For a send, also wait while it is queued.")
    card: bool = False


class ListQuery(BaseModel):
    kind: Purpose | Literal["all"] = Field(
        Purpose.APPROVAL, description="By default, questions and notices are left out."
    )
    status: Status | None = None
    agent: Word | None = None
    session: Word | None = None
    since: Time | None = Field(None, description="Asked at this time or later. RFC 3339.")
    until: Time | None = Field(None, description="Asked before this time.")
    q: str = Field("", max_length=LONGEST_SEARCH, description="Words, all of which must appear.")
    limit: Annotated[int, Field(ge=1)] = 100
    cursor: Annotated[str, Field(pattern=r"^[0-9a-f-]{36}$")] | None = None
    card: bool = False


class RequestPage(Struct, kw_only=True):
    items: list[RequestView]
    next: str | None


class CapabilityView(Struct, kw_only=True):
    name: str
    enforcement: Enforcement


class Whoami(Struct, kw_only=True):
    name: str
    kind: Kind
    roles: tuple[str, ...]
    capabilities: list[CapabilityView]
    may_approve: Annotated[bool, Meta(description="If so, no agent should hold this key.")]
    trial: bool
    notice: str | None


class Freezes(Struct, kw_only=True):
    frozen: Annotated[list[str], Meta(description="Names of agents, or * for all.")]


class Health(Struct, kw_only=True):
    status: str

"""The protocol's bodies. Its clients refuse unknown fields and nulls, so neither is ever sent."""

import hashlib
import re
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from sayso_bot.web.api.models import Body, Note, Text
from sayso_gate.aap import ending
from sayso_gate.action import Action
from sayso_gate.approval.asking import Ask
from sayso_gate.cards.story import told_note
from sayso_gate.errors import Refusal
from sayso_gate.kinds import kind_of
from sayso_gate.records import Alias, Request, Status

Duration = Annotated[str, Field(pattern=r"^[1-9][0-9]{0,6}[smh]$")]
Name = Annotated[str, Field(min_length=1, max_length=1000)]


def duration(text: str) -> timedelta:
    return timedelta(seconds=int(text[:-1]) * {"s": 1, "m": 60, "h": 3600}[text[-1]])


class Submission(Body):
    tool: Name
    arguments: dict[str, Any]
    timeout: Duration
    server: Name | None = None
    agent_reasoning: Text | None = None
    context: dict[str, Any] | None = None

    @property
    def echo(self) -> dict[str, Any]:
        return self.model_dump(exclude={"arguments"}, exclude_none=True)

    def as_ask(self) -> Ask:
        name = ":".join(_as_name(part) for part in (self.server, self.tool) if part)
        action = Action.of(name, self.arguments)
        if not kind_of(action).yields_token:
            raise Refusal("invalid", "tool: a send is asked for through /v1, not this protocol")
        return Ask(action, self.agent_reasoning or "", ttl=duration(self.timeout))


def _as_name(text: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9._:-]", "_", text)[:90]
    # Two tools must not come to share a name, and with it an approval.
    return plain if plain == text else f"{plain}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


class Outcome(Body):
    status: Literal["succeeded", "failed"]
    note: Note | None = None


class Wait(BaseModel):
    wait: Duration | Literal["0s"] = "0s"


def view(alias: Alias, request: Request, now: datetime) -> dict[str, Any]:
    status, ended_at = ending(alias, request, now)
    shown = alias.echo | {
        "arguments": request.asked.params,
        "id": alias.id,
        "status": status,
        "created_at": request.created_at,
        "deadline_at": alias.deadline,
    }
    if ended_at:
        decided = request.decision if status is request.status else None
        expires_at = request.token_expires_at if status is Status.APPROVED else None
        note = decided and told_note(request)
        shown["decision"] = _given(
            status=status, decided_at=ended_at, note=note, expires_at=expires_at
        )
    if status is Status.APPROVED and request.redeemed_at:
        outcome = request.report and _given(
            status="succeeded" if request.report.succeeded else "failed",
            reported_at=request.report.at,
            note=request.report.note,
        )
        shown["consumption"] = _given(consumed_at=request.redeemed_at, outcome=outcome)
    return shown


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}

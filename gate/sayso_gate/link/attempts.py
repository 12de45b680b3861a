"""The last check before a send, and the record of what came of it."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any

from msgspec.structs import replace

from sayso_gate.action import Action
from sayso_gate.approval.guards import request_to_decide, require_human
from sayso_gate.approval.lapsing import why_lapsed
from sayso_gate.errors import Refusal
from sayso_gate.kinds import story_of
from sayso_gate.link import recipients
from sayso_gate.link.consent import open_target
from sayso_gate.link.delivery import concluded, queued
from sayso_gate.outbox.queueing import save_and_update_cards
from sayso_gate.principal import Principal
from sayso_gate.records import Delivery, OutboxRow, Request, Send, Status
from sayso_gate.rule import audited_as
from sayso_gate.target import target_name
from sayso_gate.transaction import Transaction

LONGEST_PAUSE = 60


@dataclass(frozen=True, slots=True)
class SendPermit:
    """Permits one attempt. Only `begin_attempt` makes one, and nothing is sent without it."""

    action: Action
    key: str  # for providers that drop repeats
    time_left: timedelta


class AttemptStatus(Enum):
    SENT = auto()
    REFUSED = auto()  # the provider said no, and would again
    BLOCKED = auto()  # a guard of ours stopped it
    NOT_SENT = auto()  # the provider certainly did not act, and may next time
    IN_DOUBT = auto()


@dataclass(frozen=True, slots=True)
class AttemptResult:
    status: AttemptStatus
    detail: str | None = None  # our own words: the agent and the audit log both get them
    result: Any = None
    retry_after: float | None = None


_FINAL = {
    AttemptStatus.SENT: Delivery.SENT,
    AttemptStatus.REFUSED: Delivery.FAILED,
    AttemptStatus.BLOCKED: Delivery.BLOCKED,
}


async def begin_attempt(tx: Transaction, row: OutboxRow) -> SendPermit | None:
    request = await tx.request(row.request_id)
    send = request.send
    if send is None or send.status is not Delivery.QUEUED or send.deadline is None:
        tx.drop(row)
        return None
    time_left = send.deadline - tx.now
    if send.in_flight:
        send = replace(send, in_doubt=True, detail="The gate stopped in the middle of the send.")
    if why := await _why_blocked(tx, request, send):
        await _conclude(tx, request, send, Delivery.BLOCKED, why)
    elif not _may_repeat(tx, request, send, tx.now):
        await _conclude(tx, request, send, Delivery.UNKNOWN, send.detail)
    elif time_left <= timedelta():
        late = f"Its deadline passed. {send.detail or ''}".strip()
        await _conclude(tx, request, send, Delivery.FAILED, late)
    else:
        # This is on disk before the attempt, so a crash cannot be mistaken for "never tried".
        started = send.started_at if send.in_doubt else tx.now
        leaving = replace(send, in_flight=True, attempts=send.attempts + 1, started_at=started)
        tx.save(replace(request, send=leaving))
        key = hashlib.sha256(f"{request.id} {send.target_hash}".encode()).hexdigest()[:32]
        return SendPermit(request.action, key, time_left)
    return None


async def _why_blocked(tx: Transaction, request: Request, send: Send) -> str | None:
    action, decision = request.action, request.decision
    if request.status is not Status.APPROVED or not decision or decision.by == request.requester:
        return "Nobody but its requester has approved it."
    if request.voided:
        return "It was withdrawn."
    if why := await why_lapsed(tx, request):
        return why
    try:
        target = await open_target(tx, action)
        if target.hash != send.target_hash:
            return "The target was changed after the ask. Ask again."
        is_intact = Action.of(action.name, action.params).digest == action.digest
        if not is_intact or target.preview(action.params) != send.preview:
            return "It is not the message that was approved."
    except Refusal as refusal:
        return refusal.detail
    return None


def _may_repeat(tx: Transaction, request: Request, send: Send, at: datetime) -> bool:
    if not send.in_doubt:
        return True
    target = tx.rules.targets.get(target_name(request.action))
    if target is None or not target.repeat_window or send.started_at is None:
        return False
    return at < send.started_at + target.repeat_window


async def finish_attempt(tx: Transaction, row: OutboxRow, result: AttemptResult) -> None:
    request = await tx.request(row.request_id)
    if request.send is None or request.send.deadline is None:
        return
    in_doubt = request.send.in_doubt or result.status is AttemptStatus.IN_DOUBT
    send = replace(
        request.send,
        in_flight=False,
        in_doubt=in_doubt,
        detail=result.detail,
        result=result.result,
    )
    pause = max(result.retry_after or 0, min(2 ** min(send.attempts, 10) / 4, LONGEST_PAUSE))
    again_at = min(tx.now + timedelta(seconds=min(pause, 86400)), request.send.deadline)
    if result.status in _FINAL:
        await _conclude(tx, request, send, _FINAL[result.status], result.detail)
    elif _may_repeat(tx, request, send, again_at):
        tx.save(replace(request, send=send))
        tx.save(replace(row, due_at=again_at, failures=send.attempts))
    else:
        await _conclude(tx, request, send, Delivery.UNKNOWN, result.detail)


async def _conclude(
    tx: Transaction, request: Request, send: Send, status: Delivery, detail: str | None
) -> None:
    request = concluded(tx, request, send, status, detail)
    if not request.needs_a_person:
        await save_and_update_cards(tx, request)
        return
    request = await save_and_update_cards(tx, replace(request, asked_person=True))
    shown = {row.destination for row in await tx.state.all(OutboxRow, request.id) if row.tried_at}
    for destination in (
        tx.rules.destinations(request.action, request.risk, request.requester).keys() - shown
    ):
        tx.save(OutboxRow(request.id, destination, request.risk, tx.now))


async def give_up(tx: Transaction, request_id: str, why: str) -> None:
    """For a queued send of which nothing more can be known."""
    request = await tx.request(request_id)
    if request.send:
        await save_and_update_cards(tx, concluded(tx, request, request.send, Delivery.UNKNOWN, why))


@audited_as("resend")
async def resend(
    tx: Transaction, approver: Principal, request_id: str, version: int | None = None
) -> Request:
    """It is checked again, like any send. With the `version` shown, a press counts once."""
    request, send = await _unknown_send(tx, approver, request_id, version, "send again")
    tx.log("send.repeated", approver.name, request)
    return await save_and_update_cards(tx, queued(tx, request, send, approver.name))


@audited_as("arrived")
async def mark_arrived(
    tx: Transaction, approver: Principal, request_id: str, version: int | None = None
) -> Request:
    """A person has found out that a send of unknown outcome did arrive. Nothing is sent."""
    request, send = await _unknown_send(tx, approver, request_id, version, "mark a send as arrived")
    tx.log("send.confirmed", approver.name, request)
    recipients.remember(tx, send)
    detail = f"{approver.name} says that it arrived."
    arrived = replace(send, status=Delivery.SENT, detail=detail, confirmed_by=approver.name)
    return await save_and_update_cards(tx, replace(request, send=arrived))


async def _unknown_send(
    tx: Transaction, approver: Principal, request_id: str, version: int | None, to: str
) -> tuple[Request, Send]:
    request = await request_to_decide(tx, approver, request_id)
    require_human(approver, to)
    if request.send is None or request.send.status is not Delivery.UNKNOWN:
        why = f"You can {to} only while a send's outcome is unknown."
        raise Refusal("request_ended", f"{why} {story_of(request, tx.now).text}")
    if version not in (None, request.version):
        raise Refusal("request_changed", "This send has changed since you saw it. Look again.")
    return request, request.send

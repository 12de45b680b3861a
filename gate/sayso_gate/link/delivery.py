"""The states of a send. These return the changed request, for the caller to save."""

from datetime import timedelta

from msgspec.structs import replace

from sayso_gate.link import recipients
from sayso_gate.principal import GATE
from sayso_gate.records import SEND_DESTINATION, Delivery, OutboxRow, Request, Send
from sayso_gate.target import target_name
from sayso_gate.transaction import Transaction


def queued(
    tx: Transaction, request: Request, send: Send, repeated_by: str | None = None
) -> Request:
    """The token is spent and the outbox row written in the commit of the approval itself."""
    target = tx.rules.targets.get(target_name(request.action))
    deadline = tx.now + (target.deadline if target else timedelta())
    tx.save(
        OutboxRow(request.id, SEND_DESTINATION + target_name(request.action), request.risk, tx.now)
    )
    tx.log("send.queued", GATE, request, deadline=deadline)
    fresh = Send(
        send.target_hash,
        send.preview,
        Delivery.QUEUED,
        deadline,
        repeated=repeated_by is not None,
        repeated_by=repeated_by,
        new_recipients=send.new_recipients,
    )
    return replace(
        request,
        send=fresh,
        redeemed_at=tx.now,
        token_expires_at=None,
        voided=False,
        withdrawal=None,
    )


def concluded(
    tx: Transaction, request: Request, send: Send, status: Delivery, detail: str | None
) -> Request:
    # An attempt that may have arrived cannot be taken back by whatever came after it.
    if (send.in_doubt or send.repeated) and status in (Delivery.FAILED, Delivery.BLOCKED):
        how = "failed" if status is Delivery.FAILED else "was blocked"
        parts = (f"The last try {how}.", detail, "An earlier one may have arrived.")
        status, detail = Delivery.UNKNOWN, " ".join(filter(None, parts))
    tx.drop(
        OutboxRow(request.id, SEND_DESTINATION + target_name(request.action), request.risk, None)
    )
    if status is Delivery.SENT:
        recipients.remember(tx, send)
    tx.log(f"send.{status}", GATE, request, detail=detail)
    return replace(request, send=replace(send, status=status, detail=detail, in_flight=False))

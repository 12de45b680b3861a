"""The checks on someone who presses a button, or types a command, in a channel."""

from collections.abc import Callable

from sayso_gate.approval.ending import expire_if_overdue
from sayso_gate.approval.guards import request_to_decide
from sayso_gate.errors import Refusal
from sayso_gate.permission import APPROVE
from sayso_gate.principal import Principal
from sayso_gate.records import OutboxRow, Request, Status
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction


@audited_as("slash_command")
async def require_approver(tx: Transaction, person: Principal) -> None:
    tx.rules.permissions.require(person, APPROVE)


@audited_as("look")
async def look(tx: Transaction, person: Principal, request_id: str) -> Request:
    return await expire_if_overdue(tx, await request_to_decide(tx, person, request_id))


@audited_as("press")
async def press(
    tx: Transaction,
    person: Principal,
    request_id: str,
    was_pressed: Callable[[OutboxRow], bool] | None,
) -> Request:
    """Only a request's own cards can act on it, since anyone could post a look-alike.

    `was_pressed` recognises the message. It is None for one that nobody else could have made.
    """
    request = await look(tx, person, request_id)
    if was_pressed and request.status is Status.PENDING:
        rows = await tx.state.all(OutboxRow, request_id)
        if not any(map(was_pressed, rows)):
            raise Refusal(
                "forbidden", "This is not that request's card. `/sayso pending` finds it."
            )
    return request

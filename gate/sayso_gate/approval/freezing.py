"""The emergency stop, for one agent or for all. It leaves no walls."""

from datetime import datetime

from sayso_gate.approval import grants
from sayso_gate.approval.ending import end, expire_if_overdue, void
from sayso_gate.approval.guards import frozen
from sayso_gate.core import Gate
from sayso_gate.errors import Refusal
from sayso_gate.permission import ADMIN, APPROVE
from sayso_gate.principal import Principal
from sayso_gate.records import EVERYONE, Freeze, Request, Status, StoredValue, new_id
from sayso_gate.rule import audited_as
from sayso_gate.state import ALL
from sayso_gate.transaction import Transaction

_AT_ONCE = 50


async def freeze_all(gate: Gate, approver: Principal, scope: str = EVERYONE) -> None:
    """It holds from its first commit, however much is left to end after that."""
    await gate.act(freeze, approver, scope)
    while await gate.run(_end_frozen, scope, _AT_ONCE):
        pass


@audited_as("freeze")
async def freeze(tx: Transaction, approver: Principal, scope: str) -> None:
    tx.rules.permissions.require(approver, APPROVE)
    if scope != EVERYONE and scope not in tx.rules.principals:
        raise Refusal("not_found", "agent: no principal has that name")
    tx.save(Freeze(scope, approver.name, tx.now))
    tx.log("gate.frozen", approver.name, scope=scope)


async def _end_frozen(tx: Transaction, scope: str, limit: int = ALL) -> bool:
    record = await tx.state.get(Freeze, scope)
    if record is None:
        return False
    requests = await tx.state.open_requests(tx.now, scope, limit)
    for request in requests:
        if request.status is Status.APPROVED:
            await void(tx, request, record.by, f"A freeze, which {record.by} set, stopped it.")
        elif (await expire_if_overdue(tx, request)).status is Status.PENDING:
            await end(tx, request, Status.DENIED, frozen(tx, record))
    if len(requests) < limit:
        await grants.end_frozen(tx, scope, record.by)
    return len(requests) == limit


@audited_as("thaw")
async def thaw(
    tx: Transaction, admin: Principal, scope: str | None = None, shown_at: datetime | None = None
) -> list[Freeze]:
    """Ends the freeze on one agent or, with no scope, every freeze."""
    tx.rules.permissions.require(admin, ADMIN)
    ended = [record for record in await tx.state.all(Freeze) if scope in (None, record.scope)]
    if shown_at and [record.at for record in ended] != [shown_at]:
        raise Refusal("request_changed", "The freeze that you were shown has ended. Look again.")
    scopes = [record.scope for record in ended]
    # A crash may have cut a freeze short. What it had yet to end must not come back to life.
    for each in [EVERYONE] if EVERYONE in scopes else scopes:
        await _end_frozen(tx, each)
    for record in ended:
        tx.drop(record)
        tx.save(StoredValue(last_thaw(record.scope), new_id()))
        tx.log("gate.thawed", admin.name, scope=record.scope)
    return ended


def last_thaw(scope: str) -> str:
    """The name of a stored value: an id, which sorts after those of all the earlier requests."""
    return f"thawed {scope}"


async def was_frozen_since(tx: Transaction, request: Request, redeemer: Principal) -> bool:
    """For a token that was already spent, which a freeze has no way to void."""
    for scope in {EVERYONE, request.requester, redeemer.name}:
        thawed = await tx.state.get(StoredValue, last_thaw(scope))
        if thawed and request.id < thawed.value:
            return True
    return False

"""A no stays a no: the same ask, or a run of denied ones, does not reach a person again."""

from datetime import datetime

from msgspec.structs import replace

from sayso_gate.approval.guards import request_to_decide, require_human
from sayso_gate.kinds import kind_of
from sayso_gate.outbox.queueing import save_and_update_cards
from sayso_gate.principal import Principal
from sayso_gate.records import Request, Wall
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction

DENIALS_IN_A_ROW = 3


def run_key(request: Request) -> str:
    return f"run {kind_of(request.action).denial_subject(request.asked)}"


def expiry_key(request: Request) -> str:
    # Apart from a denial's key, since `again` passes this wall and must not pass that one.
    return f"expired {request.asked.wall_key}"


async def blocking_request(tx: Transaction, requester: str, key: str) -> Request | None:
    """The request whose ending still stands in the way, with the time until which it does."""
    wall = await tx.state.get(Wall, requester, key)
    if wall is None or wall.until is None or tx.now >= wall.until:
        return None
    return replace(await tx.request(wall.request_id), walled_until=wall.until)


async def after_denial(tx: Transaction, request: Request) -> datetime:
    until = tx.now + tx.rules.wall_after_denial
    tx.save(Wall(request.requester, request.asked.wall_key, request.id, until))
    run = await tx.state.get(Wall, request.requester, run_key(request))
    denials = run.denials + 1 if run else 1
    run_until = until if denials >= DENIALS_IN_A_ROW else None
    tx.save(Wall(request.requester, run_key(request), request.id, run_until, denials))
    return until


def after_expiry(tx: Transaction, request: Request) -> datetime:
    until = request.expires_at + tx.rules.wall_after_expiry
    tx.save(Wall(request.requester, expiry_key(request), request.id, until))
    return until


def remove(tx: Transaction, request: Request, *keys: str) -> None:
    for key in keys:
        tx.drop(Wall(request.requester, key, request.id, None))


@audited_as("lift")
async def lift(tx: Transaction, approver: Principal, request_id: str) -> Request:
    """Lets this ask reach a person again, and forgets the run of denials that it was part of."""
    request = await request_to_decide(tx, approver, request_id)
    require_human(approver, "lift a wall")
    remove(tx, request, request.asked.wall_key, expiry_key(request), run_key(request))
    tx.log("wall.lifted", approver.name, request)
    return await save_and_update_cards(tx, replace(request, walled_until=None))

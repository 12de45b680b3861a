"""When the clock is set back, nothing that had run out may revive, and nothing may last longer."""

from datetime import datetime

from msgspec.structs import replace

from sayso_gate.approval.ending import end, void
from sayso_gate.approval.freezing import last_thaw
from sayso_gate.principal import GATE
from sayso_gate.records import (
    EVERYONE,
    ApiKey,
    Grant,
    IdempotencyRecord,
    Request,
    SignIn,
    Status,
    StoredValue,
    Wall,
)
from sayso_gate.transaction import Transaction

LAST_SEEN = "clock"  # the name of a stored value


async def note_time(tx: Transaction) -> None:
    tx.save(StoredValue(LAST_SEEN, tx.now.isoformat()))


async def end_all_after_step_back(tx: Transaction, now: datetime, was: datetime | None) -> None:
    tx.now = now
    # A crash before the second pass must find the old time, and start again.
    tx.save(StoredValue(LAST_SEEN, (was or now).isoformat()))
    if was:
        tx.log("clock.stepped_back", GATE, level="warning", was=was)
        for key in await tx.state.all(ApiKey):
            if key.expires_at:  # it keeps the time that it had left
                tx.save(replace(key, expires_at=key.expires_at - (was - now)))
    why = "The gate's clock was set back."
    for request in await tx.state.open_requests(now, EVERYONE):
        if request.status is Status.PENDING:
            await end(tx, replace(request, withdrawal=why), Status.EXPIRED)
        else:
            await void(tx, request, GATE, why)
    for grant in await tx.state.all(Grant):
        tx.drop(grant)
    for sign_in in await tx.state.all(SignIn):
        tx.drop(sign_in)
    for record in await tx.state.all(IdempotencyRecord):
        if await _would_permit_again(tx, record):
            tx.drop(record)
    for scope in (EVERYONE, *tx.rules.principals):
        tx.drop(StoredValue(last_thaw(scope), ""))  # new ids may now sort before it
    longest = now + tx.rules.wall_after_denial
    for wall in await tx.state.unexpired(Wall, longest):
        tx.save(replace(wall, until=longest))


async def _would_permit_again(tx: Transaction, record: IdempotencyRecord) -> bool:
    """A repeat of a call that spent a yes permits the action too. An ask may have spent its own."""
    if record.is_redemption:
        return True
    if record.until <= tx.now:
        return False
    request = await tx.state.get(Request, record.request_id)
    # A send keeps its record, or a repeat of the ask would send it again.
    return bool(request and request.redeemed_at and not (request.asked_person or request.send))

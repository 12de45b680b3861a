"""What came of an approved action, as reported by whoever redeemed it."""

from msgspec.structs import replace

from sayso_gate.approval.guards import is_own
from sayso_gate.detection.eraser import ERASED
from sayso_gate.errors import Refusal, no_such_request
from sayso_gate.outbox.queueing import save_and_update_cards
from sayso_gate.principal import Principal
from sayso_gate.records import Report, Request
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction


@audited_as("report")
async def report(
    tx: Transaction,
    caller: Principal,
    request_id: str,
    succeeded: bool,
    note: str | None,
    exit_status: int | None = None,
) -> Request:
    request = await tx.request(request_id)
    if not is_own(caller, request) and (caller.confined or caller.name != request.redeemed_by):
        raise no_such_request()
    if request.redeemed_by is None:
        raise Refusal("not_redeemed", "Only an approval that was redeemed has an outcome.")
    if caller.name != request.redeemed_by:
        raise Refusal("forbidden", f"The outcome is for {request.redeemed_by} to report.")
    new = Report(succeeded, tx.now, note, exit_status)
    if request.report:
        first = replace(request.report, at=tx.now)
        if request.secrets_erased and ERASED in (first.note or ""):
            first = replace(first, note=note)
        if first != new:
            raise Refusal("outcome_conflict", "Another outcome was already reported.")
        return request
    tx.log("outcome.reported", caller.name, request, succeeded=succeeded, exit_status=exit_status)
    return await save_and_update_cards(tx, replace(request, report=new))

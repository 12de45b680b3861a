"""An approval is checked again when it is used. It lasts no longer than whatever gave it."""

from sayso_gate.approval import grants
from sayso_gate.approval.allowing import allowed_by
from sayso_gate.approval.guards import objection_to
from sayso_gate.auth import by_name
from sayso_gate.records import Cause, Request
from sayso_gate.transaction import Transaction


async def why_lapsed(tx: Transaction, request: Request) -> str | None:
    if denial := await objection_to(tx, request):
        return denial.note
    if request.rests_on is Cause.GRANT:
        covering = await grants.covering(tx, request)
        # A later grant revives nothing. Requests from an earlier release do not name theirs.
        if not covering or request.granted_by not in (None, covering[0].request_id):
            return "The standing grant that covered it has ended."
    if request.rests_on is Cause.POLICY:
        terms = tx.rules.terms(request.action, request.risk)
        if not await allowed_by(tx, by_name(tx.rules, request.requester), request, terms):
            return "No policy allows it any more."
    return None

"""Every way in which a request stops being pending passes through `end`."""

from msgspec.structs import replace

from sayso_gate.approval import walls
from sayso_gate.approval.guards import is_own
from sayso_gate.cards.story import listed, until_decided
from sayso_gate.errors import Refusal, no_such_request
from sayso_gate.kinds import kind_of
from sayso_gate.outbox.queueing import save_and_update_cards
from sayso_gate.outbox.webhooks import queue_webhooks
from sayso_gate.principal import GATE, Principal
from sayso_gate.records import Cause, Decision, Request, Status
from sayso_gate.rule import audited_as
from sayso_gate.sessions import tracking
from sayso_gate.transaction import Transaction


async def end(
    tx: Transaction, request: Request, status: Status, decision: Decision | None = None
) -> Request:
    if status is Status.APPROVED and not request.is_approval:
        raise not_an_approval(request)
    if status is Status.EXPIRED and request.is_notice:
        status = Status.POSTED  # nobody owed it a reply
    event = f"request.{status}"
    if decision:
        tx.log(event, decision.by, request, cause=decision.cause, via=decision.via)
    elif status is Status.EXPIRED:
        tx.log(event, GATE, request, level="warning", reached=request.reached)
    else:
        tx.log(event, request.requester, request)
    ended = replace(request, status=status, decision=decision, ended_at=tx.now)
    queue_webhooks(tx, ended)
    await tracking.note_ending(tx, ended)
    return await save_and_update_cards(tx, kind_of(request.action).after_ending(tx, ended))


async def expire_if_overdue(tx: Transaction, request: Request) -> Request:
    """Expires a request that is past its deadline, so that no rule depends on the sweep."""
    if not request.is_overdue(tx.now):
        return request
    if request.is_approval:
        request = replace(request, walled_until=walls.after_expiry(tx, request))
    return await end(tx, request, Status.EXPIRED)


async def expire_by_id(tx: Transaction, request_id: str) -> Request:
    return await expire_if_overdue(tx, await tx.request(request_id))


async def expire_overdue(tx: Transaction, limit: int) -> list[Request]:
    return [
        await expire_if_overdue(tx, request) for request in await tx.state.overdue(tx.now, limit)
    ]


async def require_pending(tx: Transaction, request: Request) -> None:
    request = await expire_if_overdue(tx, request)
    if request.status is not Status.PENDING:
        raise already_ended(request)


def not_an_approval(request: Request) -> Refusal:
    what = request.action.purpose
    return Refusal("invalid", f"This is a {what}, which can be neither approved nor denied.")


def already_ended(request: Request) -> Refusal:
    if request.status is Status.POSTED:
        return Refusal("request_ended", "Too late: the agent no longer waits for a reply.")
    how = f"{request.status}. {until_decided(request).text}"
    if request.decision and request.decision.cause is Cause.APPROVER:
        who = request.approvals if request.status is Status.APPROVED else ()
        how = f"{request.status} by {listed(who or [request.decision.by])}."
    return Refusal("request_ended", f"Too late: this request is already {how}")


@audited_as("cancel")
async def cancel(tx: Transaction, caller: Principal, request_id: str) -> Request:
    request = await tx.request(request_id)
    if not is_own(caller, request):
        raise no_such_request()
    request = await expire_if_overdue(tx, request)
    if request.status is Status.PENDING:
        return await end(tx, request, Status.CANCELLED)
    if request.is_spendable(tx.now):
        return await void(tx, request, caller.name)
    return request


async def withdraw(tx: Transaction, request: Request, actor: str, why: str) -> None:
    """Ends a request that is pending or can be spent. It leaves no wall."""
    if request.status is Status.APPROVED:
        await void(tx, request, actor, why)
    elif (await expire_if_overdue(tx, request)).status is Status.PENDING:
        await end(tx, replace(request, withdrawal=why), Status.CANCELLED)


async def void(tx: Transaction, request: Request, actor: str, why: str | None = None) -> Request:
    """`why` is a sentence, for when the actor did not withdraw this very request."""
    tx.log("token.voided", actor, request)
    request = replace(request, withdrawal=why or f"It was withdrawn by {actor}.")
    request = kind_of(request.action).after_withdrawal(tx, request)
    return await save_and_update_cards(tx, replace(request, voided=True))

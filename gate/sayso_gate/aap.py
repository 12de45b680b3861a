"""The verbs of the Agent Approval Protocol, each made of the gate's own rules."""

from datetime import datetime

from msgspec.structs import replace

from sayso_gate.action import Action, Params
from sayso_gate.approval import asking, outcomes, tokens
from sayso_gate.approval.ending import cancel, expire_if_overdue
from sayso_gate.approval.guards import is_own
from sayso_gate.approval.idempotency import IdempotentCall
from sayso_gate.erasing import echo_may_hold_secrets
from sayso_gate.errors import Refusal, no_such_request
from sayso_gate.principal import Principal
from sayso_gate.records import Alias, Request, Status, new_id
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction


def ending(alias: Alias, request: Request, now: datetime) -> tuple[Status, datetime | None]:
    """An ask that joined another can be cancelled, or run out of time, by itself."""
    if alias.cancelled_at:
        return Status.CANCELLED, alias.cancelled_at
    if (request.ended_at or now) >= alias.deadline:
        return Status.EXPIRED, alias.deadline
    return request.status, request.ended_at


async def own(tx: Transaction, caller: Principal, alias_id: str) -> tuple[Alias, Request]:
    alias = await tx.state.get(Alias, alias_id)
    if alias is None or not is_own(caller, request := await tx.request(alias.request_id)):
        raise no_such_request()
    return alias, request


@audited_as("create")
async def create(
    tx: Transaction, caller: Principal, ask: asking.Ask, echo: Params, key: str
) -> tuple[Alias, Request, bool]:
    call = IdempotentCall(
        caller.scope, "aap", key, (ask.action.digest, Action.of("echo", echo).digest)
    )
    if earlier := await call.earlier_id(tx):
        alias, request = await own(tx, caller, earlier)
        return alias, await expire_if_overdue(tx, request), False
    request, is_new = await asking.ask(tx, caller, ask)
    # The protocol wants its own fields back, so one that joins or meets a wall needs its own id.
    deadline = min(request.expires_at, tx.now + ask.ttl) if ask.ttl else request.expires_at
    alias = Alias(request.id if is_new else new_id(), request.id, echo, deadline)
    alias = tx.save(replace(alias, may_hold_secrets=echo_may_hold_secrets(echo, request)))
    call.remember(tx, alias.id, deadline)
    return alias, request, True


@audited_as("withdraw")
async def withdraw(tx: Transaction, caller: Principal, alias_id: str) -> tuple[Alias, Request]:
    alias, request = await own(tx, caller, alias_id)
    status, _ = ending(alias, request, tx.now)
    if status is Status.CANCELLED:
        return alias, request
    if status is not Status.PENDING:
        raise Refusal("request_ended", f"This request is already {status}.")
    if alias.id == request.id:
        return alias, await cancel(tx, caller, request.id)
    return tx.save(replace(alias, cancelled_at=tx.now)), request


@audited_as("consume")
async def consume(
    tx: Transaction,
    caller: Principal,
    alias_id: str,
    server_key: bytes,
    key: str,
    whole: Params | None,
) -> tuple[Alias, Request]:
    """For a repeat, `whole` is the params as they were before their secrets were erased."""
    alias, request = await own(tx, caller, alias_id)
    if ending(alias, request, tx.now)[0] is not Status.APPROVED:
        raise Refusal("not_approved", "This request is not approved.")
    action = replace(request.asked, params=whole) if whole else request.asked
    claim = tokens.Claim(tokens.token_for(server_key, request), action, idempotency_key=key)
    return alias, await tokens.redeem(tx, caller, server_key, claim)


@audited_as("report")
async def report(
    tx: Transaction, caller: Principal, alias_id: str, succeeded: bool, note: str | None
) -> tuple[Alias, Request]:
    alias, request = await own(tx, caller, alias_id)
    return alias, await outcomes.report(tx, caller, request.id, succeeded, note)

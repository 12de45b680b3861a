"""A yes becomes a token that works once, for that thing only. Tokens are derived, not stored."""

import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from sayso_gate.action import Action
from sayso_gate.approval.ending import void
from sayso_gate.approval.freezing import was_frozen_since
from sayso_gate.approval.idempotency import IdempotentCall
from sayso_gate.approval.lapsing import why_lapsed
from sayso_gate.auth import derive, same_secret
from sayso_gate.errors import Refusal
from sayso_gate.kinds import kind_of
from sayso_gate.permission import REDEEM
from sayso_gate.principal import BY_SANDBOX, GATE, Principal
from sayso_gate.records import Request, Status
from sayso_gate.rule import audited_as
from sayso_gate.sessions import traces, tracking
from sayso_gate.transaction import Transaction

_TOKEN = re.compile(r"sayso_token_([0-9a-f-]{36})_[0-9a-f]{64}")


@dataclass(frozen=True, slots=True)
class Claim:
    token: str = field(repr=False)
    action: Action
    requester: str | None = None  # whose token it is, when a holder of cap-redeem brings it
    idempotency_key: str | None = None


def token_for(server_key: bytes, request: Request) -> str:
    proof = derive(server_key, "token", request.id, request.action.digest)
    return f"sayso_token_{request.id}_{proof}"


@audited_as("redeem")
async def redeem(tx: Transaction, caller: Principal, server_key: bytes, claim: Claim) -> Request:
    owner = claim.requester or caller.name
    if owner != caller.name and not tx.rules.permissions.holds(caller, REDEEM):
        raise Refusal("token_invalid", f"Redeeming for another principal needs {REDEEM}.")
    if await tx.state.freeze_on(caller.name):
        raise Refusal("token_invalid", "This approval no longer holds. The gate is frozen.")
    call = IdempotentCall(
        caller.scope, "redeem", claim.idempotency_key, (claim.token, claim.action.digest, owner)
    )
    if earlier := await call.earlier(tx):
        earlier = replace(earlier, action=claim.action)  # the same, but with no secret erased
    if earlier and await may_repeat(tx, caller, earlier):
        return earlier

    named = _TOKEN.fullmatch(claim.token)
    request = tx.about = await tx.state.get(Request, named[1]) if named else None
    if (
        request is None
        or request.status is not Status.APPROVED
        or request.requester != owner
        or not _reaches(caller, request)
        or not kind_of(request.action).yields_token
        or not same_secret(claim.token, token_for(server_key, request))
    ):
        raise Refusal("token_invalid", f"This is not a token that was given to {owner[:64]}.")
    spent = await spend(tx, caller.name, request, claim.action)
    call.remember(tx, spent.id, spent.token_expires_at)
    return spent


def _reaches(caller: Principal, request: Request) -> bool:
    """A sandbox spends only its own, and what its confinement allowed is spent only inside."""
    is_for_inside = request.decision is not None and request.decision.by == BY_SANDBOX
    return caller.session == request.session or not (caller.confined or is_for_inside)


async def may_repeat(tx: Transaction, caller: Principal, spent: Request) -> bool:
    """A repeat permits the action too, so it holds no longer than the approval did."""
    return (
        spent.token_expires_at is not None
        and tx.now < spent.token_expires_at
        and not await why_lapsed(tx, spent)
        and not await was_frozen_since(tx, spent, caller)
        and not await tracking.was_stopped(tx, spent)
    )


async def spend(tx: Transaction, actor: str, request: Request, action: Action) -> Request:
    if request.redeemed_at:
        raise Refusal("token_spent", "This token was already used. Ask again.")
    if request.voided:
        raise Refusal("token_invalid", "This approval was withdrawn. Ask again.")
    if not request.is_spendable(tx.now):
        at = f"{request.token_expires_at:%H:%M:%S}"
        raise Refusal("token_expired", f"This approval ran out at {at} UTC. Ask again.")
    if action.digest != request.action.digest:
        raise Refusal("scope_mismatch", "The action or its params are not the ones approved.")
    if why := await why_lapsed(tx, request):
        await void(tx, request, GATE, why)
        raise Refusal("token_invalid", f"This approval no longer holds. {why}")
    return await mark_spent(tx, actor, request)


async def mark_spent(tx: Transaction, actor: str, request: Request) -> Request:
    """For an approval that this transaction has checked, or has just given."""
    tx.log("token.redeemed", actor, request)
    await traces.note_use(tx, request)
    return tx.save(replace(request, redeemed_at=tx.now, redeemed_by=actor))

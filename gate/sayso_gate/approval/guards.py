"""The checks that no approval overrides, and who may decide or see a request."""

from functools import partial

from sayso_gate.action import Action
from sayso_gate.auth import THE_OPERATOR, by_name
from sayso_gate.errors import Refusal
from sayso_gate.history import Readable
from sayso_gate.permission import APPROVE
from sayso_gate.policy import Disposition
from sayso_gate.principal import GATE, Kind, Principal
from sayso_gate.records import Cause, Decision, Freeze, Request
from sayso_gate.risk import Risk
from sayso_gate.rulebook import Rulebook, Terms
from sayso_gate.transaction import Transaction


async def objection(
    tx: Transaction, requester: Principal, action: Action, terms: Terms
) -> Decision | None:
    """A freeze, a missing capability or a deny rule. Checked at the ask and at each later step."""
    if freeze := await tx.state.freeze_on(requester.name):
        return frozen(tx, freeze)
    if requester.name not in tx.rules.principals:
        return Decision(GATE, GATE, Cause.CAPABILITY, tx.now, "The requester was removed.")
    for capability in sorted(terms.requires):
        if not tx.rules.permissions.holds(requester, capability):
            note = f"This needs {capability}, which {requester.name} lacks."
            return Decision(GATE, GATE, Cause.CAPABILITY, tx.now, note)
    ruling = tx.rules.ruling(action, terms, requester.name)
    if ruling.then is Disposition.DENY:
        note = ruling.verdict.why if ruling.verdict else "A policy forbids this."
        return Decision(ruling.by, GATE, Cause.POLICY, tx.now, note)
    return None


async def objection_to(tx: Transaction, request: Request) -> Decision | None:
    terms = tx.rules.terms(request.action, request.risk)
    return await objection(tx, by_name(tx.rules, request.requester), request.action, terms)


def frozen(tx: Transaction, freeze: Freeze) -> Decision:
    return Decision(freeze.by, GATE, Cause.FROZEN, tx.now, "The gate is frozen.")


def why_cannot_decide(rules: Rulebook, decider: Principal, request: Request) -> Refusal | None:
    if decider.name == request.requester:
        return Refusal("self_approval", "A requester cannot decide its own request.")
    if decider.confined:
        return Refusal("forbidden", "Nothing is decided from inside a sandbox.")
    terms = rules.terms(request.action, request.risk)
    for capability in (APPROVE, *sorted(terms.approvers)):
        if not rules.permissions.holds(decider, capability):
            return Refusal("forbidden", f"Deciding needs {capability}, which {decider.name} lacks.")
    if terms.human_decides and decider.kind is not Kind.HUMAN:
        return Refusal("forbidden", "Only a human may decide this request.")
    return None


def may_decide(rules: Rulebook, decider: Principal, request: Request) -> bool:
    return why_cannot_decide(rules, decider, request) is None


def is_own(caller: Principal, request: Request) -> bool:
    """A sandbox's key reaches only the requests of its own session."""
    return caller.name == request.requester and caller.session in (None, request.session)


def may_read(rules: Rulebook, reader: Principal, request: Request) -> bool:
    is_entitled = reader is THE_OPERATOR or is_own(reader, request)
    return is_entitled or may_decide(rules, reader, request)


def readable_by(rules: Rulebook, reader: Principal) -> Readable:
    """`may_read`, in the terms that a store can search by."""
    if reader is THE_OPERATOR:
        return Readable(reader.name, True, (), True)
    holds, is_human = partial(rules.permissions.holds, reader), reader.kind is Kind.HUMAN
    hidden_actions = tuple(
        entry.pattern
        for entry in rules.actions
        if (entry.approvers and not holds(entry.approvers))
        or (not is_human and (entry.humans_only or entry.risk is Risk.CRITICAL))
    )
    is_approver = holds(APPROVE) and not reader.confined
    return Readable(reader.name, is_approver, hidden_actions, is_human, reader.session)


async def request_to_decide(tx: Transaction, decider: Principal, request_id: str) -> Request:
    """The request, if this principal may decide it at this moment."""
    try:
        request = await tx.request(request_id)
    except Refusal:
        # Those who may decide nothing do not learn which ids exist.
        tx.rules.permissions.require(decider, APPROVE)
        raise
    if refusal := why_cannot_decide(tx.rules, decider, request):
        raise refusal
    if await is_frozen(tx, decider):
        raise Refusal("forbidden", f"{decider.name} is frozen.")
    return request


async def is_frozen(tx: Transaction, decider: Principal) -> bool:
    """A frozen agent has no say on anybody else's request either."""
    return decider.kind is not Kind.HUMAN and bool(await tx.state.freeze_on(decider.name))


def require_human(principal: Principal, to: str) -> None:
    if principal.kind is not Kind.HUMAN:
        raise Refusal("forbidden", f"Only a human may {to}.")

"""Messages for agents. They are only ever text: none resolves a request."""

import re

from msgspec.structs import replace

from sayso_gate.approval.guards import require_human
from sayso_gate.errors import Refusal
from sayso_gate.permission import APPROVE
from sayso_gate.principal import Kind, Principal
from sayso_gate.records import TRIAGE, Message, Trust, new_id
from sayso_gate.rule import audited_as
from sayso_gate.rulebook import Rulebook
from sayso_gate.state import State
from sayso_gate.transaction import Transaction

MAX_TEXT = 1000
MAX_AGENT = 100
MAILBOX_SIZE = 200
TRIAGE_SIZE = 100
TRIAGE_PER_SENDER = 5

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def trust_in(rules: Rulebook, sender: Principal) -> Trust:
    """From who the sender is, and never from where they wrote."""
    if sender.kind is not Kind.HUMAN:
        return Trust.EXTERNAL_UNKNOWN
    return Trust.APPROVER if rules.permissions.holds(sender, APPROVE) else Trust.KNOWN


@audited_as("tell")
async def tell(tx: Transaction, sender: Principal, agent: str, text: str, via: str) -> Message:
    for name, value, most in (("agent", agent, MAX_AGENT), ("text", text, MAX_TEXT)):
        if not value.strip() or len(value) > most or _UNSTORABLE.search(value):
            raise Refusal("invalid", f"{name}: use 1 to {most} characters of text")
    trust = trust_in(tx.rules, sender)
    message = Message(TRIAGE, new_id(), agent, sender.name, via, trust, text, tx.now)
    if trust is Trust.EXTERNAL_UNKNOWN:
        return await _hold(tx, message)
    return await _deliver(tx, message, "message.delivered", sender)


@audited_as("release")
async def release(tx: Transaction, approver: Principal, message_id: str) -> Message:
    held = await _held(tx, approver, message_id)
    released = replace(held, released_by=approver.name)
    delivered = await _deliver(tx, released, "message.released", approver)
    tx.drop(held)
    return delivered


@audited_as("discard")
async def discard(tx: Transaction, approver: Principal, message_id: str) -> Message:
    held = await _held(tx, approver, message_id)
    tx.drop(held)
    _log(tx, "message.discarded", approver.name, held)
    return held


async def in_triage(state: State, rules: Rulebook, approver: Principal) -> list[Message]:
    """Oldest first."""
    _require_triager(rules, approver)
    return sorted(await state.all(Message, TRIAGE), key=lambda message: message.id)


async def mailbox(state: State, agent: str) -> list[Message]:
    """In order of arrival, which for a released message is the time of its release."""
    return sorted(await state.all(Message, agent), key=lambda message: message.seq)


async def _hold(tx: Transaction, message: Message) -> Message:
    # The agent's name is not looked at, so that no answer tells a stranger whether it exists.
    senders = [each.sender for each in await tx.state.all(Message, TRIAGE)]
    if len(senders) >= TRIAGE_SIZE or senders.count(message.sender) >= TRIAGE_PER_SENDER:
        raise Refusal("too_many_pending", "Too many messages are waiting. This one was not kept.")
    _log(tx, "message.held", message.sender, message)
    return tx.save(message)


async def _deliver(tx: Transaction, message: Message, event: str, actor: Principal) -> Message:
    recipient = tx.rules.principals.get(message.agent)
    if recipient is None or recipient.kind is Kind.HUMAN:
        raise Refusal("not_found", "No agent has that name.")
    earlier = await mailbox(tx.state, recipient.name)
    # Reading removes nothing, so a mailbox that refused when full would stay shut for good.
    for oldest in earlier[: 1 - MAILBOX_SIZE]:
        tx.drop(oldest)
    _log(tx, event, actor.name, message, agent=recipient.name)
    return tx.save(replace(message, box=recipient.name, seq=earlier[-1].seq + 1 if earlier else 1))


async def _held(tx: Transaction, approver: Principal, message_id: str) -> Message:
    _require_triager(tx.rules, approver)
    message = await tx.state.get(Message, TRIAGE, message_id)
    if message is None:
        raise Refusal("not_found", "No such message waits in triage.")
    return message


def _require_triager(rules: Rulebook, approver: Principal) -> None:
    """For reading too: an agent that could list the queue would need no release."""
    rules.permissions.require(approver, APPROVE)
    require_human(approver, "triage messages")


def _log(tx: Transaction, event: str, actor: str, message: Message, **detail: str) -> None:
    facts = {"message": message.id, "sender": message.sender, "trust": message.trust.value}
    tx.log(event, actor, None, via=message.via, **facts, **detail)

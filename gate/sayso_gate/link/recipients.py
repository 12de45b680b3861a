"""Tells the approver when an agent proposes an address that its target has never mailed."""

import hashlib

from msgspec.structs import replace

from sayso_gate.cards.text import cut
from sayso_gate.records import Recipient, Request, Send
from sayso_gate.target import Target
from sayso_gate.transaction import Transaction

_ROOM = 120  # the card's body lists every address whole


async def with_first_times(
    tx: Transaction, request: Request, target: Target, send: Send
) -> Request:
    proposed = target.proposed_recipients(request.action.params)
    by_hash = {_hash(target, address): address for address in proposed}
    new = {key: each for key, each in by_hash.items() if not await tx.state.get(Recipient, key)}
    warnings = []
    if new:
        what = "First-time address" if len(new) == 1 else f"{len(new)} first-time addresses"
        warnings.append(f"{what}: {cut(', '.join(new.values()), _ROOM)}.")
    if any("xn--" in address.partition("@")[2] for address in proposed):
        warnings.append("An address's domain has letters that may look like others.")
    return replace(request, send=replace(send, new_recipients=tuple(new)), warnings=tuple(warnings))


def remember(tx: Transaction, sent: Send) -> None:
    for key in sent.new_recipients:
        tx.save(Recipient(key))


def _hash(target: Target, address: str) -> str:
    """So that no list of addresses outlasts retention."""
    return hashlib.sha256(f"{target.name} {address.lower()}".encode()).hexdigest()

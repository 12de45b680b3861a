"""Lets an agent at its card limit wait for room, without asking again and again."""

from sayso_gate.approval.asking import Ask, ask
from sayso_gate.core import Gate
from sayso_gate.errors import Refusal
from sayso_gate.principal import Principal


async def has_room(gate: Gate, requester: Principal, wanted: Ask) -> bool:
    """Whether the ask would get past the limits now. Nothing is stored or audited.

    The whole ask is tried, since a grant or a new rule may have made its card needless.
    """
    try:
        await ask(gate.read_only(), requester, wanted)
    except Refusal as refusal:
        return refusal.code not in ("too_many_pending", "too_many_cards")
    return True

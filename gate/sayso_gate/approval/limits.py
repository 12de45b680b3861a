"""How much of people's attention one agent may take. Notices have an allowance of their own."""

from datetime import timedelta

from sayso_gate.errors import Refusal
from sayso_gate.records import Request
from sayso_gate.transaction import Transaction


async def require_room(tx: Transaction, draft: Request) -> None:
    agent, state, an_hour_ago = draft.requester, tx.state, tx.now - timedelta(hours=1)
    if draft.is_notice:
        most = tx.rules.notices_per_hour
        # One that a person replied to was wanted, so a long talk never meets the limit.
        if most and await state.count_unanswered_notices(agent, an_hour_ago) >= most:
            raise Refusal(
                "too_many_cards",
                f"{agent} has sent {most} notices in an hour, the limit (limits.notices_per_hour).",
            )
        return
    # These counts include notices, which are taken off only where that could matter.
    most = tx.rules.pending_per_agent
    count = await state.count_pending(agent) if most else 0
    if 0 < most <= count and most <= count - await state.count_pending_notices(agent):
        raise Refusal(
            "too_many_pending",
            f"{agent} has {most} requests pending, the limit (limits.pending_per_agent).",
        )
    most = tx.rules.cards_per_hour
    count = await state.count_cards(agent, an_hour_ago) if most else 0
    if 0 < most <= count and most <= count - await state.count_notices(agent, an_hour_ago):
        raise Refusal(
            "too_many_cards",
            f"{agent} has asked {most} times in an hour, the limit (limits.cards_per_hour).",
        )

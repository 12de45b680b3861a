"""A provider's daily allowance, counted here so that nudges never use up a first card's share."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from sayso_adapters.channels.base import NudgesHeld, Undelivered
from sayso_adapters.finding import Finding
from sayso_gate.core import Gate
from sayso_gate.outbox.quota import use_quota, used_today

SHARE_FOR_NUDGES = 0.6


def seconds_to_reset(now: datetime) -> float:
    """The providers' days end at midnight UTC."""
    return (datetime.combine(now.date() + timedelta(days=1), time(), UTC) - now).total_seconds()


@dataclass(frozen=True, slots=True)
class Quota:
    gate: Gate
    name: str  # whose allowance it is: a channel's kind, or a destination
    per_day: int  # 0 for none

    async def spend(self, messages: int = 1, *, can_wait: bool = False) -> None:
        """Call before sending. Raises Undelivered, with the time until the day ends.

        A message that can wait, such as a nudge or a notice, may use only part of the allowance.
        """
        allowed = self.per_day * (SHARE_FOR_NUDGES if can_wait else 1)
        if not self.per_day or await self.gate.run(use_quota, self.name, messages, allowed):
            return
        wait = seconds_to_reset(self.gate.store.now())
        if can_wait:
            raise NudgesHeld("the rest of the daily quota is kept for new cards", retry_after=wait)
        raise Undelivered("the daily quota is used up", retry_after=wait)

    async def finding(self) -> Finding:
        used = (await used_today(self.gate.store.state, self.gate.store.now()))[self.name]
        detail = f"{used} of today's {self.per_day} messages are used"
        if not self.per_day:
            return Finding(self.name, "no daily limit is set")
        if used >= self.per_day * SHARE_FOR_NUDGES:
            return Finding(self.name, detail, "nudge less often under [tiers], or add a channel")
        return Finding(self.name, detail)

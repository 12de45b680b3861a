"""The five tiers of risk, and the pace that each sets."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum


class Risk(StrEnum):
    TRIVIAL = "trivial"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def level(self) -> int:
        return _LEVELS[self]


_LEVELS = {risk: level for level, risk in enumerate(Risk)}


def highest(*risks: Risk) -> Risk:
    return max(risks, key=_LEVELS.__getitem__)


@dataclass(frozen=True, slots=True)
class Tier:
    ttl: timedelta
    nudge: timedelta
    require_signed: bool = False


DEFAULT_TIERS = {
    Risk.TRIVIAL: Tier(timedelta(hours=24), timedelta(hours=6)),
    Risk.LOW: Tier(timedelta(hours=8), timedelta(hours=2)),
    Risk.MEDIUM: Tier(timedelta(hours=2), timedelta(minutes=20)),
    Risk.HIGH: Tier(timedelta(hours=1), timedelta(minutes=10)),
    Risk.CRITICAL: Tier(timedelta(minutes=15), timedelta(minutes=3)),
}

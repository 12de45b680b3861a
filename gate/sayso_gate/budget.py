"""How much an allow rule lets each agent do within a period."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from sayso_gate.action import Params
from sayso_gate.cards.text import counted, visible

_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


@dataclass(frozen=True, slots=True)
class Budget:
    # Made from what its rule matches and what it sums. Its spending is stored under this, and so
    # outlasts a change to the rule's position, limit or period.
    key: str
    at_most: Decimal
    per: timedelta
    sum: str | None = None  # a param, with dots for a nested one. Without it, uses are counted

    def amount_in(self, params: Params) -> Decimal | None:
        """None unless the param is a number, and not a negative one."""
        if self.sum is None:
            return Decimal(1)
        value: Any = params
        for key in self.sum.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return as_decimal(value) if type(value) in (int, float) and value >= 0 else None

    def describe(self, left: Decimal) -> str:
        """Such as: 20 of 200 left (the sum of amount, in any 24 hours)."""
        what = f"the sum of {visible(self.sum)}" if self.sum else "uses"
        return f"{_shown(left)} of {_shown(self.at_most)} left ({what}, in any {_period(self.per)})"


def as_decimal(number: float) -> Decimal:
    """The number as it was written, so that 0.1 and 0.2 add up to 0.3."""
    return Decimal(repr(number))


def _shown(number: Decimal) -> str:
    return f"{float(number):,.15g}"


def _period(length: timedelta) -> str:
    seconds = int(length.total_seconds())
    if seconds == _UNITS["day"]:
        return "24 hours"  # "any day" would read as a day of the calendar
    unit = next(unit for unit, size in _UNITS.items() if seconds % size == 0)
    return counted(seconds // _UNITS[unit], unit).removeprefix("1 ")

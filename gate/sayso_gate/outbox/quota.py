"""Counts the messages that a provider has taken today."""

from collections import Counter
from datetime import datetime

from sayso_gate.records import StoredValue
from sayso_gate.state import State
from sayso_gate.transaction import Transaction

_NAME = "quota "


async def used_today(state: State, now: datetime) -> Counter[str]:
    today = f"{now.date()} "
    return Counter(
        {
            stored.name.removeprefix(_NAME): int(stored.value.removeprefix(today))
            for stored in await state.all(StoredValue)
            if stored.name.startswith(_NAME) and stored.value.startswith(today)
        }
    )


async def use_quota(tx: Transaction, name: str, messages: int, allowed: float) -> bool:
    """Counts nothing, and returns False, if these would take the day's count past `allowed`."""
    used = (await used_today(tx.state, tx.now))[name] + messages
    if used <= allowed:
        tx.save(StoredValue(_NAME + name, f"{tx.now.date()} {used}"))
    return used <= allowed

"""A store takes one more id each time it is moved or restored, so an older copy lacks the last."""

import secrets

from sayso_gate.records import StoredValue
from sayso_gate.state import State
from sayso_gate.transaction import Transaction

_NAME = "store_ids"


async def ids_of(state: State) -> list[str]:
    """Oldest first."""
    stored = await state.get(StoredValue, _NAME)
    return stored.value.split() if stored else []


async def add_id(tx: Transaction, replaces: str | None = None) -> str:
    """`replaces` is the id of a store that this one now stands in for."""
    ids, new = await ids_of(tx.state), secrets.token_hex(16)
    if replaces and replaces not in ids:
        ids.append(replaces)
    tx.save(StoredValue(_NAME, " ".join([*ids, new])))
    return new

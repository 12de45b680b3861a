"""Keeps the operator's secrets, which the gate sees only sealed."""

from collections.abc import Callable

from sayso_gate.principal import OPERATOR
from sayso_gate.records import Secret
from sayso_gate.transaction import Transaction


async def save_secret(tx: Transaction, name: str, seal: Callable[[], str]) -> None:
    tx.save(Secret(name, seal(), tx.now))
    tx.log("secret.set", OPERATOR, name=name)


async def remove_secret(tx: Transaction, name: str) -> bool:
    if stored := await tx.state.get(Secret, name):
        tx.drop(stored)
        tx.log("secret.removed", OPERATOR, name=name)
    return stored is not None

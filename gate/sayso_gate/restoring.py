"""A backup does not know what happened after it, so nothing in it may come back to life."""

from sayso_gate.approval import freezing
from sayso_gate.auth import THE_OPERATOR
from sayso_gate.core import Gate
from sayso_gate.link import attempts
from sayso_gate.principal import OPERATOR
from sayso_gate.records import EVERYONE, Grant, SignIn
from sayso_gate.transaction import Transaction


async def end_everything_open(gate: Gate) -> None:
    await gate.run(_end_sends_grants_and_sign_ins, await gate.store.history.queued_sends())
    await freezing.freeze_all(gate, THE_OPERATOR, EVERYONE)


async def _end_sends_grants_and_sign_ins(tx: Transaction, queued_sends: list[str]) -> None:
    tx.log("store.restored", OPERATOR)
    for request_id in queued_sends:
        await attempts.give_up(tx, request_id, "The gate was restored from a backup.")
    for grant in await tx.state.all(Grant):
        tx.drop(grant)
    for sign_in in await tx.state.all(SignIn):
        tx.drop(sign_in)

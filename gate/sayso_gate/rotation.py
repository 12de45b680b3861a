"""Replaces one of the gate's two keys. One commit decides it, and the key files follow that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import json
from msgspec.structs import replace

from sayso_gate.errors import Refusal
from sayso_gate.housekeeping import SETTINGS
from sayso_gate.outbox.queueing import save_and_update_cards
from sayso_gate.principal import OPERATOR
from sayso_gate.records import EVERYONE, Secret, SignIn, StoredValue
from sayso_gate.state import State
from sayso_gate.transaction import Transaction

_NAME = "key_history"

# For each key that has been rotated, the fingerprints that it has had. All but the last are dead.
KeyHistory = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Rotation:
    key: str  # "server" or "secrets"
    old: str  # fingerprints
    new: str
    # With replicas, the hash of both keys that they must hold, before and after.
    replicas_hold: tuple[str, str] | None


async def key_history(state: State) -> KeyHistory:
    stored = await state.get(StoredValue, _NAME)
    return json.decode(stored.value, type=KeyHistory) if stored else {}


async def rotate_server(tx: Transaction, rotation: Rotation, unknown_sends: Sequence[str]) -> None:
    await _record(tx, rotation)
    for sign_in in await tx.state.all(SignIn):
        tx.drop(sign_in)
    requests = await tx.state.open_requests(tx.now, EVERYONE)
    for request in requests + [await tx.request(each) for each in unknown_sends]:
        if request.needs_a_person:
            await save_and_update_cards(tx, request)  # which gives its cards new buttons


async def rotate_secrets(
    tx: Transaction, rotation: Rotation, reseal: Callable[[Secret], str]
) -> None:
    await _record(tx, rotation)
    for secret in await tx.state.all(Secret):
        tx.save(replace(secret, sealed=reseal(secret)))


async def _record(tx: Transaction, rotation: Rotation) -> None:
    history = await key_history(tx.state)
    earlier = [each for each in history.get(rotation.key, []) if each != rotation.old]
    history[rotation.key] = [*earlier, rotation.old, rotation.new]
    tx.save(StoredValue(_NAME, json.encode(history).decode()))
    if rotation.replicas_hold and (settings := await tx.state.get(StoredValue, SETTINGS)):
        before, after = rotation.replicas_hold
        if not settings.value.startswith(before):
            raise Refusal(
                "forbidden",
                "This home's keys are not those that the gate last served with. "
                "Run this in the home of a replica that is serving.",
            )
        tx.save(StoredValue(SETTINGS, after + settings.value.removeprefix(before)))
    tx.log(f"{rotation.key}_key.rotated", OPERATOR, old=rotation.old, new=rotation.new)

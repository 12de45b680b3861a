"""API keys that the operator makes and hands in, so that a start needs no terminal."""

from collections.abc import Sequence

from sayso_gate import auth
from sayso_gate.errors import Refusal
from sayso_gate.principal import OPERATOR, Principal
from sayso_gate.records import ApiKey, StoredValue
from sayso_gate.transaction import Transaction


async def accept_all(
    tx: Transaction, given: Sequence[tuple[Principal, Sequence[str]]], *, ends_earlier: bool
) -> list[tuple[list[ApiKey], list[ApiKey]]]:
    """In one commit, so that one bad key ends nobody's."""
    return [await _accept(tx, principal, keys, ends_earlier) for principal, keys in given]


async def _accept(
    tx: Transaction, principal: Principal, keys: Sequence[str], ends_earlier: bool
) -> tuple[list[ApiKey], list[ApiKey]]:
    """Makes these the principal's given keys. Returns those that it added, and that it revoked."""
    hashes, added, revoked = sorted(set(map(auth.hash_secret, keys))), [], []
    known = {each: await tx.state.get(ApiKey, each) for each in hashes}
    for key_hash, key in known.items():
        if key is None:
            added.append(ApiKey(key_hash, principal.name, principal.kind, tx.now))
            auth.save_key(tx, added[-1], OPERATOR)
        elif (key.principal, key.kind) != (principal.name, principal.kind):
            raise Refusal(
                "invalid",
                f"The key given for {principal.name} was issued to the {key.kind} "
                f"{key.principal}. Make a new one.",
            )
    name = f"given keys {principal.name}"
    stored = await tx.state.get(StoredValue, name)
    earlier = stored.value.split() if stored else []
    # A replica that restarts with last month's key must not revoke this month's.
    if not ends_earlier or any(key and key.revoked_at for key in known.values()):
        hashes = sorted({*hashes, *earlier})
    for key_hash in set(earlier) - set(hashes):
        if (key := await tx.state.get(ApiKey, key_hash)) and not key.revoked_at:
            auth.revoke_key(tx, key, OPERATOR)
            revoked.append(key)
    if hashes != earlier:
        tx.save(StoredValue(name, " ".join(hashes)))
    return added, revoked

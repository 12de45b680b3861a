"""Who is this? Keys and external ids become principals here, and nothing is decided."""

import hmac
from datetime import datetime, timedelta

from msgspec.structs import replace

from sayso_gate.errors import Refusal
from sayso_gate.hashing import derive as derive
from sayso_gate.hashing import hash_secret as hash_secret
from sayso_gate.hashing import new_key as new_key
from sayso_gate.permission import ADMIN, APPROVE
from sayso_gate.principal import OPERATOR, Kind, Principal
from sayso_gate.records import ApiKey
from sayso_gate.rulebook import Rulebook
from sayso_gate.transaction import Transaction

OS = "os_user"  # the provider of user names, among the external ids
THE_OPERATOR = Principal(OPERATOR, Kind.HUMAN, capabilities=frozenset({APPROVE, ADMIN}))
# The reader of a card that several people see, such as one in a chat channel.
ANY_APPROVER = Principal("(any approver)", Kind.HUMAN, capabilities=frozenset({APPROVE}))


def may_approve(rules: Rulebook, caller: Principal) -> bool:
    """Whether this is someone whose key an agent must never hold."""
    return caller.kind is Kind.HUMAN or rules.permissions.holds(caller, APPROVE)


def same_secret(offered: str, expected: str) -> bool:
    return offered.isascii() and hmac.compare_digest(offered, expected)


def by_key(rules: Rulebook, stored: ApiKey | None, now: datetime) -> Principal:
    principal = rules.principals.get(stored.principal) if stored else None
    # An agent's old key must not wake up as a person's when its name is reused.
    if not (stored and principal and principal.kind is stored.kind) or stored.revoked_at:
        raise Refusal(
            "unauthenticated",
            "The API key is missing, unknown or revoked. `saysod key issue NAME` makes one.",
        )
    if stored.has_expired(now):
        raise Refusal(
            "unauthenticated",
            f"The API key expired on {stored.expires_at:%Y-%m-%d at %H:%M} UTC. "
            f"`saysod key issue {principal.name}` makes a new one.",
        )
    return replace(principal, session=stored.session) if stored.confined else principal


def by_os_user(rules: Rulebook, os_user: str | None) -> Principal:
    """For a user that the kernel vouches for."""
    name = rules.external_ids.get((OS, os_user or ""))
    if name is None:
        raise Refusal("unauthenticated", "No principal has your OS user as its os_user.")
    principal = rules.principals[name]
    # An agent may be running in a person's account.
    return replace(principal, capabilities=principal.capabilities - {APPROVE, ADMIN})


def by_external_id(rules: Rulebook, provider: str, external_id: str) -> Principal:
    """A stranger is an ephemeral principal, so every check refuses it and the log names it."""
    name = rules.external_ids.get((provider, external_id))
    if name is None:
        return Principal(f"{provider}:{external_id}", Kind.EPHEMERAL)
    return rules.principals[name]


def by_name(rules: Rulebook, name: str) -> Principal:
    """For a name that the gate stored itself. One that has left the config holds nothing."""
    return rules.principals.get(name) or Principal(name, Kind.EPHEMERAL)


def refreshed(rules: Rulebook, caller: Principal) -> Principal:
    """The caller, less whatever a reload has taken away since it was identified."""
    current = by_name(rules, caller.name)
    if current is caller or caller is THE_OPERATOR:
        return caller
    if current.kind is not caller.kind:
        return Principal(caller.name, Kind.EPHEMERAL)
    capabilities = current.capabilities & caller.capabilities
    return replace(current, capabilities=capabilities, session=caller.session)


async def issue_key(tx: Transaction, principal: Principal, lasts: timedelta | None = None) -> str:
    key, expires_at = new_key(), tx.now + lasts if lasts else None
    stored = ApiKey(hash_secret(key), principal.name, principal.kind, tx.now, expires_at=expires_at)
    save_key(tx, stored, OPERATOR)
    return key


def save_key(tx: Transaction, key: ApiKey, actor: str) -> None:
    tx.save(key)
    until = {"until": key.expires_at} if key.expires_at else {}
    tx.log("key.issued", actor, principal=key.principal, key=key.id, **until)


async def note_uses(tx: Transaction, used_at: dict[str, datetime]) -> None:
    for key_hash, moment in used_at.items():
        if key := await tx.state.get(ApiKey, key_hash):
            tx.save(replace(key, last_used_at=moment))


async def revoke_keys(tx: Transaction, id_or_name: str) -> list[ApiKey]:
    live = [key for key in await tx.state.all(ApiKey) if not key.revoked_at]
    chosen = [key for key in live if id_or_name in (key.id, key.principal)]
    for key in chosen:
        revoke_key(tx, key, OPERATOR)
    return chosen


def revoke_key(tx: Transaction, key: ApiKey, actor: str) -> None:
    tx.save(replace(key, revoked_at=tx.now))
    tx.log("key.revoked", actor, principal=key.principal, key=key.id)

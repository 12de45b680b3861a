"""Replicas must agree on the config and the keys. The store holds the hash of those in force."""

import hashlib

from sayso_adapters.store.store import SqlStore
from sayso_bot.home.folder import Home, read_key
from sayso_config.errors import ConfigError
from sayso_config.schema import Config
from sayso_gate.core import Gate
from sayso_gate.housekeeping import SETTINGS, store_value
from sayso_gate.records import StoredValue


def keys_hash(server_key: bytes, secrets_key: bytes) -> str:
    return hashlib.sha256(server_key + secrets_key).hexdigest()


async def join(gate: Gate, store: SqlStore, home: Home, config: Config, *, override: bool) -> None:
    """Puts these settings in force, unless others are running on theirs and this is a mere start.

    So a replica that comes back with last week's config cannot roll the rest back.
    """
    if not store.engine.is_shared:
        return
    await store.follow_keys(store.state)
    keys = keys_hash(gate.server_key, read_key(home.secrets_key_file))
    mine = f"{keys} {config.fingerprint}"
    current = await store.state.get(StoredValue, SETTINGS)
    has_peers = await store.engine.has_peers()
    if current and has_peers and not current.value.startswith(keys):
        raise ConfigError(
            f"{home.path}: its keys are not those of the running replicas; "
            "copy server.key and secrets.key from one of them"
        )
    if current is None or override or not has_peers:
        store.settings = None
        try:
            await gate.run(store_value, SETTINGS, mine)
        finally:
            store.settings = mine
    store.settings = mine

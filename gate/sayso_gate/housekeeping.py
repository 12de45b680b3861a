"""The small records that the service keeps about itself."""

from sayso_gate.principal import OPERATOR
from sayso_gate.records import StoredValue
from sayso_gate.transaction import Transaction

SETTINGS = "settings"  # a stored value: the hashes of the keys and config that replicas must have


async def store_value(tx: Transaction, name: str, value: str) -> None:
    tx.save(StoredValue(name, value))


async def log_reload(tx: Transaction) -> None:
    tx.log("config.reloaded", OPERATOR)

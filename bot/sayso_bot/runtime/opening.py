"""Opens a home's gate, for the service and for each verb that works beside it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sayso_adapters.config_file import load
from sayso_adapters.linux import identity
from sayso_adapters.shell import plain_commands
from sayso_adapters.store.clock import Clock
from sayso_adapters.store.engine import Engine, StoreError
from sayso_adapters.store.sqlite import Sqlite, inode_of
from sayso_adapters.store.store import SqlStore
from sayso_bot.runtime.home import Home
from sayso_bot.runtime.vault import Vault
from sayso_config.errors import ConfigError
from sayso_config.rulebook import rulebook
from sayso_config.schema import Config
from sayso_config.secrets import Secrets
from sayso_gate.core import Gate
from sayso_gate.permission import Permissions
from sayso_gate.rulebook import Rulebook


@dataclass(slots=True)
class OpenHome:
    home: Home
    config: Config
    secrets: Secrets
    store: SqlStore
    gate: Gate


def rules_of(config: Config) -> Rulebook:
    membership = identity.holds if config.permission.backend == "os" else None
    return rulebook(config, Permissions(membership), plain_commands)


async def open_engine(home: Home, url: str) -> Engine:
    if url.startswith(("env:", "file:")):
        url = await Secrets(home.path, _nothing_stored).resolve(url)
    if url.startswith("sqlite:"):
        return await Sqlite.open(home.path / url.removeprefix("sqlite:"))
    if not url.startswith(("postgresql://", "postgres://")):
        raise ConfigError("store.url must be sqlite:PATH, or lead to a postgresql:// URL")
    try:
        from sayso_adapters.store.postgres import Postgres
    except ImportError:
        raise ConfigError(
            "PostgreSQL needs an extra: in the checkout, `pip install '.[postgres]'`"
        ) from None
    return await Postgres.open(url)


async def _nothing_stored(name: str) -> None:
    """The encrypted secrets are in the store, so its own URL cannot be one."""


def _require_not_lost(home: Home, file: str) -> None:
    """A fresh store would have no freezes, no walls and no audit log."""
    marker = home.served_marker(file)
    if marker.exists() and inode_of(home.path / file) is None:
        raise StoreError(
            f"{home.path / file} has been served from, and is now missing or empty. Run "
            f"`saysod restore` with a backup or, to start with nothing, delete {marker}."
        )


@asynccontextmanager
async def open_home(home: Home, clock: Clock | None = None) -> AsyncIterator[OpenHome]:
    config = load(home.config_file)
    server_key = home.server_key()
    if config.store.file:
        _require_not_lost(home, config.store.file)
    store = SqlStore(await open_engine(home, config.store.url), clock)
    try:
        gate = Gate(store, rules_of(config), server_key)
        yield OpenHome(home, config, Secrets(home.path, Vault(gate, home).get), store, gate)
    finally:
        await store.close()

"""Opens a home's gate, for the service and for each verb that works beside it."""

import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

from sayso_adapters.config_file import parse
from sayso_adapters.linux import identity
from sayso_adapters.shell import plain_commands
from sayso_adapters.store.clock import Clock
from sayso_adapters.store.engine import DamagedRow
from sayso_adapters.store.store import SqlStore
from sayso_bot.home import served, stores
from sayso_bot.home.folder import KEY_BYTES, Home, make_key, read_key
from sayso_bot.home.keys import KeyFollower, settle
from sayso_bot.home.own_store import is_served_by_another, require_own_store
from sayso_bot.home.served import Served
from sayso_bot.home.vault import Vault
from sayso_config.loading import read
from sayso_config.rulebook import rulebook
from sayso_config.schema import Config
from sayso_config.secrets import Secrets
from sayso_gate.core import Gate
from sayso_gate.permission import Permissions
from sayso_gate.records import Secret
from sayso_gate.rotation import key_history
from sayso_gate.rulebook import Rulebook
from sayso_gate.store_ids import add_id, ids_of


@dataclass(slots=True)
class OpenHome:
    home: Home
    config: Config
    config_text: str
    secrets: Secrets
    store_url: str  # resolved, so it may hold a password
    store: SqlStore
    gate: Gate

    def rules_for(self, config: Config) -> Rulebook:
        return rules_of(config, _own_paths(self.home, self.store_url))


def rules_of(config: Config, own_paths: Sequence[str] = ()) -> Rulebook:
    membership = identity.holds if config.permission.backend == "os" else None
    return rulebook(config, Permissions(membership), plain_commands, own_paths)


def _own_paths(home: Home, store_url: str) -> list[str]:
    """The files too, since they may lie elsewhere, and the home may itself hold a project."""
    paths = [home.path, home.config_file, home.server_key_file, home.secrets_key_file]
    return [*map(os.path.realpath, paths), *stores.files_of(home, store_url)]


@contextmanager
def serving(home: Home, verb: str) -> Iterator[None]:
    with home.in_use():
        served.recall(home)  # it reads what the last service left in the lock file
        with home.serving(verb):
            yield


@asynccontextmanager
async def open_home(
    home: Home,
    clock: Clock | None = None,
    *,
    alone: bool = False,
    offered_keys: Mapping[str, bytes] | None = None,
) -> AsyncIterator[OpenHome]:
    """An offered key takes the place of the home's own if a rotation has moved on to it."""
    with home.in_use(alone=alone):
        text = read(home.config_file)
        config, last = parse(text, home.config_file), served.recall(home)
        url = await stores.resolve(home, config.store.url)
        await require_own_store(home, last, url)
        async with open_store(home, config, text, url, clock) as opened:
            await require_keys(opened, last)
            store = opened.store
            opened.gate.server_key = read_key(home.server_key_file)
            store.follow_keys = KeyFollower(home, opened.gate, store, url).follow
            with suppress(DamagedRow):  # `saysod doctor` must be able to name the row
                settle(home, await key_history(store.state), offered_keys)
                await store.require_current()
            await note_any_move(opened, last)
            yield opened


@asynccontextmanager
async def open_store(
    home: Home, config: Config, text: str, url: str, clock: Clock | None = None
) -> AsyncIterator[OpenHome]:
    """Needs no key file. Until it is given the server key, nothing that its gate signs is valid."""
    store = SqlStore(await stores.open_engine(home, url), clock)
    try:
        gate = Gate(store, rules_of(config, _own_paths(home, url)), os.urandom(KEY_BYTES))
        secrets = Secrets(home.path, Vault(gate, home).get)
        yield OpenHome(home, config, text, secrets, url, store, gate)
    finally:
        await store.close()


async def require_keys(opened: OpenHome, last: Served | None) -> None:
    """Makes the keys of a new home. In one that has served, a missing key is a lost one."""
    home, store = opened.home, opened.store
    if last is None:
        make_key(home.server_key_file)
        make_key(home.secrets_key_file)
    elif not (last.store_id or store.engine.is_shared or await _has_secrets(store)):
        make_key(home.secrets_key_file)  # the first release could serve without it until then
    read_key(home.server_key_file)
    read_key(home.secrets_key_file)


async def _has_secrets(store: SqlStore) -> bool:
    with suppress(DamagedRow):
        return bool(await store.state.all(Secret))
    return True


async def note_any_move(opened: OpenHome, last: Served | None) -> None:
    """Once a store that has moved is in use, the copy that was left behind is refused."""
    home, url = opened.home, opened.store_url
    if last and not (stores.is_same(home, url, last.store_url) or is_served_by_another(home)):
        served.remember(home, Served(await opened.gate.run(add_id), url, last.config))


async def store_id(opened: OpenHome) -> str | None:
    """The store's latest id. One that has none is given its first."""
    with suppress(DamagedRow):
        ids = await ids_of(opened.store.state)
        return ids[-1] if ids else await opened.gate.run(add_id)
    return None

"""Keeps a home's key files, and each process that has them open, in step with the store.

A rotation writes the new key beside the old one, and then commits. Whoever next sees that commit
puts the new key in place. So a crash at any point leaves a key that the store agrees with.
"""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from sayso_adapters.store.engine import OutOfDate
from sayso_adapters.store.store import SqlStore
from sayso_bot.home import served
from sayso_bot.home.folder import Home, read_key
from sayso_bot.home.replicas import keys_hash
from sayso_config.errors import ConfigError
from sayso_config.files import draft_of
from sayso_gate.core import Gate
from sayso_gate.housekeeping import SETTINGS
from sayso_gate.records import StoredValue
from sayso_gate.rotation import KeyHistory, key_history
from sayso_gate.state import State

log = logging.getLogger(__name__)


def fingerprint(key: bytes) -> str:
    return hashlib.sha256(b"sayso key fingerprint\0" + key).hexdigest()[:16]


def write_key(home: Home, path: Path, key: bytes) -> None:
    file = path.resolve()
    for left in file.parent.glob(f".{file.name}.*"):  # the draft of a write that was killed
        left.unlink()
    with draft_of(file, key) as draft:
        home.give_to_owner(draft)
        draft.replace(file)


def settle(home: Home, history: KeyHistory, offered: Mapping[str, bytes] | None = None) -> None:
    """Puts in place each key that the store has moved on to, or raises if it is not to be had."""
    for name, (*dead, newest) in history.items():
        file, next_file = home.key_file(name), home.next_key_file(name)
        with home.brief_lock():
            if next_file.exists() and fingerprint(key := next_file.read_bytes()) == newest:
                write_key(home, file, key)
                next_file.unlink()
            key = (offered or {}).get(name, b"")
            if fingerprint(key) == newest != fingerprint(read_key(file)):
                write_key(home, file, key)
        if fingerprint(read_key(file)) in dead:
            raise ConfigError(
                f"{file} was replaced by `saysod rotate {name}`, and no longer works. Copy "
                f"{file.name} into {home.path} from the home where that was run."
            )


class KeyFollower:
    """The store calls `follow` before this process writes, if another may have rotated a key."""

    def __init__(self, home: Home, gate: Gate, store: SqlStore, url: str) -> None:
        self._home, self._gate, self._store, self._url = home, gate, store, url
        self._followed: KeyHistory = {}

    async def follow(self, state: State) -> None:
        history = await key_history(state)
        if history == self._followed:
            return
        try:
            settle(self._home, history)
            await self._take_up(state)
        except (ConfigError, OSError) as error:
            if self._store.key_problem != str(error) and self._store.settings:
                log.error("this replica has stopped deciding: %s", error)
            self._store.key_problem = str(error)
            raise OutOfDate(str(error)) from None
        self._followed, self._store.key_problem = history, None

    async def _take_up(self, state: State) -> None:
        home, store = self._home, self._store
        in_force = await state.get(StoredValue, SETTINGS)
        server_key = read_key(home.server_key_file)
        if store.settings and in_force:
            keys = keys_hash(server_key, read_key(home.secrets_key_file))
            if not in_force.value.startswith(keys):
                raise ConfigError(
                    f"The keys in {home.path} are not those in force. Copy server.key and "
                    "secrets.key there from the home where `saysod rotate` was run."
                )
            store.settings = keys + store.settings[len(keys) :]
        self._gate.server_key = server_key
        last = served.recall(home)
        if last and last.store_id and not last.store_url:  # it was sealed with the old key
            served.remember(home, replace(last, store_url=self._url))

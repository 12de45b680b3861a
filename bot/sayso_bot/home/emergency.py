"""Opens the store that the service uses, whatever is wrong with the config.

This is for verbs that stop something or only read. Nothing is ever served, and no key is issued,
under a config that was remembered or salvaged.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sayso_adapters.config_file import parse
from sayso_adapters.store.engine import DamagedRow, StoreError
from sayso_bot.home import served, stores
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import OpenHome, note_any_move, open_store
from sayso_bot.home.own_store import is_served_by_another, require_own_store
from sayso_bot.home.served import Served
from sayso_config.errors import ConfigError
from sayso_config.loading import read
from sayso_config.salvaging import salvage
from sayso_config.schema import Config, PrincipalConfig
from sayso_gate.records import ApiKey

_NO_CONFIG = "There was no config to back up. Put yours in place of this file.\n"


@dataclass(frozen=True, slots=True)
class FoundConfig:
    config: Config
    text: str
    problem: ConfigError | None = None  # of the file
    is_salvaged: bool = False


def find_config(path: Path, last: Served | None) -> FoundConfig:
    """The file if it is valid, or else the config that last served, or else what can be read."""
    try:
        text = read(path)
        if last and last.config and not text.strip():  # as an editor leaves it on a full disk
            raise ConfigError(f"{path} is empty")
        return FoundConfig(parse(text, path), text)
    except ConfigError as problem:
        if remembered := _remembered(path, last):
            return FoundConfig(remembered.config, remembered.text, problem)
        text = _NO_CONFIG
        with suppress(OSError):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        return FoundConfig(salvage(text), text, problem, is_salvaged=True)


def _remembered(path: Path, last: Served | None) -> FoundConfig | None:
    with suppress(ConfigError):  # an upgrade may have made it invalid
        if last and last.config is not None:
            return FoundConfig(parse(last.config, path), last.config)
    return None


@asynccontextmanager
async def open_in_emergency(home: Home, warn: Callable[[str], None]) -> AsyncIterator[OpenHome]:
    with home.in_use():
        last, is_up = served.recall(home), is_served_by_another(home)
        found, remembered = find_config(home.config_file, last), _remembered(home.config_file, last)
        url, store_problem = await _find_store(home, found, last, is_up)
        config, text = found.config, found.text
        if problem := found.problem or store_problem:
            warn(f"the config is broken: {problem}")
            warn(f"going on with {stores.describe(home, url)}. Mend the config before a restart.")
        if remembered and is_up and not found.problem:
            if _who(config) != _who(remembered.config):
                warn(f"the service is not running on the principals in {home.config_file}.")
            config = _as_running(config, remembered.config)
        if remembered and store_problem:
            text = remembered.text
        async with open_store(home, config, text, url) as opened:
            if found.is_salvaged:
                with suppress(DamagedRow):
                    await _add_key_holders(opened)
            with suppress(ConfigError, OSError):  # a lost key or a full disk must not stop a freeze
                if not problem:
                    await note_any_move(opened, last)
            yield opened


async def _find_store(
    home: Home, found: FoundConfig, last: Served | None, is_up: bool
) -> tuple[str, Exception | None]:
    """Its URL and, if the config leads elsewhere, what is wrong with that."""
    url = None
    try:
        url = await stores.resolve(home, found.config.store.url)
        if found.problem and last is None:
            await _require_there(home, url, found.problem)
        await require_own_store(home, last, url)
    except (ConfigError, StoreError) as problem:
        if not (last and last.store_url) or stores.is_same(home, last.store_url, url):
            raise
        # With no id to go by, that marker may date from before a move to PostgreSQL.
        if not (last.store_id or is_up or (url and stores.file_of(home, url))):
            raise
        try:
            await require_own_store(home, last, last.store_url)
        except StoreError:
            raise problem from None
        return last.store_url, problem
    if is_up and last and last.store_id and last.store_url not in (None, url):
        # This may be a copy of the service's database. If its own URL still works, that is surer.
        with suppress(StoreError):
            await require_own_store(home, last, str(last.store_url))
            return str(last.store_url), None
    return url, None


async def _require_there(home: Home, url: str, problem: ConfigError) -> None:
    async with stores.peek(home, url) as reader:
        if reader is None:
            raise problem


def _who(config: Config) -> dict[str, object]:
    return {name: (p.kind, config.capabilities_of(name)) for name, p in config.principals.items()}


def _as_running(written: Config, running: Config) -> Config:
    """Someone who is only in the file can be named too, ahead of the reload."""
    return running.model_copy(
        update={
            "roles": written.roles | running.roles,
            "principals": written.principals | running.principals,
        }
    )


async def _add_key_holders(opened: OpenHome) -> None:
    """An agent can be frozen by name even if its lines in the config are lost."""
    keys = await opened.store.state.all(ApiKey)
    principals = {key.principal: PrincipalConfig(kind=key.kind) for key in keys}
    principals |= opened.config.principals
    opened.config = opened.config.model_copy(update={"principals": principals})
    opened.gate.rules = opened.rules_for(opened.config)

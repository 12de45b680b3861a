"""Tells a home's own store from any other, which would know none of its freezes, walls or keys."""

import os
from contextlib import suppress

from sayso_adapters.store.audit_log import audit_pages
from sayso_adapters.store.engine import DamagedRow, Reader, StoreError
from sayso_adapters.store.state import SqlState
from sayso_bot.home import served, stores
from sayso_bot.home.folder import Home, read_key
from sayso_bot.home.replicas import keys_hash
from sayso_bot.home.served import Served
from sayso_config.errors import ConfigError
from sayso_gate.housekeeping import SETTINGS
from sayso_gate.records import StoredValue
from sayso_gate.store_ids import ids_of

_EMPTY = "is missing or empty"
_ANOTHER = "is another store, or an older copy"


async def require_own_store(home: Home, last: Served | None, url: str) -> None:
    if last is None:
        if not served.is_empty_marker(served.marker_beside(home, url)):
            return
        last = Served(store_url=url)
    is_in_use = _may_be_in_use(home, last, url)
    async with stores.peek(home, url) as reader:
        problem = await _objection(home, last, url, reader) if reader else _EMPTY
    if not problem and not is_in_use:
        problem = "is not the one that the running service uses"
    if problem:
        raise StoreError(_explained(home, last, url, problem))


def is_served_by_another(home: Home) -> bool:
    return home.serving_pid() not in (None, os.getpid())


def _may_be_in_use(home: Home, last: Served, url: str) -> bool:
    file = stores.file_of(home, url)
    if not (file and is_served_by_another(home)):
        return True  # one PostgreSQL database can have many URLs
    if last.store_id:
        return stores.is_same(home, url, last.store_url)
    return file.with_name(f"{file.name}-wal").exists()


async def _objection(home: Home, last: Served, url: str, reader: Reader) -> str | None:
    if last.store_id is None:
        return await _objection_without_id(home, last, url, reader)
    is_where_it_was = stores.is_same(home, url, last.store_url)
    try:
        ids = await ids_of(SqlState(reader))
    except DamagedRow:
        if is_where_it_was:
            return None  # `saysod doctor` must be able to name the row
        raise
    if last.store_id not in ids:
        return _ANOTHER if ids or await _has_entries(reader) else _EMPTY
    # A later id means that another replica has moved it or restored it.
    if is_where_it_was or last.store_id != ids[-1]:
        return None
    return await _objection_to_copy(home, last, reader)


async def _objection_without_id(home: Home, last: Served, url: str, reader: Reader) -> str | None:
    """A home that only the first release has served goes by the traces that this left."""
    if any(stores.is_same(home, url, each) for each in last.left_behind):
        return _ANOTHER
    marker = served.marker_beside(home, url)
    if served.is_empty_marker(marker) and all(
        marker.stat().st_mtime >= other.stat().st_mtime for other in served.empty_markers(home)
    ):
        return None
    settings = await SqlState(reader).get(StoredValue, SETTINGS)
    if settings and not stores.file_of(home, url):
        with suppress(ConfigError):  # a lost key is reported as such, by whatever needs it
            keys = read_key(home.server_key_file), read_key(home.secrets_key_file)
            if not settings.value.startswith(keys_hash(*keys)):
                return _ANOTHER
        return None
    if not await _has_entries(reader):
        return _EMPTY
    return await _objection_to_copy(home, last, reader)


async def _has_entries(reader: Reader) -> bool:
    return (await SqlState(reader).audit_head()).seq > 0


async def _objection_to_copy(home: Home, last: Served, copy: Reader) -> str | None:
    """If the old store can still be read, the new one must hold all that happened there."""
    head = None
    if last.store_url:
        with suppress(StoreError, ConfigError):
            async with stores.peek(home, last.store_url) as old:
                if old and last.store_id in (None, *await ids_of(SqlState(old))):
                    head = await SqlState(old).audit_head()
    if head is None or head.seq == 0:
        return None
    is_held = (await SqlState(copy).audit_head()).seq >= head.seq and head in await anext(
        audit_pages(copy, head.seq - 1)
    )
    return None if is_held else "lacks the latest entries of the audit log"


def _explained(home: Home, last: Served, url: str, problem: str) -> str:
    markers = {*served.empty_markers(home), home.served_marker(), served.marker_beside(home, url)}
    to_delete = " and ".join(sorted(str(path) for path in markers if path.exists()))
    if stores.is_same(home, url, last.store_url):
        before, fix = "from it", "Run `saysod restore` with a backup"
    else:
        before = f"from {stores.describe(home, last.store_url)}" if last.store_url else "before"
        fix = (
            f"Check store.url in {home.config_file}. To move a store, run `saysod store copy` "
            "before you change that. If it is lost, run `saysod restore` with a backup"
        )
    return (
        f"{stores.describe(home, url)} {problem}, and this home has served {before}. "
        f"{fix} or, to start with nothing, delete {to_delete}."
    )

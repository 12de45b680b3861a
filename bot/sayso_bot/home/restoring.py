"""Restores a backup: it is checked and frozen aside, and only then swapped into the home.

No file system swaps several files at once, so a flag keeps the home shut from the first move to
the last. A restore that is cut short there is put right by running it again.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, aclosing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from sayso_adapters.store import copying
from sayso_adapters.store.engine import Engine, StoreError
from sayso_adapters.store.sqlite import Sqlite, inode_of
from sayso_adapters.store.state import SqlState
from sayso_adapters.store.store import SqlStore
from sayso_bot.home import backups, served, stores
from sayso_bot.home.backups import Progress
from sayso_bot.home.emergency import FoundConfig, find_config
from sayso_bot.home.folder import KEY_BYTES, Home, make_key
from sayso_bot.home.opening import rules_of
from sayso_bot.home.served import Served
from sayso_bot.home.vault import Vault
from sayso_config.errors import ConfigError
from sayso_config.files import sync, write_whole
from sayso_gate import audit
from sayso_gate.core import Gate
from sayso_gate.records import ApiKey, Secret
from sayso_gate.restoring import end_everything_open
from sayso_gate.store_ids import add_id

DRAFTS = ".sayso-restoring"


class _Swap(Struct, frozen=True):
    """What the flag holds, for the next run if this one is cut short."""

    aside: str  # the name of the folder for what was there
    audit_head: str | None = None  # the hash that ends the log which is copied to PostgreSQL


@dataclass(frozen=True, slots=True)
class Restored:
    live_keys: list[ApiKey]
    moved_aside: list[Path]
    config_problem: ConfigError | None


async def restore(home: Home, folder: Path, progress: Progress) -> Restored:
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with home.reserved(alone=True), ExitStack() as stack:
        last = served.recall(home)
        if last is None and not await _holds_anything(home):
            home.unfinished_restore.touch()  # if this fails, the home must not serve as a new one
        drafts = Home(stack.enter_context(_drafts_in(home.path)))
        checked = backups.fetch_keys_and_config(folder, drafts.path)
        found, url = await _destination(home, drafts, last)
        file = stores.file_of(home, url)
        # Beside its place, which may be on another disk, so that one rename puts it there.
        place = file or home.path / "sayso.db"
        draft = stack.enter_context(_drafts_in(place.parent, f"-{place.name}")) / place.name
        backups.fetch(folder, backups.STORE, draft)
        try:
            store_id, live_keys = await _check_and_freeze(draft, drafts, found, last, checked)
        except (StoreError, audit.BrokenChain) as error:
            detail = str(error).replace(str(draft), backups.STORE).partition("; stop the")[0]
            raise StoreError(f"Nothing was restored from {folder}: {detail}.") from None
        now = Served(store_id, url, last.config if last else None)
        if now.config is None and not found.problem:
            now = replace(now, config=found.text)
        write_whole(drafts.served_marker(), served.encode(now, drafts.secrets_key_file))

        swap = _earlier_swap(home) or _Swap(f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
        if file:
            _shut(home, swap)
            for tail in ("-wal", "-shm"):
                _move_aside(file.with_name(file.name + tail), swap)
            _put(draft, file, swap)
        else:
            async with aclosing(await stores.open_engine(home, url)) as target:
                await _copy_into(target, draft, home, swap, progress)
        served.drop_empty_markers(home, now)
        for path in sorted(drafts.path.iterdir()):
            _put(path, home.path / path.name, swap)
        home.unfinished_restore.unlink()
        sync(home.path)
    asides = {home.path / swap.aside, place.parent / swap.aside}
    return Restored(live_keys, sorted(filter(Path.exists, asides)), found.problem)


async def _holds_anything(home: Home) -> bool:
    with suppress(ConfigError, StoreError):
        url = await stores.resolve(home, find_config(home.config_file, None).config.store.url)
        async with stores.peek(home, url) as reader:
            return bool(reader and (await SqlState(reader).audit_head()).seq)
    return False


@contextmanager
def _drafts_in(folder: Path, suffix: str = "") -> Iterator[Path]:
    drafts = folder / f"{DRAFTS}{suffix}"
    shutil.rmtree(drafts, ignore_errors=True)  # those of a restore that was killed
    drafts.mkdir(mode=0o700)
    try:
        yield drafts
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


async def _destination(home: Home, drafts: Home, last: Served | None) -> tuple[FoundConfig, str]:
    """The config that the home will have, and its store's URL."""
    is_kept = home.config_file.exists() or home.is_installed
    if is_kept:
        drafts.config_file.unlink()
    found = find_config((home if is_kept else drafts).config_file, last)
    if found.problem and last and last.store_id and last.store_url:
        return found, last.store_url
    url = await stores.resolve(home, found.config.store.url)
    file = stores.file_of(home, url)
    is_own = last and stores.is_same(home, url, last.store_url)
    is_elsewhere = file and not file.is_relative_to(home.path.resolve()) and inode_of(file)
    if is_elsewhere and not (is_kept or is_own or _earlier_swap(home)):
        raise ConfigError(
            f"The backup's config names {file}, which another home may be using. Move that away, "
            f"or first write {home.config_file} with another store.url."
        )
    return found, url


async def _check_and_freeze(
    draft: Path, drafts: Home, found: FoundConfig, last: Served | None, were_keys_checked: bool
) -> tuple[str, list[ApiKey]]:
    async with Sqlite.peek(draft) as reader:
        if reader is None:
            raise StoreError(f"{draft} holds no store")
    store = SqlStore(await Sqlite.open(draft))
    try:
        await backups.require_undamaged(store.engine)
        await audit.verify(store.history.audit())
        gate = Gate(store, rules_of(found.config), b"")
        await _check_keys(gate, drafts, were_keys_checked)
        await end_everything_open(gate)
        store_id = await gate.run(add_id, last.store_id if last else None)
        live_keys = [key for key in await store.state.all(ApiKey) if key.is_live(store.now())]
    finally:
        await store.close()
    backups.require_one_file(draft)
    return store_id, live_keys


async def _check_keys(gate: Gate, drafts: Home, were_checked: bool) -> None:
    secrets = await gate.store.state.all(Secret)
    if not secrets:
        make_key(drafts.secrets_key_file)  # the first release may not have made it yet
    for key in (drafts.server_key_file, drafts.secrets_key_file):
        if not key.exists() or key.stat().st_size != KEY_BYTES:
            raise StoreError(f"{backups.KEYS}/{key.name} is missing or damaged")
    if secrets and not were_checked:
        try:
            await Vault(gate, drafts).get(max(secrets, key=lambda each: each.set_at).name)
        except ConfigError:
            raise StoreError(f"{backups.KEYS}/secrets.key does not open its secrets") from None


async def _copy_into(
    target: Engine, draft: Path, home: Home, swap: _Swap, progress: Progress
) -> None:
    if (await SqlState(target.lookups).audit_head()).hash == swap.audit_head:
        await copying.erase(target)  # it is just as the restore that was cut short left it
    await copying.require_empty(target.scans)
    async with aclosing(await Sqlite.open(draft)) as source:
        _shut(home, replace(swap, audit_head=(await SqlState(source.lookups).audit_head()).hash))
        await backups.copy_store(source.scans, target, progress)


def _earlier_swap(home: Home) -> _Swap | None:
    with suppress(FileNotFoundError, DecodeError):
        return json.decode(home.unfinished_restore.read_bytes(), type=_Swap)
    return None


def _shut(home: Home, swap: _Swap) -> None:
    write_whole(home.unfinished_restore, json.encode(swap))


def _put(draft: Path, place: Path, swap: _Swap) -> None:
    _move_aside(place, swap)
    draft.replace(place)
    sync(place.parent)


def _move_aside(path: Path, swap: _Swap) -> None:
    aside = path.parent / swap.aside / path.name
    # If it is there already, what is now at `path` came from a restore that was cut short.
    if path.exists() and not aside.exists():
        aside.parent.mkdir(exist_ok=True)
        path.rename(aside)
        sync(aside.parent)
    path.unlink(missing_ok=True)

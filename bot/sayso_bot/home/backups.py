"""A backup's folder: how it is written, and how it is read back."""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, aclosing, suppress
from pathlib import Path

from sayso_adapters.store import copying
from sayso_adapters.store.damage import damaged_rows
from sayso_adapters.store.engine import Engine, Reader, StoreError
from sayso_adapters.store.sqlite import Sqlite
from sayso_adapters.store.state import SqlState
from sayso_adapters.store.store import SqlStore
from sayso_bot.home import served
from sayso_bot.home.erasing import erase_all_due
from sayso_bot.home.keys import settle
from sayso_bot.home.opening import OpenHome, require_keys
from sayso_config.errors import ConfigError
from sayso_config.files import sync, write_whole
from sayso_config.privilege import make_folders, reaching
from sayso_gate.core import Gate
from sayso_gate.rotation import key_history

STORE, CONFIG, KEY_HASHES, KEYS = "data/sayso.db", "data/sayso.toml", "data/keys.sha256", "keys"
NOT_IN_FORCE = "data/sayso.toml.broken"
LAST_SERVED = "data/sayso.toml.served"

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


async def copy_store(source: Reader, target: Engine, progress: Progress) -> None:
    with progress("Copying", await copying.count_rows(source)) as advance:
        await copying.copy(source, target, advance)


async def require_undamaged(engine: Engine) -> None:
    if rows := await damaged_rows(engine):
        more = f", and so are {len(rows) - 1} more" if rows[1:] else ""
        raise StoreError(f"the row `{rows[0]}` is damaged{more}")


async def write(opened: OpenHome, folder: Path, progress: Progress) -> None:
    last = served.recall(opened.home)
    await require_keys(opened, last)
    async with opened.store.engine.snapshot() as source:
        await copying.count_rows(source)  # which has the store open all of its files
        # The home is read first, since what follows may be done as root.
        files = await _small_files_of(opened, source)
        if last and last.config not in (None, opened.config_text):
            # A file that was cut short can still be valid.
            files = {LAST_SERVED: str(last.config).encode()} | files
        make_folders(folder)
        with reaching(folder) as reached:
            if any(reached.iterdir()):
                raise ConfigError(f"{folder} is not empty. Name a new folder.")
            parts = [reached / KEYS, (reached / STORE).parent]
            parts[0].mkdir()  # of two backups into one folder, only one gets past this
            try:
                parts[1].mkdir()
                await _write_store(opened, source, reached / STORE, progress)
                for name, content in files.items():
                    write_whole(reached / name, content)
                sync(reached)
            except BaseException:
                for part in parts:
                    shutil.rmtree(part, ignore_errors=True)
                raise


async def _small_files_of(opened: OpenHome, snapshot: Reader) -> dict[str, bytes]:
    """The keys must be those of the snapshot, or the backup's secrets could not be opened."""
    history = await key_history(SqlState(snapshot))
    settle(opened.home, history)
    files = _small_files(opened)
    if history != await key_history(opened.store.state):
        raise ConfigError("Nothing was backed up, as a key was rotated meanwhile. Run this again.")
    return files


def _small_files(opened: OpenHome) -> dict[str, bytes]:
    home = opened.home
    keys = {path.name: path.read_bytes() for path in sorted(home.path.glob("*.key"))}
    files = {f"{KEYS}/{name}": key for name, key in keys.items()}
    files[KEY_HASHES] = "".join(_hash_line(name, key) for name, key in keys.items()).encode()
    with suppress(OSError):
        if home.config_file.read_text("utf-8-sig", "replace") != opened.config_text:
            files[NOT_IN_FORCE] = home.config_file.read_bytes()
    return files | {CONFIG: opened.config_text.encode()}  # last, so it marks a whole backup


def _hash_line(name: str, key: bytes) -> str:
    return f"{hashlib.sha256(key).hexdigest()}  {name}\n"


async def _write_store(opened: OpenHome, source: Reader, path: Path, progress: Progress) -> None:
    async with aclosing(await Sqlite.open(path)) as target:
        await copy_store(source, target, progress)
        try:
            await require_undamaged(target)
        except StoreError as error:
            raise StoreError(f"Nothing was backed up: {error}. See `saysod doctor`.") from None
        # The service may be stopped, or a moment behind with its erasing.
        copied = SqlStore(target, opened.store.now)
        await erase_all_due(Gate(copied, opened.gate.rules, b""), copied)
    require_one_file(path)


def require_one_file(store: Path) -> None:
    """Closing a store folds its log into it, and says nothing if there is no room for that."""
    if store.with_name(f"{store.name}-wal").exists():
        raise StoreError(f"{store} could not be written whole; make room on its disk")


def fetch_keys_and_config(folder: Path, into: Path) -> bool:
    """Returns whether the keys could be checked: the first release kept no hashes of them."""
    fetch(folder, CONFIG, into / "sayso.toml")
    fetch(folder, f"{KEYS}/server.key", into / "server.key")
    with reaching(folder / KEYS) as reached:
        names = [path.name for path in reached.iterdir() if path.suffix == ".key"]
    for name in names:
        fetch(folder, f"{KEYS}/{name}", into / name)
    try:
        with reaching(folder / KEY_HASHES) as reached:
            hashes = reached.read_text(errors="replace").splitlines(keepends=True)
    except FileNotFoundError:
        return False
    for line in hashes:
        key = into / Path(line.partition("  ")[2].strip()).name
        if key.is_file() and line != _hash_line(key.name, key.read_bytes()):
            raise ConfigError(
                f"{folder} is not a whole backup: {KEYS}/{key.name} is damaged, or belongs to "
                f"another. To restore with it anyway, delete {KEY_HASHES}."
            )
    return True


def fetch(folder: Path, part: str, to: Path) -> None:
    try:
        with reaching(folder / part) as reached:
            source = reached.open("rb")
    except (FileNotFoundError, NotADirectoryError):
        raise ConfigError(f"{folder} is not a whole backup: {part} is missing.") from None
    with source, to.open("wb") as target:
        shutil.copyfileobj(source, target)
    sync(to)

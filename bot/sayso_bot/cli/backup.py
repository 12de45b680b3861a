"""`saysod backup`, `saysod restore` and `saysod store copy`."""

import shutil
import tempfile
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

import click
import uvloop

from sayso_adapters.config_file import load
from sayso_adapters.store import copying
from sayso_adapters.store.engine import Engine
from sayso_adapters.store.sqlite import Sqlite
from sayso_adapters.store.store import SqlStore
from sayso_adapters.terminal import say
from sayso_bot.cli.common import progress, with_gate, with_home
from sayso_bot.runtime.home import Home
from sayso_bot.runtime.opening import OpenHome, open_engine, rules_of
from sayso_config.schema import Config
from sayso_gate.core import Gate
from sayso_gate.records import ApiKey
from sayso_gate.restoring import end_everything_open

STORE, CONFIG, KEYS = "data/sayso.db", "data/sayso.toml", "keys"


async def _copy(source: Engine, target: Engine) -> None:
    with progress("Copying", await copying.count_rows(source.scans)) as advance:
        await copying.copy(source, target, advance)


@click.command()
@click.argument("folder", type=Path)
@with_gate
async def backup(opened: OpenHome, folder: Path) -> None:
    """Write the store and the config to FOLDER/data, and the key files to FOLDER/keys."""
    if folder.exists() and any(folder.iterdir()):
        raise click.ClickException(f"{folder} is not empty. Name a new folder.")
    for part in (folder / KEYS, (folder / STORE).parent):
        part.mkdir(parents=True)
    for key in opened.home.path.glob("*.key"):
        shutil.copyfile(key, folder / KEYS / key.name)
    async with aclosing(await Sqlite.open(folder / STORE)) as target:
        await _copy(opened.store.engine, target)
    shutil.copyfile(opened.home.config_file, folder / CONFIG)  # last, so it marks a whole backup
    say(f"Backed up to {folder}. Keep {KEYS}/ apart from data/: together they open every secret.")


@click.command()
@click.argument("folder", type=Path)
@with_home
def restore(home: Home, folder: Path) -> None:
    """Restore a backup. The gate starts frozen, and nothing that was open is open any more."""
    for part in (STORE, CONFIG, f"{KEYS}/server.key"):
        if not (folder / part).is_file():
            raise click.ClickException(f"{folder} is not a whole backup: {part} is missing.")
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with home.serving():
        if not home.config_file.exists():
            shutil.copyfile(folder / CONFIG, home.config_file)
        keys = uvloop.run(_restore(home, folder, load(home.config_file)))
    say("Restored, and frozen. These keys are live; revoke any that you revoked after the backup:")
    for key in keys:
        click.echo(f"{key.id}  {key.principal}")
    say("Then run `saysod thaw`.")


async def _restore(home: Home, folder: Path, config: Config) -> list[ApiKey]:
    async with AsyncExitStack() as stack:
        # It is disarmed in a scratch copy, so that a crash cannot leave it live in the home.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=home.path)))
        store = SqlStore(await Sqlite.open(shutil.copyfile(folder / STORE, scratch / "sayso.db")))
        stack.push_async_callback(store.close)
        await end_everything_open(Gate(store, rules_of(config), b""))
        aside = home.path / f"before-restore-{store.now():%Y%m%d-%H%M%S-%f}"
        for key in (folder / KEYS).iterdir():
            _move(aside, home.path / key.name)
            shutil.copyfile(key, home.path / key.name)
        if file := config.store.file:
            _move(aside, *(home.path / f"{file}{tail}" for tail in ("", "-wal", "-shm")))
        async with aclosing(await open_engine(home, config.store.url)) as target:
            await _copy(store.engine, target)
        if aside.exists():
            say(f"What was in the home is now in {aside}.")
        return [key for key in await store.state.all(ApiKey) if not key.revoked_at]


def _move(folder: Path, *paths: Path) -> None:
    for path in filter(Path.exists, paths):
        folder.mkdir(exist_ok=True)
        shutil.move(path, folder)


@click.group()
def store() -> None:
    """Move the store."""


@store.command()
@click.argument("url")
@with_gate
async def copy(opened: OpenHome, url: str) -> None:
    """Copy everything into an empty store, and verify it. URL is written as store.url is."""
    # What the service wrote after the copy would be lost, and a token could be spent twice.
    with opened.home.serving():
        async with aclosing(await open_engine(opened.home, url)) as target:
            await _copy(opened.store.engine, target)
    say("Copied and verified. Set store.url to the new store before you start the service.")

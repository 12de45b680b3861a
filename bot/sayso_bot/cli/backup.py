"""`saysod backup`, `saysod restore` and `saysod store copy`."""

from contextlib import aclosing
from pathlib import Path

import click
import uvloop

from sayso_adapters.terminal import say
from sayso_bot.cli.common import progress, warn, with_gate_in_emergency, with_home
from sayso_bot.home import backups, restoring, served, stores
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import OpenHome, open_home, store_id


@click.command()
@click.argument("folder", type=Path)
@with_gate_in_emergency
async def backup(opened: OpenHome, folder: Path) -> None:
    """Write the store and the config to FOLDER/data, and the key files to FOLDER/keys."""
    await backups.write(opened, folder, progress)
    say(f"Backed up to {folder}. Keep keys/ apart from data/: together they open every secret.")


@click.command()
@click.argument("folder", type=Path)
@with_home
def restore(home: Home, folder: Path) -> None:
    """Restore a backup. The gate starts frozen, and nothing that was open is open any more."""
    restored = uvloop.run(restoring.restore(home, folder, progress))
    for aside in restored.moved_aside:
        say(f"What was there before is now in {aside}.")
    if restored.config_problem:
        problem = str(restored.config_problem).replace(f"/{restoring.DRAFTS}", "")
        warn(f"the config is broken, so mend it before you start the service: {problem}")
    say("Restored, and frozen. These keys are live; revoke any that you revoked after the backup:")
    for key in restored.live_keys:
        click.echo(f"{key.id}  {key.principal}")
    say("Then run `saysod thaw`.")


@click.group()
def store() -> None:
    """Move the store."""


@store.command()
@click.argument("url")
@with_home
def copy(home: Home, url: str) -> None:
    """Copy everything into an empty store, and verify it. URL is written as store.url is."""
    uvloop.run(_copy(home, url))
    say("Copied and verified. Set store.url to the new store before you start the service.")


async def _copy(home: Home, url: str) -> None:
    # What anyone wrote after the copy would be lost, and a token could be spent twice.
    async with open_home(home, alone=True) as opened:
        source = opened.store.engine
        if await source.has_peers():
            raise click.ClickException("Another replica is serving from this store. Stop it first.")
        # With this, the home refuses the new store unless the copy is whole.
        last = served.recall(home) or served.Served()
        served.remember(home, served.Served(await store_id(opened), opened.store_url, last.config))
        async with (
            aclosing(await stores.open_engine(home, await stores.resolve(home, url))) as target,
            source.snapshot() as reader,
        ):
            await backups.copy_store(reader, target, progress)

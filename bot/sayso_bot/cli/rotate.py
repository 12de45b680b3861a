"""`saysod rotate`."""

import click

from sayso_adapters.terminal import confirm, say
from sayso_bot.cli.common import warn, with_gate
from sayso_bot.home import reloading, rotating
from sayso_bot.home.opening import OpenHome
from sayso_config.errors import ConfigError

_SERVER = """\
Replacing server.key ends:
  - every token that an agent has fetched and not spent. The approval stands, and
    reading the request again gives a new token.
  - the buttons on every card that is on a phone. Waiting cards are sent again.
  - every sign-in to the inbox, and every unused sign-in link.
API keys, Discord's buttons, grants, walls, secrets and the audit log are not affected."""

_SECRETS = """\
Replacing secrets.key encrypts every stored secret again, with the same value.
It ends the old key, which then opens nothing in this store.
It does not change the secrets themselves, or channels' tokens such as discord.key.
If those may have leaked, replace them at their providers too."""

_BACKUPS = """\
An older backup keeps the old key in its keys/ folder, and needs it. Restoring that
backup brings the old key back, so rotate again after such a restore."""

_REPLICAS = "Every other replica refuses to decide until you copy the new {name}.key to its home."

yes_option = click.option("--yes", is_flag=True, help="Agree without being asked.")


@click.group()
def rotate() -> None:
    """Replace one of the gate's two keys. The service may be running."""


@rotate.command()
@yes_option
@with_gate
async def server(opened: OpenHome, yes: bool) -> None:
    """Replace server.key, from which tokens and phone buttons are derived."""
    await _rotate(opened, "server", _SERVER, yes)


@rotate.command()
@yes_option
@with_gate
async def secrets(opened: OpenHome, yes: bool) -> None:
    """Replace secrets.key, and encrypt the stored secrets again."""
    await _rotate(opened, "secrets", _SECRETS, yes)


async def _rotate(opened: OpenHome, name: str, effects: str, yes: bool) -> None:
    file, has_replicas = opened.home.key_file(name), opened.store.engine.is_shared
    click.echo(f"{effects}\n{_BACKUPS}")
    if has_replicas:
        click.echo(_REPLICAS.format(name=name))
    if not yes and not confirm(f"Replace {file}?"):
        raise click.ClickException("Nothing was changed. With no terminal, pass --yes.")
    await rotating.rotate(opened, name)
    try:
        reloading.request(opened.home)  # so that the service has the new key when this returns
    except ConfigError as error:
        warn(f"the service takes up the new key by itself, but it did not reload: {error}")
    click.echo(f"Replaced {file}.")
    if has_replicas:
        say("Now copy it over the same file on each other replica. They need no restart.")
    say("Then take a new backup with `saysod backup`.")

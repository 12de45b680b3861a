"""`saysod init` and `saysod check`."""

import click

from sayso_adapters.config_file import load
from sayso_adapters.terminal import say
from sayso_bot.cli.common import with_home
from sayso_bot.home.folder import Home
from sayso_config import lint


@click.command()
@with_home
def init(home: Home) -> None:
    """Create the home, and a starter config unless one is there."""
    is_new = home.create()
    click.echo(f"{'Created' if is_new else 'Kept'} {home.config_file}")
    if any((folder / ".git").exists() for folder in (home.path, *home.path.parents)):
        say("Warning: this home is inside a checkout, where an agent may work. Move it out.")


@click.command()
@with_home
def check(home: Home) -> None:
    """Validate the config."""
    for warning in lint.warnings(load(home.config_file)):
        say(f"Warning: {warning}")
    click.echo(f"{home.config_file} is valid.")

"""`saysod init` and `saysod check`."""

import click

from sayso_adapters.config_file import load
from sayso_bot.cli.common import warn, with_home
from sayso_bot.cli.provisioning import set_up, with_given
from sayso_bot.home import reloading
from sayso_bot.home.folder import Home
from sayso_bot.home.provisioning import Given
from sayso_config import lint


@click.command()
@with_home
@with_given
def init(home: Home, given: Given) -> None:
    """Create the home, and a starter config unless one is there or is given."""
    if not given:
        click.echo(f"{'Created' if home.create() else 'Kept'} {home.config_file}")
    elif set_up(home, given, click.echo):
        reloading.request(home)
    else:
        click.echo("Nothing to change.")
    if any((folder / ".git").exists() for folder in (home.path, *home.path.parents)):
        warn("this home is inside a checkout, where an agent may work. Move it out.")


@click.command()
@with_home
def check(home: Home) -> None:
    """Validate the config."""
    for warning in lint.warnings(load(home.config_file)):
        warn(warning)
    click.echo(f"{home.config_file} is valid.")

"""`saysod init` and `saysod check`."""

import click

from sayso_adapters.config_file import load
from sayso_bot.cli.common import warn, with_home
from sayso_bot.cli.provisioning import set_up, with_given
from sayso_bot.home import reloading, served
from sayso_bot.home.folder import Home
from sayso_bot.home.provisioning import Given
from sayso_config import lint
from sayso_config.loading import read


@click.command()
@with_home
@with_given
def init(home: Home, given: Given) -> None:
    """Create the home, and a starter config unless one is there or is given."""
    if given:
        _apply(home, given)
    else:
        click.echo(f"{'Created' if home.create() else 'Kept'} {home.config_file}")
    if any((folder / ".git").exists() for folder in (home.path, *home.path.parents)):
        warn("this home is inside a checkout, where an agent may work. Move it out.")


def _apply(home: Home, given: Given) -> None:
    has_changed = set_up(home, given, click.echo)
    is_edited = _runs_on_another_config(home)
    if not (has_changed or is_edited):
        click.echo("Nothing to change.")
        return
    said = reloading.request(home)
    if said and is_edited:
        click.echo(f"The config has changed. {said}")


def _runs_on_another_config(home: Home) -> bool:
    last = home.running() and served.recall(home)
    return bool(last and last.config != read(home.config_file))


@click.command()
@with_home
def check(home: Home) -> None:
    """Validate the config."""
    for warning in lint.warnings(load(home.config_file)):
        warn(warning)
    click.echo(f"{home.config_file} is valid.")

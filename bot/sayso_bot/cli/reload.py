"""`saysod reload`."""

import click

from sayso_bot.cli.common import with_home
from sayso_bot.home import reloading
from sayso_bot.home.folder import Home


@click.command()
@with_home
def reload(home: Home) -> None:
    """Apply the config to the running service, and print the result."""
    result = reloading.request(home)
    if result is None:
        raise click.ClickException(f"No service is running in {home.path}. Run `saysod serve`.")
    click.echo(result)

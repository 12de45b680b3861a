"""`saysod install`."""

import sys
import sysconfig
from pathlib import Path

import click

from sayso_adapters.terminal import say
from sayso_bot.cli.applying import apply_option, carry_out
from sayso_bot.cli.common import HOME_HELP, find_home
from sayso_bot.home.folder import SYSTEM_CONFIG, SYSTEM_HOME
from sayso_bot.home.host import TRIAL_NOTICE
from sayso_bot.install import personal, system


@click.command()
@click.option("--user", is_flag=True, help="Start at your login instead, with no root needed.")
@click.option("--home", type=Path, help=f"With --user. {HOME_HELP}")
@apply_option
def install(user: bool, home: Path | None, apply: bool) -> None:
    """Show, then set up, a service user, its unit, its config and the elevation helper."""
    saysod = Path(sysconfig.get_path("scripts"), "saysod")
    if not saysod.exists():
        raise click.ClickException(f"There is no {saysod}. Install sayso into a virtualenv.")
    if user:
        if (mine := find_home(home)).is_installed:
            raise click.ClickException("That home is the system's. Run --user without sudo.")
        steps, start = personal.plan(saysod, mine, sys.platform)
        if carry_out(steps, agreed=apply, needs_root=False):
            say(f"{TRIAL_NOTICE}\nStart the service with: {start}")
    elif sys.platform != "linux":
        raise click.ClickException("The system install needs Linux. Use `saysod install --user`.")
    elif (home or click.get_current_context().obj or SYSTEM_HOME) != SYSTEM_HOME:
        raise click.ClickException(f"The system's home is {SYSTEM_HOME}. --home goes with --user.")
    elif carry_out(system.plan(saysod), agreed=apply):
        for gap in system.gaps():
            say(f"Warning: for `sayso run --as`, {gap} in {SYSTEM_CONFIG}.")
        say(f"The config is {SYSTEM_CONFIG}. Start the service with: {system.START}")
        say("Then `saysod permission sync` gives each agent its user and its groups.")

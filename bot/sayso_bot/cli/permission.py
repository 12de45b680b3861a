"""`saysod permission`."""

import sys

import click

from sayso_adapters.config_file import load
from sayso_adapters.linux import accounts
from sayso_adapters.linux.sync import plan
from sayso_adapters.terminal import say
from sayso_bot.cli.applying import apply_option, carry_out
from sayso_bot.cli.common import with_home
from sayso_bot.home import reloading
from sayso_bot.home.folder import Home
from sayso_bot.install import enforcing


@click.group()
def permission() -> None:
    """Have the kernel enforce capabilities."""


@permission.command()
@apply_option
@with_home
def sync(home: Home, apply: bool) -> None:
    """Show, then make, one Linux group per capability and one user per agent."""
    if sys.platform != "linux":
        raise click.ClickException('This needs Linux. Elsewhere, keep backend = "roles".')
    config, host = load(home.config_file), accounts.existing()
    planned = plan(config, host, accounts.created(host), enforcing.sudo_user())
    steps = enforcing.steps(planned, home.config_file)
    is_done = carry_out(steps, agreed=apply)
    for note in planned.notes:
        say(note)
    for user, group in planned.strangers:
        say(f"Left alone: {user} is in {group} with no role for it, and sayso did not add it.")
    if is_done:
        say("A running process keeps the groups that it started with. Restart it to change them.")
        for line in accounts.lingering():
            say(f"  {line}")
        if config.permission.backend != "os":
            say('For the gate to check membership too, set backend = "os" under [permission].')
        if steps:
            reloading.request(home)

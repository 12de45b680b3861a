"""`saysod permission`."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import click

from sayso_adapters.config_file import editing, load
from sayso_adapters.linux import accounts
from sayso_adapters.linux.sync import plan
from sayso_adapters.terminal import say
from sayso_bot.cli.applying import Step, apply_option, carry_out
from sayso_bot.cli.common import with_home
from sayso_bot.home import reloading
from sayso_bot.home.folder import Home
from sayso_config.editing import table


@dataclass(frozen=True, slots=True)
class _SetOsUser:
    config_file: Path
    principal: str
    user: str

    def __str__(self) -> str:
        return f'set principals.{self.principal}.os_user = "{self.user}" in {self.config_file}'

    def apply(self) -> None:
        with editing(self.config_file) as document:
            table(document, "principals", self.principal)["os_user"] = self.user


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
    runner = os.environ.get("SUDO_USER", "root")
    planned = plan(config, host, accounts.created(host), None if runner == "root" else runner)
    steps: list[Step] = [*planned.changes]
    steps += [_SetOsUser(home.config_file, *each) for each in planned.new_os_users.items()]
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

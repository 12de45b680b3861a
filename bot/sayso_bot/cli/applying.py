"""Shows a plan, and carries it out once the operator agrees."""

import os
import shlex
import sys
from collections.abc import Sequence

import click

from sayso_adapters.terminal import confirm, say
from sayso_bot.install.steps import Step
from sayso_config.errors import ConfigError
from sayso_config.privilege import as_root

apply_option = click.option("--apply", is_flag=True, help="Carry out the plan without asking.")


def carry_out(
    steps: Sequence[Step], *, agreed: bool, needs_root: bool = True, for_sudo: Sequence[str] = ()
) -> bool:
    """Returns whether all is now in place. `for_sudo` is what root's run would have to be told."""
    if not steps:
        click.echo("Nothing to change.")
        return True
    click.echo("Plan:\n" + "\n".join(f"  {step}" for step in steps))
    if needs_root and os.getuid() != 0:
        command = f"sudo {shlex.join([*sys.argv, *for_sudo])}"
        if agreed:
            raise click.ClickException(f"Only root can apply this. Run: {command}")
        say(f"Nothing was changed. To apply it, run: {command}")
        return False
    if not agreed and not confirm("Apply it?"):
        say("Nothing was changed. --apply carries it out.")
        return False
    with as_root():
        for step in steps:
            try:
                step.apply()
            except (ConfigError, OSError) as error:
                raise click.ClickException(
                    f"{error}\nMend that, and run this again. It goes on from where it stopped."
                ) from error
    click.echo("Applied.")
    return True

"""Shows a plan, and carries it out once the operator agrees."""

import os
from collections.abc import Sequence
from typing import Protocol

import click

from sayso_adapters.terminal import confirm, say
from sayso_config.privilege import as_root

apply_option = click.option("--apply", is_flag=True, help="Carry out the plan without asking.")


class Step(Protocol):
    def apply(self) -> None: ...


def carry_out(steps: Sequence[Step], *, agreed: bool, needs_root: bool = True) -> bool:
    """Returns whether all is now in place."""
    if not steps:
        click.echo("Nothing to change.")
        return True
    click.echo("Plan:\n" + "\n".join(f"  {step}" for step in steps))
    if needs_root and os.getuid() != 0:
        if agreed:
            raise click.ClickException("Only root can apply this. Run it with sudo.")
        say("Nothing was changed. To apply it, run this with sudo and --apply.")
        return False
    if not agreed and not confirm("Apply it?"):
        say("Nothing was changed. --apply carries it out.")
        return False
    with as_root():
        for step in steps:
            step.apply()
    click.echo("Applied.")
    return True

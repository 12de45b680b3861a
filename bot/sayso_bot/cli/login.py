"""`saysod login`."""

import click

from sayso_adapters.terminal import say
from sayso_bot.cli.common import with_gate_in_emergency
from sayso_bot.cli.principals import principal_named
from sayso_bot.home.opening import OpenHome
from sayso_config.links import sign_in_link
from sayso_gate import sign_ins
from sayso_gate.principal import OPERATOR


@click.command()
@click.argument("name")
@click.option("--end", is_flag=True, help="Sign this person out everywhere instead.")
@with_gate_in_emergency
async def login(opened: OpenHome, name: str, end: bool) -> None:
    """Print a link that signs an approver in to the web inbox. It works once, for ten minutes."""
    if end:
        say(f"Ended {await opened.gate.run(sign_ins.end_all, name, OPERATOR)} sign-ins and links.")
    else:
        person = principal_named(opened, name)
        click.echo(await sign_in_link(opened.gate, opened.config.server, person, "saysod"))

"""`saysod consent`."""

import difflib

import click

from sayso_adapters.terminal import confirm, say
from sayso_bot.cli.common import with_gate
from sayso_bot.home import consents, reloading
from sayso_bot.home.opening import OpenHome
from sayso_gate.cards.text import visible
from sayso_gate.link.consent import give
from sayso_gate.site import SITE_PREFIX


@click.command()
@click.option("--yes", is_flag=True, help="Agree without being asked.")
@with_gate
async def consent(opened: OpenHome, yes: bool) -> None:
    """Show each new or changed target or site, and switch it on if you agree."""
    given, waiting = await consents.given(opened), await consents.waiting(opened)
    if not waiting:
        click.echo("Every target has your consent, and so does every site.")
        return
    for each in waiting:
        before = given.get(each.target, "")
        name = each.target.removeprefix(SITE_PREFIX)
        kind = "target" if name == each.target else "site"
        click.secho(f"{'Changed' if before else 'New'} {kind}: {name}", bold=True)
        for line in difflib.ndiff(before.splitlines(), each.definition.splitlines()):
            if not line.startswith("?"):
                click.secho(visible(line), fg={"+": "green", "-": "red"}.get(line[0]))
    if not yes and not confirm("Switch these on?"):
        raise click.ClickException("No consent was given. With no terminal, pass --yes.")
    await opened.gate.run(give, waiting)
    say(f"Switched on: {', '.join(each.target for each in waiting)}.")
    reloading.request(opened.home)

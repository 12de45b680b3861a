"""`saysod freeze` and `saysod thaw`."""

import click

from sayso_bot.cli.common import with_gate_in_emergency
from sayso_bot.home.opening import OpenHome
from sayso_gate.approval import freezing
from sayso_gate.auth import THE_OPERATOR
from sayso_gate.records import EVERYONE, Freeze


@click.command()
@click.argument("agent", required=False)
@with_gate_in_emergency
async def freeze(opened: OpenHome, agent: str | None) -> None:
    """Deny all that is pending or new, void unspent tokens and block queued sends."""
    await freezing.freeze_all(opened.gate, THE_OPERATOR, agent or EVERYONE)
    await _say_what_is_frozen(opened)


@click.command()
@click.argument("agent", required=False)
@with_gate_in_emergency
async def thaw(opened: OpenHome, agent: str | None) -> None:
    """End the freeze on one agent, or every freeze."""
    await opened.gate.act(freezing.thaw, THE_OPERATOR, agent)
    await _say_what_is_frozen(opened)


async def _say_what_is_frozen(opened: OpenHome) -> None:
    scopes = [record.scope for record in await opened.store.state.all(Freeze)]
    names = ", ".join("every agent" if scope == EVERYONE else scope for scope in scopes)
    click.echo(f"Frozen: {names}. `saysod thaw` ends it." if scopes else "Nothing is frozen.")

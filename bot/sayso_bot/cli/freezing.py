"""`saysod freeze` and `saysod thaw`."""

import click

from sayso_bot.cli.common import opened_in_emergency, run_async, with_home
from sayso_bot.home.calls import Freeze, Frozen, Thaw, ask_service
from sayso_bot.home.folder import Home


@click.command()
@click.argument("agent", required=False)
@with_home
def freeze(home: Home, agent: str | None) -> None:
    """Deny all that is pending or new, void unspent tokens and block queued sends."""
    _carry_out(home, Freeze(agent))


@click.command()
@click.argument("agent", required=False)
@with_home
def thaw(home: Home, agent: str | None) -> None:
    """End the freeze on one agent, or every freeze."""
    _carry_out(home, Thaw(agent))


def _carry_out(home: Home, call: Freeze | Thaw) -> None:
    frozen = ask_service(home, call, Frozen) or run_async(_without_service(home, call))
    names = ", ".join(frozen.names)
    click.echo(f"Frozen: {names}. `saysod thaw` ends it." if names else "Nothing is frozen.")


async def _without_service(home: Home, call: Freeze | Thaw) -> Frozen:
    from sayso_bot.home.answers import freeze_or_thaw

    async with opened_in_emergency(home) as opened:
        return await freeze_or_thaw(opened, call)

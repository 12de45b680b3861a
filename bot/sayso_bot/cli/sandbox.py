"""`saysod sandbox`."""

from pathlib import Path

import click

from sayso_bot.cli.common import with_gate
from sayso_bot.cli.principals import principal_named
from sayso_bot.home.opening import OpenHome
from sayso_bot.sandbox.attaching import GateAddress, attached
from sayso_bot.sandbox.planning import plan
from sayso_bot.sandbox.running import run_confined, starting, stop_signals
from sayso_config.privilege import as_root


@click.command()
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
@click.option(
    "--workdir",
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The only folder that the command can change. It starts there.",
)
@click.option("--env", "variables", multiple=True, metavar="NAME", help="Pass this variable in.")
@with_gate
async def sandbox(
    opened: OpenHome, name: str, command: tuple[str, ...], workdir: Path, variables: tuple[str, ...]
) -> None:
    """Run a command confined as an agent, and exit as it did. Put -- before the command."""
    agent, signals = principal_named(opened, name), stop_signals()
    with as_root():
        planned = plan(opened, agent, workdir, variables)
        async with attached(GateAddress.of(opened), agent.name, workdir) as session:
            status = await run_confined(planned, session, starting(command), signals)
    raise click.exceptions.Exit(status)

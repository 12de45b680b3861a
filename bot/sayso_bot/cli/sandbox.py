"""`saysod sandbox`."""

from contextlib import ExitStack
from pathlib import Path

import click

from sayso_adapters.terminal import say
from sayso_bot.cli.common import with_gate
from sayso_bot.cli.principals import principal_named
from sayso_bot.home.opening import OpenHome
from sayso_bot.sandbox.attaching import GateAddress, attached
from sayso_bot.sandbox.planning import plan
from sayso_bot.sandbox.running import run_confined, starting, stop_signals
from sayso_bot.sandbox.workspace.guard import guarding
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
    with as_root(), ExitStack() as last:  # noqa: SIM117 - the closing lines come after the guard
        with guarding(plan(opened, agent, workdir, variables)) as guard:
            _print(guard.notes)
            last.callback(_print, guard.closing)
            async with attached(GateAddress.of(opened), agent.name, workdir) as session:
                status = await run_confined(
                    guard.plan, session, starting(command), signals, stop=guard.lost()
                )
    raise click.exceptions.Exit(status)


def _print(lines: list[str]) -> None:
    for line in lines:
        say(line)

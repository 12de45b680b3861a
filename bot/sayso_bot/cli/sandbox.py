"""`saysod sandbox`."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import click

from sayso_adapters.terminal import say
from sayso_bot.cli.common import opened, run_async, with_home
from sayso_bot.home.calls import AskTerms, Terms
from sayso_bot.home.folder import Home
from sayso_bot.sandbox.attaching import GateAddress, attached, served_terms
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
@with_home
def sandbox(
    home: Home, name: str, command: tuple[str, ...], workdir: Path, variables: tuple[str, ...]
) -> None:
    """Run a command confined as an agent, and exit as it did. Put -- before the command."""

    async def confined() -> int:
        async with _gate_of(home, name) as (terms, address):
            signals = stop_signals()
            with as_root(), ExitStack() as last:  # noqa: SIM117 - closing lines follow the guard
                with guarding(plan(home, terms, workdir, variables)) as guard:
                    _print(guard.notes)
                    last.callback(_print, guard.closing)
                    async with attached(address, name, workdir) as session:
                        return await run_confined(
                            guard.plan, session, starting(command), signals, stop=guard.lost()
                        )

    raise click.exceptions.Exit(run_async(confined()))


@asynccontextmanager
async def _gate_of(home: Home, agent: str) -> AsyncIterator[tuple[Terms, GateAddress]]:
    if terms := served_terms(home, AskTerms(agent)):
        with home.in_use():
            yield terms, GateAddress.of(home, terms)
        return
    from sayso_bot.cli.principals import principal_named
    from sayso_bot.home import answers

    async with opened(home) as own:
        principal_named(own, agent)
        terms = await answers.terms(own, AskTerms(agent))
        yield terms, GateAddress.of(home, terms, own.gate)


def _print(lines: list[str]) -> None:
    for line in lines:
        say(line)

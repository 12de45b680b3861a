"""Runs the command of a `saysod sandbox`."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from sayso_adapters.terminal import say
from sayso_bot.cli.common import opened
from sayso_bot.home.calls import AskTerms, Terms
from sayso_bot.home.folder import Home
from sayso_bot.sandbox.attaching import GateAddress, attached, served_terms
from sayso_bot.sandbox.planning import plan
from sayso_bot.sandbox.running import run_confined, starting, stop_signals
from sayso_bot.sandbox.workspace.guard import guarding
from sayso_config.privilege import as_root


async def confine(
    home: Home,
    agent: str,
    command: Sequence[str],
    workdir: Path,
    variables: Sequence[str],
    private: Callable[[], Sequence[Path]],
) -> int:
    async with _gate_of(home, agent) as (terms, address):
        signals = stop_signals()
        with as_root(), ExitStack() as last:  # noqa: SIM117 - the closing lines follow the guard
            with guarding(plan(home, terms, workdir, variables)) as guard:
                _print(guard.notes)
                last.callback(_print, guard.closing)
                async with attached(address, agent, workdir) as session:
                    start = starting(command)
                    return await run_confined(
                        guard.plan, session, start, signals, private(), stop=guard.lost()
                    )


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

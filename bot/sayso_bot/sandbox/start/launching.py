"""One start, from the gate's yes to the lines that are printed at exit."""

import asyncio
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import Struct

from sayso_adapters.agents.wiring import Wiring
from sayso_adapters.linux.pseudo_terminal import PseudoTerminal
from sayso_adapters.linux.sandbox import Plan, SandboxError, owner_inside
from sayso_adapters.terminal import say
from sayso_bot.sandbox.attaching import Attached, GateAddress, attached
from sayso_bot.sandbox.running import Serve, run_confined, stop_signals
from sayso_bot.sandbox.snapshots.comparing import Difference
from sayso_bot.sandbox.snapshots.report import file_lines
from sayso_bot.sandbox.snapshots.run import saved_run
from sayso_bot.sandbox.start import ports
from sayso_bot.sandbox.start.furnishing import furnish
from sayso_bot.sandbox.workspace.guard import Guard, guarding, recover
from sayso_gate.cards.text import visible
from sayso_gate.launcher import Changes


class Start(Struct, frozen=True):
    """What the user asked for."""

    agent: str
    workdir: Path
    command: Sequence[str]
    wiring: Wiring
    variables: Sequence[str]
    show: Sequence[Path]
    connect: Sequence[int]
    publish: Sequence[int]
    private: Callable[[], Sequence[Path]]  # waits for the search of the system's folders


async def launch(start: Start, plan: Plan, address: GateAddress, where_to_answer: str) -> int:
    """Returns the exit status. Refusals come first, so `undo` still means the last real run."""
    wiring, workdir = start.wiring, start.workdir
    async with attached(
        address, start.agent, workdir, is_started=True, models=wiring.models, chatter=wiring.chatter
    ) as session:
        plan = replace(plan, network=session.opened.has_network, os_user=session.opened.os_user)
        if plan.network and wiring.models:
            raise SandboxError(
                f"`{start.agent}` holds cap-network, so it has no door that could keep the model's "
                "key outside. Choose another with --agent, or use `saysod sandbox`."
            )
        with ExitStack() as stack:
            servers = {} if plan.network else ports.servers(stack, start.connect, start.publish)
            run = stack.enter_context(saved_run(workdir, first=lambda: _say(recover(workdir))))
            stack.callback(lambda: _say(run.finish(partial(_note_changes, session))))
            plan, words = furnish(plan, wiring, start.command, publishes=ports.PUBLISHER in servers)
            stack.callback(lambda: _say(closing))
            closing: list[str] = []
            guard = stack.enter_context(guarding(plan, masks=True, show=start.show))
            closing = guard.closing
            _say([*_summary(start, plan), *guard.notes, *run.not_covered, where_to_answer])
            return await _run(guard, session, words, servers, start.private())


async def _run(
    guard: Guard,
    session: Attached,
    words: Sequence[str],
    servers: dict[tuple[str, int], Serve],
    private: Sequence[Path],
) -> int:
    signals = stop_signals()
    with PseudoTerminal(owner_inside(guard.plan)) as terminal:
        asyncio.get_running_loop().add_signal_handler(signal.SIGWINCH, terminal.resize)
        return await run_confined(
            guard.plan,
            session,
            lambda box, handover: box.start(words, terminal.streams, handover),
            signals,
            private,
            stop=guard.lost(),
            servers=servers,
        )


def _note_changes(session: Attached, difference: Difference) -> None:
    session.changes = Changes.of([(line.verb, line.subject) for line in file_lines(difference)])


def _summary(start: Start, plan: Plan) -> Iterator[str]:
    name, wiring = visible(Path(start.command[0]).name), start.wiring
    yield (
        f"{name} is confined, as the agent `{start.agent}`. It can change only "
        f"{visible(str(start.workdir))} and a home of its own."
    )
    if plan.network:
        yield "It holds cap-network, so it has this machine's network, past the gate."
    else:
        yield "It has no network but the door, where a push, a write or a new host asks you."
    if keyed := [model.host.removesuffix(":443") for model in wiring.models if model.credential]:
        yield f"The key for {', '.join(dict.fromkeys(keyed))} stays outside."
    if wiring.without_key:
        yield wiring.without_key
    for port in start.connect:
        yield f"It reaches this machine's port {port} without asking."
    for port in start.publish:
        yield f"Its port {port} is at http://localhost:{port}."


def _say(lines: Sequence[str]) -> None:
    for line in lines:
        say(line)

"""`saysod start`."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from sayso_adapters.linux.sandbox import SandboxError, checking_usable
from sayso_bot.cli.common import with_home
from sayso_bot.home.folder import Home
from sayso_bot.sandbox.system_files import searching_system
from sayso_config.privilege import as_root

_PORT = click.IntRange(1024, 65535)
_WITHOUT_A_SANDBOX = (
    "Nothing was run. Without a sandbox, `sayso hook install` still asks you before an agent's "
    "tool calls, though it confines nothing."
)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="PROGRAM [ARGS]...", nargs=-1, required=True)
@click.option("--agent", default="coder", metavar="NAME", help="Run as this agent. Default: coder.")
@click.option(
    "--workdir",
    default=".",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The only folder that the program can change. Default: this one.",
)
@click.option("--show", multiple=True, type=Path, help="Leave this credential file unmasked.")
@click.option("--env", "variables", multiple=True, metavar="NAME", help="Pass this variable in.")
@click.option(
    "--connect", multiple=True, type=_PORT, metavar="PORT", help="Let it reach this local port."
)
@click.option(
    "--publish", multiple=True, type=_PORT, metavar="PORT", help="Show its port on localhost."
)
@with_home
def start(
    home: Home,
    command: tuple[str, ...],
    agent: str,
    workdir: Path,
    show: tuple[Path, ...],
    variables: tuple[str, ...],
    connect: tuple[int, ...],
    publish: tuple[int, ...],
) -> None:
    """Run a coding agent confined, behind the door, and exit as it did.

    claude, codex, gemini and opencode are wired up. Any other program is confined in the same way.
    """
    with ExitStack() as stack:
        with _checking_machine(workdir):
            private = stack.enter_context(searching_system())
            from sayso_adapters.agents.known import wiring_for
            from sayso_bot.cli.starting import start_confined
            from sayso_bot.sandbox.start.launching import Start
        wiring = wiring_for(command[0], workdir, os.environ)
        asked = Start(agent, workdir, command, wiring, variables, show, connect, publish, private)
        raise click.exceptions.Exit(start_confined(home, asked))


@contextmanager
def _checking_machine(workdir: Path) -> Iterator[None]:
    try:
        with as_root(), checking_usable(workdir):
            yield
    except SandboxError as error:
        raise SandboxError(f"{error}\n{_WITHOUT_A_SANDBOX}") from None

"""`sayso run`: bind a command, ask, and become that command if it is still the same."""

import os
import signal
from functools import partial
from typing import Any, NoReturn

import click

from sayso.binding import ACTION, Binding, bind, changes, variables
from sayso.cli import options
from sayso.cli.console import Console
from sayso.cli.waiting import cancelled_on_interrupt, wait_for, withdraw
from sayso.elevation.command import Command
from sayso.elevation.sudo import check_helper, exec_helper
from sayso.errors import CannotRun, Invalid, Refused
from sayso.outcome import token_of


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True)
@options.ask_options
@click.option("--env", multiple=True, metavar="NAME", help="Also pass, and show, this variable.")
@click.option("--as", "run_as", metavar="USER", help="Run as another user (needs the helper).")
@options.common
def run(
    console: Console,
    argv: tuple[str, ...],
    env: tuple[str, ...],
    run_as: str | None,
    **ask_options: Any,
) -> None:
    """Run a command once it is approved, and exit as it does."""
    client = console.connect("agent")
    elevated = None if run_as is None else Command(list(argv), run_as, variables(env))
    bind_now = elevated.bind if elevated else partial(bind, argv, env)
    shown = bind_now().params
    if elevated:
        check_helper()

    def bind_again() -> Binding:
        try:
            fresh = bind_now()
        except Invalid as error:
            differences = [error.detail.rstrip(".")]
        else:
            if not (differences := changes(shown, fresh.params)):
                return fresh
        withdrawn, outcome = withdraw(client, request)
        raise Refused(
            "command_changed",
            f"Nothing ran, because since the ask {'; '.join(differences)}. {outcome} Ask again.",
            withdrawn | {"changes": differences},
        )

    with cancelled_on_interrupt(
        console, client, lambda: client.ask(ACTION, shown, **ask_options)
    ) as request:
        request = wait_for(console, client, request)
        token = token_of(request)
        binding = bind_again()
        if not elevated:  # The helper takes nobody's word for a redemption, and makes its own.
            request = client.redeem(request, token, binding.params)
            # A redemption may have waited out a restart, which is time enough to swap a file.
            binding = bind_again()
    console.result(request | {"token": None})
    console.signals.restore()
    if elevated:
        exec_helper(token, elevated)
    _exec(binding)


def _exec(binding: Binding) -> NoReturn:
    """Replace this process, so that the streams, signals and exit status are the command's own."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execve(binding.executable, binding.params["argv"], binding.params["env"])
    except OSError as error:
        raise CannotRun.because(binding.executable, error) from None

"""`sayso run`: bind a command, ask, and become that command if it is still the same."""

import os
import signal
from functools import partial

from sayso import descriptors
from sayso.binding import ACTION, Binding, bind, changes, refuse_streams, variables
from sayso.cli import options
from sayso.cli.console import Console
from sayso.cli.parsing import UsageError, argument, command, flag, option
from sayso.cli.stdin import Stdin
from sayso.cli.waiting import cancelled_on_interrupt, wait_for, withdraw
from sayso.errors import CannotRun, Invalid, Refused
from sayso.light_typing import Any, NoReturn
from sayso.outcome import token_of
from sayso.profile import SANDBOX_URL
from sayso.project import project_around


@command(
    argument("argv", metavar="-- COMMAND", multiple=True),
    *options.ask_options,
    option("--env", multiple=True, metavar="NAME", help="Also pass, and show, this variable."),
    flag("--stdin", "wait_for_stdin", help="Wait for piped input to end."),
    option("--as", "run_as", metavar="USER", help="Run as another user (needs the helper)."),
    option("--show", multiple=True, metavar="FILE", help="With --as: put its text on the card."),
    options_first=True,
)
def run(
    console: Console,
    argv: tuple[str, ...],
    env: tuple[str, ...],
    wait_for_stdin: bool,
    run_as: str | None,
    show: tuple[str, ...],
    **ask_options: Any,
) -> None:
    """Run a command once it is approved, and exit as it does."""
    if show and run_as is None:
        raise UsageError("--show goes only with --as.")
    if run_as is not None and os.environ.get("SAYSO_URL") == SANDBOX_URL:
        raise Refused("no_elevation", "--as does not work in a sandbox, so nobody was asked.")
    stdin = Stdin(wait_for_end=wait_for_stdin)
    client = console.connect("agent")
    elevated = None
    if run_as is not None:
        # Imported here since they would slow down every other run.
        from sayso.elevation.command import Command
        from sayso.elevation.sudo import check_helper, exec_helper

        elevated = Command(list(argv), run_as, variables(env), stdin.text, list(show))

    def bind_now() -> Binding:
        refuse_streams(argv, outputs_kept=not elevated)
        if stdin.arrived_late():
            raise Invalid("late_input", "Input arrived on stdin. --stdin waits for a slow pipe.")
        return elevated.bind() if elevated else bind(argv, env, stdin.params)

    shown = bind_now().params
    if elevated:
        check_helper()

    def bind_again() -> Binding:
        try:
            fresh = bind_now()
        except Invalid as error:
            differences = [f"this has changed: {error.detail.rstrip('.')}"]
        else:
            if not (differences := changes(shown, fresh.params)):
                return fresh
        withdrawn, outcome = withdraw(client, request)
        raise Refused(
            "command_changed",
            f"Nothing ran, because since the ask {'; '.join(differences)}. {outcome} Ask again.",
            withdrawn | {"changes": differences},
        )

    ask = partial(client.ask, ACTION, shown, project=project_around(shown["cwd"]), **ask_options)
    with cancelled_on_interrupt(console, client, ask) as request:
        request = wait_for(console, client, request)
        token = token_of(request)
        binding = bind_again()
        if not elevated:  # The helper takes nobody's word for a redemption, and makes its own.
            request = client.redeem(request, token, binding.params)
            # A redemption may have waited out a restart, which is time enough to swap a file.
            binding = bind_again()
    console.result(request | {"token": None})
    if stdin.was_silent:
        console.say("Stdin is open but silent, so the command gets no input. --stdin waits for it.")
    elif elevated and stdin.is_terminal:
        console.say("With --as, the command cannot read this terminal. Pipe in any input.")
    if shown.get("empty_cwd"):
        console.say(
            f"It runs in an empty folder, not in {shown['cwd']}. To use files from there, "
            "first ask to `cp -r` them to where only root can write."
        )
    console.signals.restore()
    if elevated:
        exec_helper(token, elevated)
    stdin.pass_on()
    _exec(binding)


def _exec(binding: Binding) -> NoReturn:
    """Replace this process, so that the output, signals and exit status are the command's own."""
    descriptors.withhold_inputs()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execve(binding.executable, binding.params["argv"], binding.params["env"])
    except OSError as error:
        raise CannotRun.because(binding.executable, error) from None

"""The list of verbs, and the one place where an error becomes output and an exit code."""

from itertools import takewhile

import click

from sayso.cli import (
    asking,
    controls,
    deciding,
    history,
    hooks,
    mcp,
    messages,
    questions,
    reading,
    running,
    sessions,
)
from sayso.cli.console import Console
from sayso.cli.options import common
from sayso.errors import Invalid, SaysoError


@click.group(
    commands=[
        asking.ask,
        asking.wait,
        asking.redeem,
        asking.cancel,
        running.run,
        questions.question,
        questions.notify,
        reading.pending,
        reading.show,
        history.history,
        reading.whoami,
        deciding.approve,
        deciding.deny,
        questions.answer,
        deciding.batch,
        deciding.lift,
        controls.grants,
        controls.walls,
        controls.budgets,
        controls.freeze,
        controls.thaw,
        sessions.sessions,
        sessions.stop,
        deciding.resend,
        deciding.arrived,
        messages.messages,
        messages.triage,
        hooks.hook,
        mcp.mcp,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 approved, 77 denied or refused, 75 expired or cancelled, "
    "74 approved but not sent, 69 gate unreachable, 2 usage.",
)
@common
def sayso(_console: Console) -> None:
    """Ask a person before acting, or answer an agent that asked.

    Set SAYSO_URL, and SAYSO_KEY for an agent or SAYSO_APPROVER_KEY for an approver.
    """


def dispatch(args: list[str]) -> int:
    """Run one command line and return its exit code."""
    console = Console()
    try:
        with console.signals:
            sayso.main(args, prog_name="sayso", obj=console, standalone_mode=False)
    except click.ClickException as error:
        # Parsing may have stopped before it came to --json.
        if "--json" in takewhile("--".__ne__, args):
            console.as_json = True
            console.fail(Invalid("usage", error.format_message()))
        else:
            error.show()
        return Invalid.exit_code
    except SaysoError as error:
        console.fail(error)
        return error.exit_code
    return 0

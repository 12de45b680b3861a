"""The list of verbs, and the one place where an error becomes output and an exit code."""

from itertools import takewhile

from sayso.cli.console import Console
from sayso.cli.parsing import MissingVerb, UsageError, command
from sayso.errors import Invalid, SaysoError

# Only the module of the verb that is called gets imported.
MODULES = {
    "asking": ("ask", "wait", "redeem", "cancel"),
    "controls": ("grants", "walls", "budgets", "freeze", "thaw"),
    "deciding": ("approve", "deny", "batch", "lift", "resend", "arrived"),
    "history": ("history",),
    "hooks": ("hook",),
    "mcp": ("mcp",),
    "messages": ("messages", "triage"),
    "questions": ("question", "notify", "answer"),
    "reading": ("pending", "show", "whoami"),
    "running": ("run",),
    "sessions": ("sessions", "stop"),
}


@command(verbs={verb: module for module, verbs in MODULES.items() for verb in verbs})
def sayso(_console: Console) -> None:
    """Ask a person before acting, or answer an agent that asked.

    Set SAYSO_URL, and SAYSO_KEY for an agent or SAYSO_APPROVER_KEY for an approver.

    Exit codes: 0 approved, 77 denied or refused, 75 expired or cancelled, 74 approved but not sent,
    69 gate unreachable, 2 usage.
    """
    raise MissingVerb


def dispatch(args: list[str]) -> int:
    """Run one command line and return its exit code."""
    console = Console()
    try:
        with console.signals:
            return _run(console, args)
    except SaysoError as error:
        console.fail(error)
        return error.exit_code


def _run(console: Console, args: list[str]) -> int:
    called, current, words = "sayso", sayso, args
    try:
        while True:
            given, words = current.split(words)
            if "help" in given:
                from sayso.cli import help

                print(help.page(called, current), flush=True)
                return 0
            # These two work before a verb as well as after it.
            console.as_json |= "json" in given
            console.profile_name = given.get("profile", [""])[-1] or console.profile_name
            if not (current.verbs and words):
                current.function(console, **current.values(given, words))
                return 0
            current, called, words = current.verb(words[0]), f"{called} {words[0]}", words[1:]
    except UsageError as error:
        from sayso.cli import help

        # Parsing may have stopped before it came to --json.
        if "--json" in takewhile("--".__ne__, args):
            console.as_json = True
            raise Invalid("usage", str(error)) from None
        if isinstance(error, MissingVerb):
            console.say(*help.page(called, current).split("\n"))
        else:
            console.say(*help.after_error(called, current, str(error)))
        return Invalid.exit_code

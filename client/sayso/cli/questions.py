"""Questions and notices: the agent's `question` and `notify`, and the approver's `answer`."""

import sys
from collections.abc import Callable

from sayso.cli import options
from sayso.cli.console import Console
from sayso.cli.parsing import UsageError, argument, command, flag, option
from sayso.cli.waiting import cancelled_on_interrupt, wait_for
from sayso.client import Asked, Client
from sayso.outcome import answer_of, why_not
from sayso.project import project_here


def text_or_stdin(given: str) -> str:
    if given != "-":
        return given
    return sys.stdin.buffer.read().decode("utf-8-sig", "replace").rstrip("\r\n")


text_argument = argument("text", type=text_or_stdin)


@command(
    text_argument,
    option("--choice", "choices", multiple=True, metavar="TEXT", help="Offer this as a button."),
    flag("--multiple", help="Let the person pick several choices."),
    options.ttl_option,
    options.no_wait_option,
)
def question(
    console: Console,
    text: str,
    choices: tuple[str, ...],
    multiple: bool,
    ttl_seconds: int | None,
    no_wait: bool,
) -> None:
    """Ask a person a question, wait, and print the answer. With TEXT as -, read stdin.

    The person can write an answer that is none of the choices. An answer approves nothing.
    """
    client = console.connect("agent")

    def ask() -> Asked:
        return client.question(
            text, choices, multiple=multiple, ttl_seconds=ttl_seconds, project=project_here()
        )

    _create(console, client, ask, wait=not no_wait)


@command(text_argument, flag("--reply", help="Wait for a reply, and print it."), options.ttl_option)
def notify(console: Console, text: str, reply: bool, ttl_seconds: int | None) -> None:
    """Tell a person that you are done, or stuck. With TEXT as -, read stdin."""
    client = console.connect("agent")

    def tell() -> Asked:
        return client.notify(text, reply=reply, ttl_seconds=ttl_seconds, project=project_here())

    _create(console, client, tell, wait=reply)


def _create(console: Console, client: Client, create: Callable[[], Asked], *, wait: bool) -> None:
    with cancelled_on_interrupt(console, client, create) as request:
        if wait:
            request = wait_for(console, client, request)
            console.verbatim(request, answer_of(request)["text"])
        elif request["status"] in ("pending", "posted"):
            console.result(request, request["id"])
        else:
            raise why_not(request)


@command(
    options.request_id,
    argument("text", type=text_or_stdin, required=False),
    option(
        "--choice",
        "chosen",
        type=options.number(1),
        multiple=True,
        metavar="NUMBER",
        help="Pick this choice.",
    ),
)
def answer(console: Console, request_id: str, text: str | None, chosen: tuple[int, ...]) -> None:
    """Answer an agent's question, or reply to its notice. The first answer stands."""
    if text is None and not chosen:
        raise UsageError("Give the answer as TEXT, or a choice's number with --choice.")
    request = console.connect("approver").answer(request_id, text or "", chosen)
    console.result(request, f"{request['id']} is answered.")

"""The approver's verbs: approve, deny and lift. None of them ever uses the agent's key."""

from itertools import islice
from typing import Any

import click

from sayso.cli import options
from sayso.cli.console import Console
from sayso.cli.reading import card_lines
from sayso.client import Client
from sayso.errors import Json, Refused, Undecided

LARGEST_BATCH = 100

note_option = click.option("--note", metavar="TEXT", help="Passed on to the agent.")


@click.command()
@click.argument("request_id", metavar="[ID]", type=options.uuid, required=False)
@note_option
@click.option("--digest", metavar="DIGEST", help="Approve only if this is the request's digest.")
@options.params_option("Approve these params instead, if the ask is editable.")
@click.option(
    "--grant",
    "grant_seconds",
    type=options.duration,
    metavar="TIME",
    help="Also let this agent repeat exactly this, unasked, for up to 1d.",
)
@options.common
def approve(console: Console, request_id: str | None, digest: str | None, **answer: Any) -> None:
    """Print a request's card and say yes to exactly that.

    With no ID, go through the pending cards and ask which one to approve.
    """
    client = console.connect("approver")
    if request_id is None:
        shown = _choose(console, client)
    else:
        shown = client.get(request_id, card=True)
        console.say(*card_lines(shown))
    digest = shown["digest"] if digest is None else digest
    request = client.decide(shown["id"], "approve", digest=digest, **answer)
    if request["status"] == "pending":
        line = f"Recorded: {len(request['approvals'])} of {request['quorum']} approvals so far."
    else:
        line = f"{request['id']} is {request['status']}."
    console.result(request, line)


def _choose(console: Console, client: Client) -> Json:
    # Even a lone request needs a yes: an agent may have swapped it since the approver last looked.
    request = None
    for request in client.pending():
        if console.confirm(f"Approve {request['id']}?", *card_lines(request)):
            return request
    if request is None:
        raise Undecided("nothing_pending", "Nothing is pending.")
    raise Undecided("not_confirmed", "Nothing was approved. Answer y, or run: sayso approve ID")


@click.command()
@options.request_id
@note_option
@options.common
def deny(console: Console, request_id: str, note: str | None) -> None:
    """Say no. The same ask is then refused for a while."""
    request = console.connect("approver").decide(request_id, "deny", note=note)
    console.result(request, f"{request['id']} is {request['status']}.")


@click.command()
@click.argument("verdict", type=click.Choice(["approve", "deny"]))
@click.option("--agent", metavar="NAME", help="Only this agent's requests.")
@note_option
@options.common
def batch(console: Console, verdict: str, agent: str | None, note: str | None) -> None:
    """Print the pending cards and, on a y, answer exactly those."""
    client = console.connect("approver")
    theirs = (each for each in client.pending() if agent in (None, each["requester"]))
    shown = list(islice(theirs, LARGEST_BATCH))
    if not shown:
        raise Undecided("nothing_pending", "Nothing is pending.")
    cards = [line for request in shown for line in (*card_lines(request), "")]
    if not console.confirm(f"{verdict.title()} these {len(shown)}?", *cards):
        raise Undecided("not_confirmed", "Nothing was decided.")
    answer = client.decide_all(shown, verdict, note=note)
    lines = [f"{item['id']}  {item['status'] or item['detail']}" for item in answer["items"]]
    if any(item["code"] for item in answer["items"]):
        console.say(*lines)
        raise Refused("partly_refused", "Some of these did not count.", answer)
    console.result(answer, *lines)


@click.command()
@options.request_id
@options.common
def lift(console: Console, request_id: str) -> None:
    """Lift a denial's wall, so the agent may ask again."""
    console.result(console.connect("approver").lift(request_id), "Lifted. The agent may ask again.")


@click.command()
@options.request_id
@options.common
def resend(console: Console, request_id: str) -> None:
    """Send again what ended with an unknown outcome. Check first that it did not arrive."""
    console.result(console.connect("approver").resend(request_id), "It is queued again.")

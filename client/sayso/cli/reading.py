"""Verbs that only look: pending, show and whoami."""

import click

from sayso.cli import options
from sayso.cli.console import Console, clock, local_time
from sayso.errors import Json


def card_lines(request: Json) -> list[str]:
    lines = str(request["card"]["text"]).rstrip("\n").split("\n")
    if lines[-1].startswith("Expires at "):  # the gate does not know this terminal's zone
        lines[-1] = f"Expires at {local_time(request['expires_at'])}."
    return lines


def approve_line(request: Json) -> str:
    return f"sayso approve {request['id']} --digest {request['digest']} --risk {request['risk']}"


@click.command()
@options.common
def pending(console: Console) -> None:
    """List the requests that wait for an answer."""
    client = console.connect("either")
    items = list(client.pending())
    lines = [
        f"{item['id']}  {clock(client.seconds_left(item))} left  {item['card']['headline']}"
        for item in items
    ]
    console.result({"items": items}, *lines)
    if not items:
        console.say("Nothing is pending.")


@click.command()
@options.request_id
@options.common
def show(console: Console, request_id: str) -> None:
    """Print a request's whole card, and the command that approves exactly that."""
    request = console.connect("either").get(request_id, card=True)
    lines = card_lines(request)
    if request["status"] == "pending":
        lines.append(f"To approve exactly this: {approve_line(request)}")
        lines += [
            f"To take its offer too, add: --offer {offer['id']}"
            for offer in request.get("offers", ())
        ]
    console.result(request, *lines)


@click.command()
@options.common
def whoami(console: Console) -> None:
    """Say whose key this is and what it may do."""
    me = console.connect("either").whoami()
    held = [f"{each['name']} ({each['enforcement']})" for each in me["capabilities"]]
    console.result(
        me,
        f"{me['name']} ({me['kind']})",
        f"roles: {', '.join(me['roles']) or 'none'}",
        f"capabilities: {', '.join(held) or 'none'}",
    )
    if me.get("trial"):
        console.say(
            "This gate is a trial: an agent with a shell as its OS user can reach its files. "
            "Run it as a service user or on another machine."
        )

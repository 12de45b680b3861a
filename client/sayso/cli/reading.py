"""Verbs that only look: pending, show and whoami."""

from sayso.cli import options
from sayso.cli.console import Console, clock, local_time
from sayso.cli.parsing import command
from sayso.errors import Json
from sayso.outcome import is_approval


def card_lines(request: Json) -> list[str]:
    lines = str(request["card"]["text"]).rstrip("\n").split("\n")
    if lines[-1].startswith("Expires at "):  # the gate does not know this terminal's zone
        lines[-1] = f"Expires at {local_time(request['expires_at'])}."
    return lines


def approve_line(request: Json) -> str:
    return f"sayso approve {request['id']} --digest {request['digest']} --risk {request['risk']}"


@command()
def pending(console: Console) -> None:
    """List the requests that wait for a decision. Questions are listed on stderr."""
    client = console.connect("either")

    def line(item: Json) -> str:
        return f"{item['id']}  {clock(client.seconds_left(item))} left  {item['card']['headline']}"

    waiting = list(client.requests(status="pending", kind="all"))
    items = list(filter(is_approval, waiting))
    console.result({"items": items}, *map(line, items))
    # Scripts approve what stdout lists.
    if others := [line(item) for item in waiting if not is_approval(item)]:
        console.say("Waiting for `sayso answer ID TEXT`:", *others)
    if not waiting:
        console.say("Nothing is pending.")


@command(options.request_id)
def show(console: Console, request_id: str) -> None:
    """Print a request's whole card, and the command that approves exactly that."""
    request = console.connect("either").get(request_id, card=True)
    lines = card_lines(request)
    if request["status"] == "pending" and not is_approval(request):
        lines.append(f"To answer: sayso answer {request['id']} TEXT")
    elif request["status"] == "pending":
        lines.append(f"To approve exactly this: {approve_line(request)}")
        lines += [
            f"To take its offer too, add: --offer {offer['id']}"
            for offer in request.get("offers", ())
        ]
    console.result(request, *lines)


@command()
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

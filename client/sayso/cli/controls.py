"""The approver's verbs for what outlasts a request: grants, walls, budgets and freezes."""

from sayso.cli import options
from sayso.cli.console import Console, local_time
from sayso.cli.parsing import argument, command, option
from sayso.errors import Json

agent_argument = argument("agent", required=False)


def _print_in_force(console: Console, page: Json) -> None:
    lines = []
    for state, items in (("", page["items"]), ("Paused. ", page.get("paused", []))):
        for item in items:
            what = f"{item['requester']}: {item['summary']}"
            until = f"{item['session']} ends" if item.get("session") else local_time(item["until"])
            lines.append(f"{item['id']}  until {until}  {what}")
            if "reach" in item:
                lines.append(f"    {state}{item['reach']}")
            if item.get("uses") is not None:
                last = f", last at {local_time(item['last_used_at'])}" if item["uses"] else ""
                lines.append(f"    Uses: {item['uses']:,}{last}")
    console.result(page, *lines)
    if not page["items"]:
        console.say("None stands.")


@command(option("--revoke", type=options.uuid, metavar="ID", help="End this one first."))
def grants(console: Console, revoke: str | None) -> None:
    """List the standing grants."""
    client = console.connect("approver" if revoke else "either")
    _print_in_force(console, client.revoke(revoke) if revoke else client.grants())


@command()
def walls(console: Console) -> None:
    """List the walls that stand."""
    _print_in_force(console, console.connect("either").walls())


@command()
def budgets(console: Console) -> None:
    """Show what is left of each budget."""
    page = console.connect("either").budgets()
    lines = [f"{b['agent']}  {b['rule']}  {b['covers']}: {b['text']}" for b in page["items"]]
    console.result(page, *lines)
    if not lines:
        console.say("No budget applies.")


@command(agent_argument)
def freeze(console: Console, agent: str | None) -> None:
    """Stop one agent, or all: deny what is pending or new, and void what is unspent."""
    _print_frozen(console, console.connect("approver").freeze(agent))


@command(agent_argument)
def thaw(console: Console, agent: str | None) -> None:
    """End the freeze on one agent, or every freeze. Needs cap-admin."""
    _print_frozen(console, console.connect("approver").thaw(agent))


def _print_frozen(console: Console, answer: Json) -> None:
    names = ", ".join(answer["frozen"]).replace("*", "every agent")
    console.result(answer, f"Frozen: {names}." if names else "Nothing is frozen.")

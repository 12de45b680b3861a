"""Verbs for what people write to agents: messages and triage."""

from sayso.cli import options
from sayso.cli.console import Console
from sayso.cli.parsing import UsageError, command, option
from sayso.errors import Json


def _lines(items: list[Json]) -> list[str]:
    lines = []
    for item in items:
        released = f", released by {item['released_by']}" if item["released_by"] else ""
        lines.append(
            f"{item['id']}  untrusted text from {item['sender']} ({item['trust']}{released}) "
            f"to {item['agent']!r}"
        )
        # Behind a gutter, so that no line of it can pose as the head of another message.
        lines += [f"| {line}" for line in item["text"].split("\n")]
    return lines


@command(option("--cursor", metavar="CURSOR", help="Only what has arrived since this was printed."))
def messages(console: Console, cursor: str | None) -> None:
    """Print what people have written to this agent."""
    page = console.connect("agent").messages(cursor)
    console.result(page, *_lines(page["items"]))
    console.say(f"For later messages: sayso messages --cursor {page['next']}")


@command(
    option("--release", type=options.uuid, metavar="ID", help="Pass it on to its agent."),
    option("--discard", type=options.uuid, metavar="ID", help="Delete it."),
)
def triage(console: Console, release: str | None, discard: str | None) -> None:
    """List strangers' messages, or release or discard one."""
    if release and discard:
        raise UsageError("give either --release or --discard.")
    client = console.connect("approver")
    if release:
        console.result(client.release(release), "Released.")
    elif discard:
        console.result(client.discard(discard), "Discarded.")
    else:
        page = client.triage()
        console.result(page, *_lines(page["items"]))
        if not page["items"]:
            console.say("Nothing waits in triage.")

"""`sayso history`: what was asked, and what came of it."""

from datetime import UTC, datetime, timedelta

import click

from sayso.cli import options
from sayso.cli.console import Console
from sayso.errors import Json

STATUSES = ("pending", "approved", "denied", "expired", "cancelled", "answered", "posted")
KINDS = ("all", "approval", "question", "notice")
LATEST = 50


def moment(text: str) -> str:
    """A time ago, or a date and time, which is local unless it has an offset."""
    try:
        if text[-1:] in ("s", "m", "h", "d"):
            return (datetime.now(UTC) - timedelta(seconds=options.duration(text))).isoformat()
        return datetime.fromisoformat(text).astimezone(UTC).isoformat()
    except (ValueError, OverflowError, click.BadParameter):
        raise click.BadParameter(
            "give a time ago, such as 12h or 7d, or a date, such as 2027-01-31 or 2027-01-31T22:00."
        ) from None


@click.command()
@click.argument("words", nargs=-1)
@click.option("--agent", metavar="NAME", help="Only what this agent asked.")
@click.option("--session", metavar="ID", help="Only what was asked in this session.")
@click.option("--kind", type=click.Choice(KINDS), default="all", help="Only this kind of request.")
@click.option("--status", type=click.Choice(STATUSES), help="Only what stands so.")
@click.option("--since", type=moment, metavar="TIME", help="From 12h ago, or from 2027-01-31.")
@click.option("--until", type=moment, metavar="TIME", help="Only what was asked before then.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="COUNT",
    help=f"At most this many. Without --since or --session, {LATEST} by default.",
)
@options.common
def history(
    console: Console, words: tuple[str, ...], limit: int | None, **filters: str | None
) -> None:
    """List requests, newest first. With WORDS, only those whose card shows them all."""
    if not (limit or filters["since"] or filters["session"]):
        limit = LATEST
    found = console.connect("either").requests(q=" ".join(words) or None, **filters)
    items: list[Json] = []
    is_cut = False
    for item in found:
        if is_cut := len(items) == limit:
            break
        items.append(item)
    console.result({"items": items, "more": is_cut}, *map(_line, items))
    if is_cut:
        console.say(f"These are the latest {limit}. For older ones, give --since or --limit.")
    elif not items:
        console.say("Nothing was found.")


def _line(request: Json) -> str:
    asked = datetime.fromisoformat(request["created_at"]).astimezone()
    label, headline = request["card"]["status_label"], request["card"]["headline"]
    return f"{asked:%Y-%m-%d %H:%M:%S %Z}  {request['id']}  {label:<9}  {headline}"

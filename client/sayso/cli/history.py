"""`sayso history`: what was asked, and what came of it."""

from datetime import UTC, datetime, timedelta

from sayso.cli import options
from sayso.cli.console import Console, local_time
from sayso.cli.parsing import UsageError, argument, command, option
from sayso.errors import Json

STATUSES = ("pending", "approved", "denied", "expired", "cancelled", "answered", "posted")
KINDS = ("all", "approval", "question", "notice")
LATEST = 50


def moment(text: str) -> str:
    """A time ago, or a date and time, which is local unless it has an offset."""
    try:
        if text[-1:].lower() in ("s", "m", "h", "d"):
            return (datetime.now(UTC) - timedelta(seconds=options.duration(text))).isoformat()
        return datetime.fromisoformat(text).astimezone(UTC).isoformat()
    except (ValueError, OverflowError, UsageError):
        raise UsageError(
            "give a time ago, such as 12h or 7d, or a date, such as 2027-01-31 or 2027-01-31T22:00."
        ) from None


@command(
    argument("words", multiple=True, required=False),
    option("--agent", metavar="NAME", help="Only what this agent asked."),
    option("--session", metavar="ID", help="Only what was asked in this session."),
    option("--kind", choices=KINDS, default="all", help="Only this kind of request."),
    option("--status", choices=STATUSES, help="Only what stands so."),
    option("--since", type=moment, metavar="TIME", help="From 12h ago, or from 2027-01-31."),
    option("--until", type=moment, metavar="TIME", help="Only what was asked before then."),
    option(
        "--limit",
        type=options.number(1),
        metavar="COUNT",
        help=f"At most this many. Without --since or --session, {LATEST} by default.",
    ),
)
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
    label, headline = request["card"]["status_label"], request["card"]["headline"]
    return f"{local_time(request['created_at'])}  {request['id']}  {label:<9}  {headline}"

"""`/sayso history`: the latest outcomes, or a search."""

from datetime import UTC, datetime, tzinfo

from pydantic import TypeAdapter

from sayso_adapters.discord import layout
from sayso_adapters.discord.interaction import Option
from sayso_adapters.discord.wire.rest import Json
from sayso_config.values import Duration
from sayso_gate.errors import Refusal
from sayso_gate.history import LONGEST_SEARCH, Filter
from sayso_gate.records import Status
from sayso_gate.view import View

OPTIONS: dict[str, Json] = {
    "words": {"description": "Words on the card", "max_length": LONGEST_SEARCH},
    "agent": {"description": "Only what this agent asked"},
    "session": {"description": "Only what was asked in this session"},
    "status": {
        "description": "Only requests with this status",
        "choices": [{"name": status.value, "value": status.value} for status in Status],
    },
    "since": {"description": "From a time ago or a date: 12h, 7d, 2027-01-31"},
    "until": {"description": "Up to a time ago or a date"},
}


async def search(view: View, options: list[Option], zone: tzinfo | None) -> Json | str:
    given, now = {option.name: option.value.strip() for option in options}, view.gate.store.now()
    wanted = Filter(
        next((status for status in Status if status == given.get("status")), None),
        given.get("agent"),
        session=given.get("session"),
        since=_moment(given.get("since"), now, zone or UTC),
        until=_moment(given.get("until"), now, zone or UTC),
        asked_person=not given,
        ended=not given,
        text=given.get("words", ""),
    )
    requests, older = await view.page(wanted, layout.MOST_LISTED)
    title = "Found" if given else "Latest outcomes"
    if not requests:
        return f"{title}: nothing" + (" yet. Try again in a moment." if older else ".")
    if given and older:
        title += " (for older ones, give `until`)"
    return layout.listing(title, [view.short_card(request) for request in requests])


def _moment(text: str | None, now: datetime, zone: tzinfo) -> datetime | None:
    if not text:
        return None
    try:
        if text[-1].lower() in "smhd":
            return now - TypeAdapter(Duration).validate_python(text)
        moment = datetime.fromisoformat(text)
    except ValueError:
        fix = "Give a time ago, such as 12h or 7d, or a date, such as 2027-01-31 22:00."
        raise Refusal("invalid", fix) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)

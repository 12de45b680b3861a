"""The History page: what has ended, and a search of it."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from aiohttp import web

from sayso_bot.web.inbox.call import PageCall
from sayso_bot.web.inbox.chart import chart
from sayso_gate.errors import Refusal
from sayso_gate.history import LONGEST_SEARCH, Filter
from sayso_gate.principal import Kind
from sayso_gate.records import Status

PAGE = 50
ZONE_COOKIE = "sayso_zone"  # the page's script sets it
OUTCOMES = [status for status in Status if status is not Status.PENDING]

_FIELDS = ("q", "agent", "session", "status", "from", "to", "all")


async def history(call: PageCall) -> web.Response:
    form = {name: call.query[name].strip() for name in _FIELDS if call.query.get(name)}
    zone, view = _zone(call), call.view
    requests, older = await view.page(_filter(form, zone), PAGE, call.cursor)
    principals = call.service.gate.rules.principals
    agents = {name for name, each in principals.items() if each.kind is not Kind.HUMAN}
    return call.page(
        "history",
        cards=[view.short_card(request) for request in requests],
        form=form,
        agents=sorted(agents | {form.get("agent", "")} - {""}),
        outcomes=OUTCOMES,
        longest_search=LONGEST_SEARCH,
        zone=zone,
        older=older and urlencode(form | {"before": older}),
        with_allowed=urlencode(form | {"all": "on"}),
        chart=chart(await view.endings(), call.service.store.now(), zone),
        is_narrowed=bool(form.keys() - {"all"} or call.cursor),
    )


def _filter(form: dict[str, str], zone: tzinfo) -> Filter:
    text, status = form.get("q", ""), form.get("status")
    if len(text) > LONGEST_SEARCH:
        raise Refusal("invalid", f"A search can have up to {LONGEST_SEARCH} characters.")
    if status and status not in OUTCOMES:
        raise Refusal("invalid", f"The outcome must be one of: {', '.join(OUTCOMES)}.")
    return Filter(
        Status(status) if status else None,
        form.get("agent"),
        session=form.get("session"),
        since=_start_of(form.get("from"), zone),
        until=_start_of(form.get("to"), zone, days_later=1),
        ended=not status,
        hide_allowed="all" not in form,
        text=text,
    )


def _start_of(day: str | None, zone: tzinfo, days_later: int = 0) -> datetime | None:
    if not day:
        return None
    try:
        return datetime.combine(date.fromisoformat(day) + timedelta(days_later), time(), zone)
    except (ValueError, OverflowError):
        raise Refusal("invalid", "Write a date as 2027-01-31.") from None


def _zone(call: PageCall) -> tzinfo:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(call.http.cookies[ZONE_COOKIE])
    person = call.service.config.principals.get(call.person.name)
    return (person and person.timezone) or UTC

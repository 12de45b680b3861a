"""The figures behind the history page's chart."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from statistics import median

from sayso_gate.history import MOST_ENDINGS, Ending
from sayso_gate.records import Status

DAYS = 14
STACKED = (Status.APPROVED, Status.DENIED, Status.EXPIRED)

# Where a scale may end. Each has a round half.
_COUNTS = [step * 10**power for power in range(5) for step in (2, 4, 6, 10)]
_WAITS = [
    *(timedelta(seconds=seconds) for seconds in (2, 4, 10, 20, 40, 80)),
    *(timedelta(minutes=minutes) for minutes in (4, 10, 20, 40, 80)),
    *(timedelta(hours=hours) for hours in (4, 8, 16, 24)),
    *(timedelta(days=2**power) for power in range(2, 13)),
]


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    counts: dict[Status, int]
    wait: timedelta  # the median, of those that were answered


@dataclass(frozen=True, slots=True)
class Chart:
    days: list[Day]
    whole: Day
    top_count: int
    top_wait: timedelta
    cut_at: int | None  # the number of requests that it is made from, if these days had more


def chart(endings: Sequence[Ending], now: datetime, zone: tzinfo) -> Chart | None:
    today = now.astimezone(zone).date()
    dates = [today - timedelta(days=back) for back in reversed(range(DAYS))]
    by_date = defaultdict(list)
    for ending in endings:
        by_date[ending.at.astimezone(zone).date()].append(ending)
    days = [_day(each, by_date[each]) for each in dates]
    if not (most := max(sum(day.counts.values()) for day in days)):
        return None
    shown, longest = [e for each in dates for e in by_date[each]], max(day.wait for day in days)
    return Chart(
        days,
        _day(dates[0], shown),
        top_count=next(top for top in _COUNTS if top >= most),
        top_wait=next((top for top in _WAITS if top >= longest), longest),
        cut_at=MOST_ENDINGS if len(shown) == MOST_ENDINGS else None,
    )


def _day(day: date, endings: Sequence[Ending]) -> Day:
    counts = Counter(each.status for each in endings)
    waits = [each.waited for each in endings if each.status in (Status.APPROVED, Status.DENIED)]
    wait = timedelta(seconds=median(waits or [0]))
    return Day(day, {status: counts[status] for status in STACKED}, wait)

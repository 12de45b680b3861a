"""The figures behind the history page's chart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from statistics import median

from sayso_gate.history import Ending
from sayso_gate.records import Status

DAYS = 14
STACKED = (Status.APPROVED, Status.DENIED, Status.EXPIRED)


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    counts: dict[Status, int]
    wait: timedelta  # the median, of those that were answered


@dataclass(frozen=True, slots=True)
class Chart:
    days: list[Day]
    whole: Day
    most: int
    longest: timedelta


def chart(endings: Sequence[Ending], now: datetime) -> Chart:
    dates = [now.date() - timedelta(days=back) for back in reversed(range(DAYS))]
    days = [_day(day, [each for each in endings if each.at.date() == day]) for day in dates]
    return Chart(
        days,
        _day(dates[0], [each for each in endings if each.at.date() >= dates[0]]),
        max(sum(day.counts.values()) for day in days),
        max(day.wait for day in days),
    )


def _day(day: date, endings: Sequence[Ending]) -> Day:
    counts = Counter(each.status for each in endings)
    waits = [each.waited for each in endings if each.status in (Status.APPROVED, Status.DENIED)]
    wait = timedelta(seconds=median(waits or [0]))
    return Day(day, {status: counts[status] for status in STACKED}, wait)

"""When each person's next report is due. It is stored, so restarts and replicas send just one."""

from datetime import datetime, timedelta

from msgspec import Struct, json
from msgspec.structs import replace

from sayso_gate.principal import GATE
from sayso_gate.records import StoredValue
from sayso_gate.state import State
from sayso_gate.transaction import Transaction

ATTEMPT = timedelta(minutes=2)  # after which a report that was not sent is tried again
_LONGEST_DAY = timedelta(hours=26)


class Schedule(Struct, frozen=True):
    setting: str  # the time and the zone that it was planned by
    due_at: datetime
    since: datetime  # the report covers what was asked from then on
    left_open: tuple[str, ...] = ()  # and these requests, whose end the last one could not tell
    tried_at: datetime | None = None
    until: datetime | None = None  # fixed by the first attempt, which may have arrived unheard

    def is_outdated(self, setting: str, now: datetime) -> bool:
        """Whether the person's time has changed, or the clock was set back. What is due stays."""
        return now < self.due_at and (setting != self.setting or self.due_at - now > _LONGEST_DAY)

    def is_ready(self, now: datetime) -> bool:
        is_being_sent = self.tried_at and self.tried_at <= now < self.tried_at + ATTEMPT
        return self.due_at <= now and not is_being_sent


async def of(state: State, name: str) -> Schedule | None:
    stored = await state.get(StoredValue, f"report {name}")
    return json.decode(stored.value, type=Schedule) if stored else None


async def plan(tx: Transaction, name: str, setting: str, due_at: datetime) -> None:
    schedule = await of(tx.state, name)
    if schedule is None:
        _save(tx, name, Schedule(setting, due_at, due_at - timedelta(days=1)))
    elif schedule.is_outdated(setting, tx.now):
        since = min(schedule.since, tx.now)
        _save(tx, name, Schedule(setting, due_at, since, schedule.left_open))


async def begin(tx: Transaction, name: str) -> tuple[Schedule, datetime] | None:
    """The schedule as it was, and the report's end. Of several replicas, one gets them."""
    schedule = await of(tx.state, name)
    if schedule is None or not schedule.is_ready(tx.now):
        return None
    until = min(schedule.until or tx.now, tx.now)
    _save(tx, name, replace(schedule, tried_at=tx.now, until=until))
    return schedule, until


async def finish(tx: Transaction, name: str, following: Schedule, sent_to: str | None) -> None:
    _save(tx, name, following)
    if sent_to:
        tx.log("report.sent", GATE, principal=name, place=sent_to)


def _save(tx: Transaction, name: str, schedule: Schedule) -> None:
    tx.save(StoredValue(f"report {name}", json.encode(schedule).decode()))

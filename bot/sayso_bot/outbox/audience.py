"""Who a card is for, and whether they want to hear it now."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sayso_config.destinations import people_at
from sayso_config.schema import Config, PrincipalConfig
from sayso_gate.approval.guards import may_decide
from sayso_gate.auth import ANY_APPROVER, by_name
from sayso_gate.outbox.destinations import owner_of
from sayso_gate.principal import Principal
from sayso_gate.records import Request, Status
from sayso_gate.risk import Risk
from sayso_gate.rulebook import Rulebook


class Audience(NamedTuple):
    awake: tuple[Principal, ...]
    quiet_until: datetime | None  # when the first of them wakes, if all are in quiet hours
    has_voted: bool  # somebody there has approved it, and so is not counted above

    @property
    def wants_silence(self) -> bool:
        return not self.awake and (self.quiet_until is not None or self.has_voted)

    @property
    def is_empty(self) -> bool:
        return not self.awake and not self.quiet_until


def reader_at(rules: Rulebook, destination: str) -> Principal:
    owner = owner_of(destination)
    return by_name(rules, owner) if owner else ANY_APPROVER


def audience(
    config: Config, rules: Rulebook, destination: str, request: Request, now: datetime
) -> Audience:
    voters = request.approvals if request.status is Status.PENDING else ()
    names = people_at(config, destination)
    people = [rules.principals[name] for name in names if name not in voters]
    waking = {
        person: None
        if request.risk is Risk.CRITICAL
        else _waking(config.principals[person.name], now)
        for person in people
        if may_decide(rules, person, request)
    }
    awake = tuple(person for person, until in waking.items() if until is None)
    quiet_until = None if awake else min(filter(None, waking.values()), default=None)
    return Audience(awake, quiet_until, has_voted=any(name in voters for name in names))


def _waking(person: PrincipalConfig, now: datetime) -> datetime | None:
    """When this person's quiet hours end, if they are in them."""
    if person.quiet_hours is None:
        return None
    start, end = person.quiet_hours
    local = now.astimezone(person.timezone)
    clock = local.time()
    if not (start <= clock < end if start < end else not end <= clock < start):
        return None
    day = local.date() + timedelta(days=clock >= end)
    return datetime.combine(day, end, person.timezone).astimezone(UTC)

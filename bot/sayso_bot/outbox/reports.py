"""Sends each person's morning report when it is due."""

import asyncio
import logging
from collections.abc import Mapping
from datetime import UTC, datetime, time, timedelta, tzinfo

from sayso_adapters.channels.base import Channel, Undelivered
from sayso_bot.outbox.recording import retry_until_stored
from sayso_config.destinations import report_destination
from sayso_config.links import inbox_link
from sayso_config.schema import Config
from sayso_gate.auth import ANY_APPROVER, by_name
from sayso_gate.core import Gate
from sayso_gate.morning import schedule
from sayso_gate.morning.activity import Activity
from sayso_gate.morning.report import MorningReport
from sayso_gate.morning.schedule import Schedule
from sayso_gate.outbox.destinations import channel_of, owner_of
from sayso_gate.view import View

log = logging.getLogger(__name__)


def next_time(at: time, zone: tzinfo | None, after: datetime) -> datetime:
    from apscheduler.triggers.cron import CronTrigger  # slow to import, and only this needs it

    trigger = CronTrigger(hour=at.hour, minute=at.minute, timezone=zone)
    found: datetime = trigger.get_next_fire_time(None, after + timedelta(microseconds=1))
    # When summer time ends, one hour comes twice, and the trigger fires in both.
    return next_time(at, zone, found.astimezone(UTC)) if found.fold else found.astimezone(UTC)


class Reports:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._sending = asyncio.Lock()

    async def send_due(self, config: Config, channels: Mapping[str, Channel]) -> None:
        """`channels` are those that this replica holds."""
        async with self._sending:
            for name, person in config.principals.items():
                destination = person.report_time and report_destination(config, name)
                channel = channels.get(channel_of(destination or ""))
                if person.report_time and destination and channel:
                    await self._plan_or_send(channel, destination, name, person.report_time)

    async def _plan_or_send(self, channel: Channel, destination: str, name: str, at: time) -> None:
        gate, (now, zone) = self._gate, channel.context.clock(name)
        stored, setting = await schedule.of(gate.store.state, name), f"{at} {zone}"
        if stored is None or stored.is_outdated(setting, now):
            await gate.run(schedule.plan, name, setting, next_time(at, zone, now))
        elif stored.is_ready(now) and (begun := await gate.run(schedule.begin, name)):
            due, until = begun
            try:
                sent_to, left_open = await self._send(channel, destination, name, due, until)
            except Undelivered as failure:
                log.warning("the morning report for %s will be tried again: %s", name, failure)
                return
            due_at = next_time(at, zone, max(now, until))
            following = Schedule(setting, due_at, until, tuple(left_open))
            await retry_until_stored(lambda: gate.run(schedule.finish, name, following, sent_to))

    async def _send(
        self, channel: Channel, destination: str, name: str, due: Schedule, until: datetime
    ) -> tuple[str | None, list[str]]:
        """Returns where it went, if anywhere, and the requests whose end it could not tell."""
        reader = by_name(self._gate.rules, name) if owner_of(destination) else ANY_APPROVER
        activity = Activity(View(self._gate, reader))
        await activity.read(due, until)
        if not (sections := activity.sections):
            return None, activity.left_open
        since = due.since.astimezone(channel.context.clock(name).zone)
        title = f"Morning report for {name}, since {since:%a} {since.day} {since:%b %H:%M}"
        link = inbox_link(channel.context.config.server)
        try:
            report = MorningReport(title, due.due_at, sections)
            await channel.report(destination, report, link, is_retry=due.tried_at is not None)
        except Undelivered as failure:
            if failure.fallback in (None, destination):
                raise
            return await self._send(channel, str(failure.fallback), name, due, until)
        return destination, activity.left_open

"""Runs one task for each destination with work due, so a slow provider delays only itself."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress

from sayso_adapters.channels.base import Channel
from sayso_adapters.store.engine import DamagedRow, StoreError
from sayso_adapters.store.store import SqlStore
from sayso_bot.outbox.destination import DestinationWorker
from sayso_bot.outbox.sends import Sends
from sayso_bot.outbox.statuses import Statuses
from sayso_bot.outbox.webhooks import AT_ONCE, Webhooks
from sayso_gate.core import Gate
from sayso_gate.outbox import progress
from sayso_gate.outbox.destinations import channel_of
from sayso_gate.records import SEND_DESTINATION, WEBHOOK_DESTINATION, OutboxRow, is_for_cards
from sayso_gate.sessions.records import StatusRow
from sayso_gate.state import Change

MOST_AT_ONCE = 500

log = logging.getLogger(__name__)


class OutboxWorker:
    def __init__(self, gate: Gate, store: SqlStore, sends: Sends, webhooks: Webhooks) -> None:
        self._sends = sends
        self.webhooks = webhooks
        self._gate = gate
        self._store = store
        self.channels: Mapping[str, Channel] = {}
        self.destinations: dict[str, DestinationWorker] = {}
        self._statuses: dict[str, Statuses] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._elsewhere: set[str] = set()
        self._woken: set[str] = set()
        self._stalled: set[str] = set()  # on the store, which is logged once
        self._posting = self._sending = False

    def start(self, *, elsewhere: set[str]) -> None:
        """`elsewhere` are the kinds of channel that another replica holds."""
        self.destinations, self._statuses, self._elsewhere = {}, {}, elsewhere
        self._posting = self._sending = True

    async def stop(self, patience: float, *, sends_too: bool) -> None:
        """Lets messages in flight finish. A reload spares sends: one that is cut ends unknown."""
        self._posting, self._sending = False, self._sending and not sends_too
        if tasks := [
            task for destination, task in self._tasks.items() if not self._serves(destination)
        ]:
            _, unfinished = await asyncio.wait(tasks, timeout=patience)
            for task in unfinished:
                task.cancel()
            await asyncio.wait(tasks)

    async def idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks.values())

    def on_commit(self, change: Change) -> None:
        for record in change.writes:
            if (
                isinstance(record, OutboxRow)
                and record.due_at
                and record.due_at <= self._store.now()
            ):
                self._wake(record.destination)

    async def sweep(self) -> None:
        for destination in await self._store.history.due_destinations(self._store.now()):
            self._wake(destination)

    async def sweep_statuses(self) -> None:
        """They have tasks of their own, so that no card waits behind one."""
        due = await self._store.sessions.due_statuses(self._store.now())
        for destination in {row.destination for row in due}:
            name = f"{destination} statuses"
            if self._serves(name) and name not in self._tasks:
                rows = [row for row in due if row.destination == destination]
                self._tasks[name] = asyncio.create_task(self._show(name, rows))

    async def _show(self, name: str, due: list[StatusRow]) -> None:
        try:
            with suppress(StoreError):  # the sweep reports that
                await self._statuses_at(due[0].destination).show_all(due)
        finally:
            del self._tasks[name]

    def _statuses_at(self, destination: str) -> Statuses:
        if destination not in self._statuses:
            channel = self.channels.get(channel_of(destination))
            self._statuses[destination] = Statuses(self._gate, channel, destination)
        return self._statuses[destination]

    def _serves(self, destination: str) -> bool:
        if not is_for_cards(destination):
            return self._sending
        return self._posting and channel_of(destination) not in self._elsewhere

    def _wake(self, destination: str) -> None:
        self._woken.add(destination)
        if self._serves(destination) and destination not in self._tasks:
            self._tasks[destination] = asyncio.create_task(self._serve(destination))

    async def _serve(self, name: str) -> None:
        try:
            while self._serves(name) and name in self._woken:
                self._woken.discard(name)
                async with self._store.claiming(name, _at_once(name)) as due:
                    if due:
                        await self._work(name, due)
                        self._woken.add(name)
            self._stalled.discard(name)
        except StoreError as error:
            if name not in self._stalled:
                log.error("the outbox of %s must wait: %s", name, error)
            self._stalled.add(name)
        finally:
            del self._tasks[name]

    async def _work(self, name: str, due: list[OutboxRow]) -> None:
        if name.startswith(SEND_DESTINATION):
            try:
                await self._sends.attempt(due[0])
            except DamagedRow as error:
                log.error("the send of %s must wait: %s", due[0].request_id, error)
                await self._gate.run(progress.postpone_damaged, due)
            return
        if name.startswith(WEBHOOK_DESTINATION):
            await self.webhooks.attempt(name, due)
            return
        channel = self.channels.get(channel_of(name))
        if channel is None:  # it has left the config
            await self._gate.run(progress.postpone, due, None, failed=True)
            return
        if name not in self.destinations:
            self.destinations[name] = DestinationWorker(channel, name, self._statuses_at(name))
        await self.destinations[name].work(due)


def _at_once(destination: str) -> int:
    if destination.startswith(SEND_DESTINATION):
        return 1
    return AT_ONCE if destination.startswith(WEBHOOK_DESTINATION) else MOST_AT_ONCE

"""The running gate: it starts, reloads and sweeps."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import aiohttp

from sayso_adapters.channels.base import ChannelContext
from sayso_adapters.config_file import parse
from sayso_adapters.network.session import outbound_session
from sayso_adapters.store.engine import DamagedRow, StoreError
from sayso_adapters.tasks import cancel
from sayso_bot.home import replicas, served
from sayso_bot.home.erasing import ANY_SIZE, LARGE, SMALL, ErasingJob
from sayso_bot.home.opening import OpenHome, store_id
from sayso_bot.outbox.reports import Reports
from sayso_bot.outbox.sends import Sends
from sayso_bot.outbox.webhooks import Webhooks
from sayso_bot.outbox.worker import OutboxWorker
from sayso_bot.runtime.channels import ChannelRunner
from sayso_bot.runtime.clock import ClockWatcher
from sayso_bot.runtime.consumed import Consumed
from sayso_bot.runtime.keys import Keys
from sayso_bot.runtime.metrics import Metrics
from sayso_bot.runtime.waiters import Waiters
from sayso_config.editing import with_tables_of
from sayso_config.errors import ConfigError
from sayso_config.loading import read
from sayso_config.schema import Config
from sayso_gate.approval import grants
from sayso_gate.approval.ending import expire_by_id, expire_overdue
from sayso_gate.housekeeping import log_reload
from sayso_gate.outbox.queueing import queue_pending_cards
from sayso_gate.records import Request
from sayso_gate.retention import drop_ended, erase_older_than

SWEEP_SECONDS = 0.25
ERASE_SECONDS = 60
ERASE_SECRETS_SECONDS = 1
TIDY_SECONDS = 1
REPORT_SECONDS = 1
_EXPIRIES_AT_ONCE = 200
_NEED_A_RESTART = ("server", "store")

log = logging.getLogger(__name__)


class Service:
    def __init__(self, opened: OpenHome, http: aiohttp.ClientSession) -> None:
        self.home, self.config, self.secrets = opened.home, opened.config, opened.secrets
        self.store, self.gate = opened.store, opened.gate
        self._opened, self.http = opened, http
        self.waiters = Waiters()
        self.keys = Keys(self.gate, self.store)
        self.consumed = Consumed()
        self.outbox = OutboxWorker(
            self.gate,
            self.store,
            Sends(self.gate, self.secrets, lambda: self.config),
            Webhooks(self.gate, self.secrets, lambda: self.config),
        )
        self._reports = Reports(self.gate)
        self.metrics = Metrics(self.store, self.outbox)
        self.store.listeners += [
            each.on_commit for each in (self.waiters, self.outbox, self.metrics)
        ]
        self._time = ClockWatcher(self.gate, self.store)
        self._changed = asyncio.Event()
        self.store.engine.watch(self._changed.set)
        self._channels = ChannelRunner(self.store, self.outbox)
        self._reloading = asyncio.Lock()
        self._sweeping = asyncio.Lock()
        self._catching_up = asyncio.Lock()
        self._problem: str | None = None
        self._store_id: str | None = None
        self._erasing_small = ErasingJob(self.gate, self.store, SMALL)
        self._erasing_large = ErasingJob(self.gate, self.store, LARGE)

    async def sweep(self) -> None:
        """Ends what is overdue, and wakes the outbox. Deadlines hold even when this is late."""
        async with self._sweeping, self._logging_store_errors():
            await self._restart_channels_if_needed(went_back=await self._time.keep())
            await self._catch_up()
            await self._expire()
            await self.outbox.sweep_statuses()
            self._problem = None

    async def _expire(self) -> None:
        try:
            while await self.store.state.overdue(self.store.now(), 1):
                _log_expiries(*await self.gate.run(expire_overdue, _EXPIRIES_AT_ONCE))
        except DamagedRow:
            # One by one, so that it holds up no other.
            for request_id in await self.store.history.overdue_ids(self.store.now()):
                with suppress(DamagedRow):
                    _log_expiries(await self.gate.run(expire_by_id, request_id))
            raise

    async def erase_old(self) -> None:
        self.consumed.trim(self.store.now())
        age, is_more = self.config.retention.params, True
        async with self._logging_store_errors():
            while age and is_more:
                is_more = await self.gate.run(erase_older_than, age)
                self.store.engine.note_erasure()
            while await self.gate.run(drop_ended):
                pass

    async def erase_secrets(self) -> None:
        async with self._logging_store_errors():
            await self._erasing_small.take_turn()

    async def erase_secrets_of_large_requests(self) -> None:
        async with self._logging_store_errors():
            await self._erasing_large.take_turn()

    async def tidy(self) -> None:
        async with self._logging_store_errors():
            await self.store.tidy()

    async def send_reports(self) -> None:
        async with self._logging_store_errors():
            await self._reports.send_due(self.config, self.outbox.channels)

    async def save_key_uses(self) -> None:
        while await self.keys.has_unsaved_uses.wait():
            async with self._logging_store_errors():
                await self.keys.save_uses()

    async def follow_replicas(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            async with self._logging_store_errors():
                await self._catch_up()

    async def _catch_up(self) -> None:
        async with self._catching_up:
            self.waiters.recheck(await self.store.changed_elsewhere())
            await self.outbox.sweep()

    @asynccontextmanager
    async def _logging_store_errors(self) -> AsyncIterator[None]:
        try:
            yield
        except (StoreError, ConfigError) as error:
            if self._problem != str(error):
                log.error("the sweep must wait: %s", error)
            self._problem = str(error)

    async def _restart_channels_if_needed(self, *, went_back: bool) -> None:
        if self._reloading.locked() and not went_back:
            return
        async with self._reloading:
            # After a step back, their pauses are still set by the old time.
            if went_back or await self._channels.holders_changed():
                await self._channels.restart(self._context(self.config))

    async def reload(self) -> str:
        """Applies the config file. If it raises ConfigError, the last good config still runs."""
        async with self._reloading:
            text = read(self.home.config_file)
            old, new = self.config, parse(text, self.home.config_file)
            kept = {table: getattr(old, table) for table in _NEED_A_RESTART}
            waiting = [f"[{table}]" for table in kept if getattr(new, table) != kept[table]]
            destinations = self.gate.rules.default_destinations
            await self.secrets.check(new)
            await self._channels.stop()
            try:
                await self._start_with(new.model_copy(update=kept), override=True)
            except (ConfigError, StoreError, OSError) as error:
                await self._channels.restart(self._context(old))
                raise ConfigError(str(error)) from error
            if waiting:
                text = with_tables_of(self._opened.config_text, _NEED_A_RESTART, text)
            self._remember(text)
            await self.gate.run(log_reload)
            if self.gate.rules.default_destinations != destinations:
                await self.gate.run(queue_pending_cards)
        return "Reloaded." + (f" Restart to apply {' and '.join(waiting)}." if waiting else "")

    async def start(self) -> None:
        await self._time.resume()
        self._store_id = await store_id(self._opened)
        async with self._logging_store_errors():
            await self._time.keep()
            await self.store.finish_upgrade()
        async with self._reloading:
            await self._start_with(self.config, override=False)
        self._remember(self._opened.config_text)

    def _remember(self, config_text: str) -> None:
        now = served.Served(self._store_id, self._opened.store_url, config_text)
        try:
            served.remember(self.home, now)
        except OSError as error:
            if served.recall(self.home) is None:
                raise
            log.error("the config in force could not be noted for an emergency: %s", error)

    async def _start_with(self, config: Config, *, override: bool) -> None:
        await self._channels.listen(self._context(config))
        await replicas.join(self.gate, self.store, self.home, config, override=override)
        # Only now is this config sure to be kept, so only now may it decide anything.
        self.config, self.gate.rules = config, self._opened.rules_for(config)
        self._channels.post()
        async with self._logging_store_errors():
            await self.gate.run(grants.end_without_authority)

    def _context(self, config: Config) -> ChannelContext:
        return ChannelContext(self.gate, config, self.secrets, self.http)

    async def stop(self) -> None:
        async with self._sweeping:
            await self._channels.stop(for_good=True)
        async with self._logging_store_errors():
            await ErasingJob(self.gate, self.store, ANY_SIZE).erase_now()


def _log_expiries(*requests: Request) -> None:
    for request in requests:
        log.warning("request %s expired; reached=%s", request.id, request.reached)


async def _every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    """Goes by the loop's clock, which nobody can set back. A wall-clock scheduler would stall."""
    while True:
        await asyncio.sleep(seconds)
        try:
            await job()
        except Exception:
            log.exception("%s failed, and will run again", job.__name__)


@asynccontextmanager
async def running(opened: OpenHome) -> AsyncIterator[Service]:
    await opened.secrets.check(opened.config)
    async with outbound_session() as http:
        service = Service(opened, http)
        tasks = [asyncio.create_task(service.follow_replicas())]
        try:
            await service.start()
            tasks.append(asyncio.create_task(service.save_key_uses()))
            for seconds, job in (
                (SWEEP_SECONDS, service.sweep),
                (ERASE_SECONDS, service.erase_old),
                (ERASE_SECRETS_SECONDS, service.erase_secrets),
                (ERASE_SECRETS_SECONDS, service.erase_secrets_of_large_requests),
                (TIDY_SECONDS, service.tidy),
                (REPORT_SECONDS, service.send_reports),
            ):
                tasks.append(asyncio.create_task(_every(seconds, job)))
            yield service
        finally:
            await asyncio.gather(*map(cancel, tasks))
            await service.stop()

"""Starts and stops the channels that this replica runs, and hands them to the outbox."""

from contextlib import suppress

from sayso_adapters.channels.base import ChannelContext
from sayso_adapters.registry import make_channels
from sayso_adapters.store.engine import OutOfDate, StoreError
from sayso_adapters.store.store import SqlStore
from sayso_bot.outbox.worker import OutboxWorker


class ChannelRunner:
    def __init__(self, store: SqlStore, outbox: OutboxWorker) -> None:
        self._store, self._outbox = store, outbox
        self._exclusive: set[str] = set()  # the kinds of channel that only one replica may run

    async def listen(self, context: ChannelContext) -> None:
        """Presses arrive from now on. Nothing is posted before `post`."""
        channels = make_channels(context)
        self._exclusive = {kind for kind, channel in channels.items() if channel.is_exclusive}
        for kind in self._exclusive - await self._hold():
            del channels[kind]
        for kind in channels.keys() & self._outbox.channels.keys():
            channels[kind].follow(self._outbox.channels[kind])
        self._outbox.channels = channels
        for channel in channels.values():
            await channel.start()

    def post(self) -> None:
        self._outbox.start(elsewhere=self._exclusive - set(self._outbox.channels))

    async def stop(self, *, for_good: bool = False) -> None:
        await self._outbox.stop(patience=1, sends_too=for_good)
        for channel in self._outbox.channels.values():
            await (channel.stop() if for_good else channel.pause())

    async def restart(self, context: ChannelContext) -> None:
        await self.stop()
        await self.listen(context)
        self.post()

    async def holders_changed(self) -> bool:
        """Whether a channel's holder has gone, or one of ours is no longer ours."""
        return await self._hold() != self._exclusive & set(self._outbox.channels)

    async def _hold(self) -> set[str]:
        with suppress(StoreError):
            try:
                await self._store.require_current()
            except OutOfDate:
                return await self._store.engine.hold(set())
            return await self._store.engine.hold(self._exclusive)
        return set()

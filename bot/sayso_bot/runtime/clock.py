"""Follows a clock that was set back, once nothing is left that this could revive or prolong."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec import DecodeError, Struct, json

from sayso_adapters.store.clock import SLACK
from sayso_adapters.store.store import SqlStore
from sayso_gate.clock import LAST_SEEN, end_all_after_step_back, note_time
from sayso_gate.core import Gate
from sayso_gate.records import StoredValue

_NOTE_EVERY = timedelta(minutes=1)

log = logging.getLogger(__name__)


class _Dated(Struct):
    at: datetime


async def last_seen(store: SqlStore) -> datetime | None:
    """The latest time on record."""
    stored, head = await store.state.get(StoredValue, LAST_SEEN), await store.state.audit_head()
    times = [datetime.fromisoformat(stored.value)] if stored else []
    with suppress(DecodeError):  # an empty log has no time, and `audit verify` finds a bad one
        times.append(json.decode(head.text, type=_Dated).at)
    return max(times, default=None)


class ClockWatcher:
    def __init__(self, gate: Gate, store: SqlStore) -> None:
        self._gate, self._store, self._clock = gate, store, store.clock
        self._noted = store.now()

    async def resume(self) -> None:
        """Carries the gate's time across a restart."""
        if seen := await last_seen(self._store):
            self._clock.set(max(seen, self._clock.latest))

    async def keep(self) -> bool:
        """Returns whether the gate's time went back."""
        held, actual = self._clock.now(), self._clock.source()
        if held - actual > SLACK:
            await self._go_back(held, actual)
            return True
        if held - self._noted >= _NOTE_EVERY:
            await self._gate.run(note_time)
            self._noted = held
        return False

    async def _go_back(self, held: datetime, actual: datetime) -> None:
        await self._gate.run(end_all_after_step_back, actual, held)
        self._clock.set(actual)
        self._noted = actual
        try:
            # Again, for what was given out at the old time while the first commit was under way.
            await self._gate.run(end_all_after_step_back, actual, None)
        except BaseException:
            self._clock.set(held)
            raise
        log.error(
            "the clock went back by %s, so pending requests, tokens, grants, sign-ins and queued "
            "sends were ended; turn on time sync",
            held - actual,
        )

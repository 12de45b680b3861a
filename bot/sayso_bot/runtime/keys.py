"""Finds whose API key a call carries, and records when each key was last used."""

import asyncio
from datetime import datetime, timedelta

from sayso_adapters.store.store import SqlStore
from sayso_gate import auth
from sayso_gate.core import Gate
from sayso_gate.principal import Principal
from sayso_gate.records import ApiKey

_PRECISION = timedelta(minutes=1)  # so that a busy key costs one commit a minute


class Keys:
    def __init__(self, gate: Gate, store: SqlStore) -> None:
        self._gate, self._store = gate, store
        self._just_read: dict[str, ApiKey | None] | None = None  # in this turn of the event loop
        self._unsaved: dict[str, datetime] = {}
        self.has_unsaved_uses = asyncio.Event()

    async def holder_of(self, key: str) -> Principal:
        """It only notes the use, so that a call never waits for a write, or fails with one."""
        stored, now = await self._look_up(auth.hash_secret(key)), self._store.now()
        holder = auth.by_key(self._gate.rules, stored, now)
        if stored and (not stored.last_used_at or abs(now - stored.last_used_at) >= _PRECISION):
            self._unsaved[stored.hash] = now
            self.has_unsaved_uses.set()
        return holder

    async def _look_up(self, key_hash: str) -> ApiKey | None:
        """Calls that arrived together share one read. None is given a read from before it came."""
        if (just_read := self._just_read) is None:
            just_read = self._just_read = {}
            asyncio.get_running_loop().call_soon(self._forget_reads)
        if key_hash not in just_read:
            await self._store.require_current()  # or a role that is gone could still read
            just_read[key_hash] = await self._store.state.get(ApiKey, key_hash)
        return just_read[key_hash]

    def _forget_reads(self) -> None:
        self._just_read = None

    async def save_uses(self) -> None:
        uses, self._unsaved = self._unsaved, {}
        self.has_unsaved_uses.clear()
        if uses:
            await self._gate.run(auth.note_uses, uses)

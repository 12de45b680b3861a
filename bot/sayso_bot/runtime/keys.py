"""Finds whose API key a call carries, and records when each key was last used."""

import asyncio
from datetime import datetime, timedelta

from sayso_gate import auth
from sayso_gate.core import Gate
from sayso_gate.principal import Principal
from sayso_gate.records import ApiKey

_PRECISION = timedelta(minutes=1)  # so that a busy key costs one commit a minute


class Keys:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._unsaved: dict[str, datetime] = {}
        self.has_unsaved_uses = asyncio.Event()

    async def holder_of(self, key: str) -> Principal:
        """It only notes the use, so that a call never waits for a write, or fails with one."""
        store = self._gate.store
        stored, now = await store.state.get(ApiKey, auth.hash_secret(key)), store.now()
        holder = auth.by_key(self._gate.rules, stored, now)
        if stored and (not stored.last_used_at or abs(now - stored.last_used_at) >= _PRECISION):
            self._unsaved[stored.hash] = now
            self.has_unsaved_uses.set()
        return holder

    async def save_uses(self) -> None:
        uses, self._unsaved = self._unsaved, {}
        self.has_unsaved_uses.clear()
        if uses:
            await self._gate.run(auth.note_uses, uses)

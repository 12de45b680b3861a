"""The Agent Approval Protocol calls that were consumed lately, in memory only.

The protocol has each answer repeat the call exactly, while the store erases a call's secrets as
soon as it is consumed. An outcome, or a repeat of the consumption, comes after that.
"""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from msgspec import json

KEPT_FOR = timedelta(hours=1)
MOST_BYTES = 16 * 2**20


class _Kept(NamedTuple):
    until: datetime
    submitted: bytes


class Consumed:
    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}  # by alias, oldest first
        self._size = 0

    def keep(self, alias_id: str, submitted: dict[str, Any], now: datetime) -> None:
        if alias_id not in self._kept:
            kept = self._kept[alias_id] = _Kept(now + KEPT_FOR, json.encode(submitted))
            self._size += len(kept.submitted)
        self.trim(now)

    def submitted(self, alias_id: str, now: datetime) -> dict[str, Any]:
        self.trim(now)
        kept = self._kept.get(alias_id)
        return json.decode(kept.submitted, type=dict[str, Any]) if kept else {}

    def trim(self, now: datetime) -> None:
        while self._kept:
            alias_id, oldest = next(iter(self._kept.items()))
            if now < oldest.until and self._size <= MOST_BYTES:
                return
            self._size -= len(self._kept.pop(alias_id).submitted)

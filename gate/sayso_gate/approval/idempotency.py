"""Idempotency keys: a caller may repeat a call whose answer it never heard."""

import hashlib
from datetime import datetime

from msgspec import Struct, json

from sayso_gate.errors import Refusal
from sayso_gate.records import IdempotencyRecord, Request
from sayso_gate.transaction import Transaction


class IdempotentCall(Struct, frozen=True):
    caller: str
    operation: str
    key: str | None
    body: tuple[object, ...]  # what must be the same for a repeat to be one

    async def earlier(self, tx: Transaction) -> Request | None:
        request_id = await self.earlier_id(tx)
        return await tx.request(request_id) if request_id else None

    async def earlier_id(self, tx: Transaction) -> str | None:
        if self.key is None:
            return None
        record = await tx.state.get(IdempotencyRecord, self.caller, self.operation, self.key)
        if record is None:
            return None
        if record.fingerprint != self._fingerprint():
            raise Refusal(
                "idempotency_conflict", "This Idempotency-Key was already used with another body."
            )
        return record.request_id

    def remember(self, tx: Transaction, request_id: str, deadline: datetime | None) -> None:
        """Retention drops the record a while after the deadline."""
        if self.key is not None:
            call, until = (self.caller, self.operation, self.key), max(deadline or tx.now, tx.now)
            tx.save(IdempotencyRecord(*call, self._fingerprint(), request_id, until))

    def _fingerprint(self) -> str:
        return hashlib.sha256(json.encode(self.body)).hexdigest()

"""Idempotency keys: a caller may repeat a call whose answer it never heard."""

from datetime import datetime
from hashlib import sha256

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
        this = self._record(self.key, "", tx.now)
        record = await tx.state.get(IdempotencyRecord, this.key)
        if record is None:
            return None
        if record.fingerprint != this.fingerprint:
            raise Refusal(
                "idempotency_conflict", "This Idempotency-Key was already used with another body."
            )
        return record.request_id

    def remember(self, tx: Transaction, request_id: str, deadline: datetime | None) -> None:
        """Retention drops the record a while after the deadline."""
        if self.key is not None:
            tx.save(self._record(self.key, request_id, max(deadline or tx.now, tx.now)))

    def _record(self, key: str, request_id: str, until: datetime) -> IdempotencyRecord:
        body_hash = sha256(json.encode(self.body)).hexdigest()
        return record_of(self.caller, self.operation, key, body_hash, request_id, until)


def record_of(
    caller: str, operation: str, key: str, body_hash: str, request_id: str, until: datetime
) -> IdempotencyRecord:
    """Two calls whose short keys were the same would differ in fingerprint, and so be refused."""
    call = sha256(json.encode([caller, operation, key])).digest()
    fingerprint = sha256(call + body_hash.encode()).digest()[:24]
    short_key = int.from_bytes(call[:8], signed=True)
    return IdempotencyRecord(short_key, fingerprint, request_id, until, operation == "redeem")

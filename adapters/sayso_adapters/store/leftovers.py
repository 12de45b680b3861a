"""What SQL alone cannot migrate, and what an older service wrote after the migration."""

from contextlib import suppress
from datetime import datetime

from msgspec import DecodeError, Struct, json

from sayso_adapters.store.engine import Engine
from sayso_adapters.store.tables import TABLES
from sayso_gate.approval.idempotency import record_of
from sayso_gate.records import IdempotencyRecord, Request

_AT_ONCE = 5000


class _Receipt(Struct):
    """An idempotency key, as format 1 kept it."""

    caller: str
    operation: str
    key: str
    fingerprint: str
    request_id: str


async def fill_new_columns(engine: Engine) -> None:
    table, unfilled = TABLES[Request], "SELECT id FROM requests WHERE human_decides IS NULL"
    if keys := await engine.scans.fetch(unfilled):
        async with engine.transaction() as writer:
            for key in keys:
                found = table.decode_undamaged(await writer.fetch(table.select[1], *key))
                await writer.run(table.upsert, [table.encode(each) for each in found])


async def convert_receipts(engine: Engine, now: datetime) -> None:
    """They had no end, so their time starts now."""
    table, key = TABLES[IdempotencyRecord], "caller, operation, key"
    while rows := await engine.scans.fetch(f"SELECT {key}, body FROM receipts LIMIT {_AT_ONCE}"):
        records = []
        for row in rows:
            with suppress(DecodeError):
                old = json.decode(row[-1], type=_Receipt)
                call = old.caller, old.operation, old.key, old.fingerprint
                records.append(record_of(*call, old.request_id, now))
        async with engine.transaction() as writer:
            await writer.run(table.upsert, [table.encode(each) for each in records])
            delete = f"DELETE FROM receipts WHERE ({key}) = (?, ?, ?)"
            await writer.run(delete, [row[:-1] for row in rows])

"""Which table holds each kind of record, and the columns that it is found by."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, Generic

from msgspec import DecodeError, json, structs

from sayso_adapters.store.engine import DamagedRow, Row
from sayso_gate.kinds import kind_of
from sayso_gate.records import (
    Alias,
    ApiKey,
    Cause,
    Consent,
    Freeze,
    Grant,
    IdempotencyRecord,
    Message,
    OutboxRow,
    Request,
    Secret,
    SignIn,
    Status,
    StoredValue,
    Wall,
)
from sayso_gate.risk import Risk
from sayso_gate.state import R


class Table(Generic[R]):
    def __init__(
        self,
        name: str,
        kind: type[R],
        key: tuple[str, ...],
        fixed: tuple[str, ...] = (),
        changing: tuple[str, ...] = (),
        values: Callable[[R, str], Row] = lambda record, body: (),
    ) -> None:
        """`values` gives the fixed columns, then the changing ones.

        An update leaves the fixed ones alone, which spares their indexes a write.
        """
        self.name = name
        self.kind: type[R] = kind
        self.key, self._values = key, values
        attributes = {field.encode_name: field.name for field in structs.fields(kind)}
        self._key_attributes = [attributes[column] for column in key]
        self._decoder = json.Decoder(kind)
        self.columns = (*key, *fixed, *changing, "body")
        updates = ", ".join(f"{column} = excluded.{column}" for column in (*changing, "body"))
        self.upsert = (
            f"INSERT INTO {name} ({', '.join(self.columns)}) "
            f"VALUES ({', '.join('?' * len(self.columns))}) "
            f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}"
        )
        where = [
            " AND ".join(f"{column} = ?" for column in key[:length]) or "TRUE"
            for length in range(len(key) + 1)
        ]
        # By the number of key columns given.
        self.select = [f"SELECT body FROM {name} WHERE {condition}" for condition in where]
        self.delete = f"DELETE FROM {name} WHERE {where[-1]}"

    def key_of(self, record: R) -> Row:
        return [getattr(record, name) for name in self._key_attributes]

    def encode(self, record: R) -> Row:
        body = json.encode(record).decode()
        return (*self.key_of(record), *self._values(record, body), body)

    def decode(self, body: str) -> R:
        try:
            return self._decoder.decode(body)
        except (DecodeError, UnicodeError):  # its text may quote the row
            raise DamagedRow(f"a row of {self.name} is damaged; `saysod doctor` names it") from None

    def decode_undamaged(self, rows: Sequence[Row]) -> list[R]:
        """Leaves out the damaged. Only for reads where a missing record allows nothing."""
        records = []
        for (body,) in rows:
            with suppress(DamagedRow):
                records.append(self.decode(body))
        return records


def seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


def _request_values(request: Request, body: str) -> Row:
    decision = request.decision
    denied = request.status is Status.DENIED and decision and decision.cause is Cause.APPROVER
    return (
        request.requester,
        seconds(request.created_at) if request.asked_person else None,
        str(request.status),
        str(request.risk),
        request.asked.digest if request.status is Status.PENDING else None,
        seconds(request.open_until),
        seconds(request.ended_at) if denied else None,
        seconds(request.ended_at),
        str(decision.cause) if decision else None,
        str(request.send.status) if request.send and request.send.status else None,
        len(body),
        request.action.name.lower(),
        int(kind_of(request.action).demands(request.action).human_decides),
    )


def _outbox_values(row: OutboxRow, body: str) -> Row:
    # A first card goes before every update and nudge.
    urgency = row.risk.level + (0 if row.ref else len(Risk))
    return seconds(row.due_at), urgency, row.failures


def _until(record: Wall | Grant, body: str) -> Row:
    return (seconds(record.until),)


_ALL: list[Table[Any]] = [
    Table(
        "requests",
        Request,
        key=("id",),
        fixed=("requester", "carded_at"),
        changing=(
            "status",
            "risk",
            "pending_digest",
            "open_until",
            "denied_at",
            "ended_at",
            "cause",
            "delivery",
            "size",
            "action",
            "human_decides",
        ),
        values=_request_values,
    ),
    Table(
        "outbox",
        OutboxRow,
        key=("request_id", "place"),
        changing=("due_at", "urgency", "failures"),
        values=_outbox_values,
    ),
    Table("walls", Wall, key=("requester", "key"), changing=("until",), values=_until),
    Table("grants", Grant, key=("requester", "digest"), changing=("until",), values=_until),
    Table("receipts", IdempotencyRecord, key=("caller", "operation", "key")),
    Table("aliases", Alias, key=("id",)),
    Table("consents", Consent, key=("target",)),
    Table("freezes", Freeze, key=("scope",)),
    Table("api_keys", ApiKey, key=("hash",)),
    Table("sign_ins", SignIn, key=("hash",)),
    Table("secrets", Secret, key=("name",)),
    Table("messages", Message, key=("box", "id")),
    Table("marks", StoredValue, key=("name",)),
]
TABLES: dict[type, Table[Any]] = {table.kind: table for table in _ALL}

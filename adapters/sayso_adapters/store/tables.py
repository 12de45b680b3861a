"""Which table holds each kind of record, and the columns that it is found by."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, Generic

from msgspec import DecodeError, json, msgpack, structs

from sayso_adapters.store.compression import Compressible, as_text
from sayso_adapters.store.engine import DamagedRow, Row
from sayso_gate import erasing
from sayso_gate.kinds import kind_of
from sayso_gate.records import (
    Alias,
    ApiKey,
    Cause,
    Consent,
    DoorCall,
    Freeze,
    Grant,
    IdempotencyRecord,
    Message,
    OutboxRow,
    Recipient,
    Request,
    Secret,
    Session,
    SignIn,
    Spending,
    Status,
    StoredValue,
    Wall,
)
from sayso_gate.risk import Risk
from sayso_gate.sessions.records import AgentSession, StatusRow, Trace
from sayso_gate.state import R

# SQLite moves rows between pages, and leaves old copies of them where `secure_delete` does not
# reach. It never moves what overflows a page, so a body with secrets starts a page's length in.
_PAST_THE_FIRST_PAGE = " " * 4096
_LONGEST_COMPRESSED = 2**16  # a longer body would hold up the other commits


class Table(Generic[R]):
    def __init__(
        self,
        name: str,
        kind: type[R],
        key: tuple[str, ...],
        fixed: tuple[str, ...] = (),
        changing: tuple[str, ...] = (),
        values: Callable[[R, str, bool], Row] = lambda record, body, has_secrets: (),
        has_secrets: Callable[[R, str], bool] = lambda record, body: False,
        is_compressed: Callable[[R], bool] = lambda record: False,
    ) -> None:
        """`values` gives the fixed columns, then the changing ones.

        An update leaves the fixed ones alone, which spares their indexes a write.
        """
        self.name = name
        self.kind: type[R] = kind
        self.key, self._values, self._has_secrets = key, values, has_secrets
        self._is_compressed = is_compressed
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
        has_secrets = self._has_secrets(record, body)
        stored = body
        if has_secrets:
            stored = _PAST_THE_FIRST_PAGE + body
        elif self._is_compressed(record) and len(body) <= _LONGEST_COMPRESSED:
            stored = Compressible(body)
        return (*self.key_of(record), *self._values(record, body, has_secrets), stored)

    def decode(self, body: str | bytes) -> R:
        try:
            return self._parse(body)
        except (DecodeError, UnicodeError, TypeError):  # its text may quote the row
            raise DamagedRow(f"a row of {self.name} is damaged; `saysod doctor` names it") from None

    def _parse(self, body: Any) -> R:
        return self._decoder.decode(as_text(body))

    def decode_undamaged(self, rows: Sequence[Row]) -> list[R]:
        """Leaves out the damaged. Only for reads where a missing record allows nothing."""
        records = []
        for (body,) in rows:
            with suppress(DamagedRow):
                records.append(self.decode(body))
        return records


class _BinaryTable(Table[R]):
    """For a record that is mostly hashes, which JSON would spell out."""

    def encode(self, record: R) -> Row:
        return (*self.key_of(record), *self._values(record, "", False), msgpack.encode(record))

    def _parse(self, body: Any) -> R:
        return msgpack.decode(body, type=self.kind)


def is_padded(body: str) -> bool:
    """Whether it was stored as one that may hold secrets."""
    return body.startswith(" ")


def seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


def _request_values(request: Request, body: str, has_secrets: bool) -> Row:
    decision = request.decision
    denied = request.status is Status.DENIED and decision and decision.cause is Cause.APPROVER
    return (
        request.requester,
        request.session,
        seconds(request.created_at) if request.asked_person else None,
        None if request.is_approval else str(request.action.purpose),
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
        seconds(erasing.due_at(request)) if has_secrets else None,
        1 if request.erased else None,
    )


def _alias_values(alias: Alias, body: str, has_secrets: bool) -> Row:
    text_since = seconds(alias.deadline) if alias.echo else None
    return alias.request_id if has_secrets else None, text_since


def _outbox_values(row: OutboxRow, body: str, has_secrets: bool) -> Row:
    # A first card goes before every update and nudge.
    urgency = row.risk.level + (0 if row.ref else len(Risk))
    return seconds(row.due_at), urgency, row.failures


def _session_values(session: AgentSession, body: str, has_secrets: bool) -> Row:
    claimed_at = None if session.is_proven else seconds(session.started_at)
    return session.agent, session.name, claimed_at, seconds(session.seen_at)


def _until(
    record: Wall | Grant | Session | Spending | IdempotencyRecord, body: str, has_secrets: bool
) -> Row:
    return (seconds(record.until),)


_ALL: list[Table[Any]] = [
    Table(
        "requests",
        Request,
        key=("id",),
        fixed=("requester", "session", "carded_at", "purpose"),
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
            "secrets_due",
            "erased",
        ),
        values=_request_values,
        has_secrets=lambda request, body: erasing.may_hold_secrets(request, len(body)),
        # One that a person is to decide is read and written several times before it is used.
        is_compressed=lambda request: bool(request.redeemed_at) or not request.asked_person,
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
    _BinaryTable("idempotency", IdempotencyRecord, ("key",), changing=("until",), values=_until),
    Table(
        "aliases",
        Alias,
        key=("id",),
        changing=("secrets_of", "text_since"),
        values=_alias_values,
        has_secrets=lambda alias, body: alias.may_hold_secrets,
    ),
    Table("spending", Spending, ("budget", "agent", "stamp"), changing=("until",), values=_until),
    Table("recipients", Recipient, key=("hash",)),
    Table("consents", Consent, key=("target",)),
    Table("freezes", Freeze, key=("scope",)),
    Table("api_keys", ApiKey, key=("hash",)),
    Table("sessions", Session, key=("id",), changing=("until",), values=_until),
    Table(
        "agent_sessions",
        AgentSession,
        key=("id",),
        fixed=("agent", "name", "claimed_at"),
        changing=("until",),
        values=_session_values,
    ),
    Table(
        "session_traces",
        Trace,
        key=("session_id", "kind", "name"),
        changing=("request_id", "until"),
        values=lambda trace, body, has_secrets: (trace.request_id, seconds(trace.at)),
    ),
    Table(
        "session_statuses",
        StatusRow,
        key=("session_id", "destination"),
        changing=("due_at",),
        values=lambda row, body, has_secrets: (seconds(row.claimed_until or row.due_at),),
    ),
    Table("door_calls", DoorCall, key=("session", "digest")),
    Table("sign_ins", SignIn, key=("hash",)),
    Table("secrets", Secret, key=("name",)),
    Table("messages", Message, key=("box", "id")),
    Table("marks", StoredValue, key=("name",)),
]
TABLES: dict[type, Table[Any]] = {table.kind: table for table in _ALL}

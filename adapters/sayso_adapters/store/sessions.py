"""The reads about sessions: their list, their counts and their traces."""

from datetime import datetime

from sayso_adapters.store.engine import Reader
from sayso_adapters.store.tables import TABLES, seconds
from sayso_adapters.store.where import Where, in_session, within
from sayso_gate.errors import Refusal
from sayso_gate.history import Readable
from sayso_gate.records import first_id_at
from sayso_gate.sessions.history import Counts, Wanted
from sayso_gate.sessions.records import AgentSession, StatusRow, Trace, TraceKind

_STATUSES_AT_ONCE = 200


class SqlSessions:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    async def latest(
        self, readable: Readable, wanted: Wanted, limit: int, before: str | None
    ) -> tuple[list[AgentSession], str | None]:
        where = (
            _followed(readable)
            .also("agent = ?", wanted.agent)
            .also("name = ?", wanted.name)
            .also("until >= ?", seconds(wanted.since))
        )
        if before:
            where = Where(f"{where.sql} AND (until, id) < (?, ?)", (*where.args, *_place(before)))
        rows = await self._reader.fetch(
            f"SELECT body, until, id FROM agent_sessions WHERE {where.sql} "
            "ORDER BY until DESC, id DESC LIMIT ?",
            *(*where.args, limit + 1),
        )
        sessions = TABLES[AgentSession].decode_undamaged([row[:1] for row in rows[:limit]])
        return sessions, "{1!r}_{2}".format(*rows[limit - 1]) if len(rows) > limit else None

    async def counts(
        self, readable: Readable, session: AgentSession, since: datetime | None = None
    ) -> Counts:
        """The index of a session's requests has every column that this needs."""
        first = first_id_at(since) if since else None
        where = in_session(readable, session).also("id >= ?", first)
        statuses = (
            f"COUNT(*) FILTER (WHERE status = '{status}')"
            for status in ("pending", "denied", "expired")
        )
        asked = "COUNT(carded_at) FILTER (WHERE COALESCE(purpose, '') <> 'notice')"
        sql = f"SELECT COUNT(*), {asked}, {', '.join(statuses)} FROM requests"
        return Counts(*(await self._reader.fetch(f"{sql} WHERE {where.sql}", *where.args))[0])

    async def traces(
        self, readable: Readable, session: AgentSession, kind: TraceKind, limit: int
    ) -> tuple[list[Trace], int]:
        """The first by name, and how many there are."""
        where = Where("session_id = ? AND kind = ?", (session.id, kind.value))
        if not readable.hides_nothing and kind is not TraceKind.CHANGE:
            shown = within(readable)
            where = Where(
                f"{where.sql} AND EXISTS "
                f"(SELECT 1 FROM requests WHERE id = request_id AND {shown.sql})",
                where.args + shown.args,
            )
        found = f"FROM session_traces WHERE {where.sql}"
        [(total,)] = await self._reader.fetch(f"SELECT COUNT(*) {found}", *where.args)
        sql = f"SELECT body {found} ORDER BY name LIMIT ?"
        rows = await self._reader.fetch(sql, *where.args, limit)
        return TABLES[Trace].decode_undamaged(rows), total

    async def due_statuses(self, now: datetime) -> list[StatusRow]:
        sql = "SELECT body FROM session_statuses WHERE due_at <= ? ORDER BY due_at LIMIT ?"
        rows = await self._reader.fetch(sql, now.timestamp(), _STATUSES_AT_ONCE)
        return TABLES[StatusRow].decode_undamaged(rows)


def _followed(readable: Readable) -> Where:
    """`may_follow`, as a condition."""
    if readable.hides_nothing:
        return Where()
    if not readable.is_approver:
        return Where("agent = ?", (readable.name,)).also("name = ?", readable.session)
    shown = within(readable)
    return Where(
        "(agent = ? OR EXISTS (SELECT 1 FROM requests "
        f"WHERE session = name AND requester = agent AND {shown.sql}))",
        (readable.name, *shown.args),
    )


def _place(cursor: str) -> tuple[float, str]:
    seen_at, _, session_id = cursor.partition("_")
    try:
        return float(seen_at), session_id.encode("ascii").decode().replace("\0", "")
    except ValueError:
        raise Refusal("invalid", "cursor: give the `next` of the page before") from None

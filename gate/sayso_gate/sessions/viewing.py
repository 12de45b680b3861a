"""A session as one reader may see it. The faces only lay this out."""

import posixpath
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sayso_gate.approval.guards import readable_by
from sayso_gate.auth import THE_OPERATOR
from sayso_gate.cards.card import claimed_name
from sayso_gate.cards.text import counted, visible
from sayso_gate.core import Gate
from sayso_gate.history import Readable
from sayso_gate.principal import Principal
from sayso_gate.sessions.access import may_stop, session_to_follow
from sayso_gate.sessions.history import Counts, SessionHistory, Wanted
from sayso_gate.sessions.names import session_name
from sayso_gate.sessions.records import AgentSession, Phase, Trace, TraceKind


class Summary(NamedTuple):
    session: AgentSession
    phase: Phase
    label: str  # a few words on how it stands, with none of the agent's
    counts: Counts
    can_stop: bool

    @property
    def name(self) -> str:
        """Escaped and masked, like `project`, but still the agent's text."""
        return claimed_name(self.session.name)

    @property
    def project(self) -> str:
        return claimed_name(posixpath.basename((self.session.project or "").rstrip("/")))

    @property
    def counts_line(self) -> str:
        calls, asked, pending, denied, expired = self.counts
        rest = {"asked": asked, "waiting": pending, "denied": denied, "expired": expired}
        parts = (f"{count:,} {word}" for word, count in rest.items() if count)
        return " · ".join([counted(calls, "call"), *parts])

    def name_of(self, trace: Trace) -> str:
        """A file within the project is named from there."""
        project = (self.session.project or "").rstrip("/")
        return visible(trace.name.removeprefix(f"{project}/") if project else trace.name)


class Traces(NamedTuple):
    listed: list[Trace]
    total: int
    is_from_comparison: bool = False


@dataclass(frozen=True, slots=True)
class SessionView:
    gate: Gate
    reader: Principal

    async def one(self, session_id: str) -> Summary:
        session = await session_to_follow(self.gate.read_only(), self.reader, session_id)
        return await self.summary(session)

    async def page(
        self, wanted: Wanted, limit: int, before: str | None = None
    ) -> tuple[list[Summary], str | None]:
        """The most lately seen first, and the cursor of the next page."""
        wanted = wanted._replace(name=wanted.name and session_name(wanted.name))
        sessions, cursor = await self._history.latest(self._readable, wanted, limit, before)
        return [await self.summary(each, wanted.since) for each in sessions], cursor

    async def summary(self, session: AgentSession, since: datetime | None = None) -> Summary:
        """Of a session that the reader may follow. With `since`, only later calls count."""
        counts = await self._history.counts(self._readable, session, since)
        phase, label = _phase_and_label(session, counts, self.gate.store.now())
        # An agent's word that it has ended does not take Stop away from cards that still wait.
        is_live = session.phase is not Phase.ENDED or counts.pending > 0
        can_stop = is_live and may_stop(self.gate.rules, self.reader, session)
        return Summary(session, phase, label, counts, can_stop)

    async def hosts(self, summary: Summary, limit: int) -> Traces:
        return await self._traces(summary.session, TraceKind.HOST, limit)

    async def files(self, summary: Summary, limit: int) -> Traces:
        """From the comparison at the end of `saysod start`, and otherwise from the edits."""
        session = summary.session
        # A comparison cannot tell which call made a change, so it is for those who see them all.
        if session.is_compared and await self._sees_every_call(summary):
            listed, total, _ = await self._traces(session, TraceKind.CHANGE, limit)
            return Traces(listed, total + session.unlisted_changes, is_from_comparison=True)
        return await self._traces(session, TraceKind.EDIT, limit)

    async def _sees_every_call(self, summary: Summary) -> bool:
        if self._readable.hides_nothing:
            return True
        everything = readable_by(self.gate.rules, THE_OPERATOR)
        counts = await self._history.counts(everything, summary.session)
        return counts.calls == summary.counts.calls

    async def _traces(self, session: AgentSession, kind: TraceKind, limit: int) -> Traces:
        return Traces(*await self._history.traces(self._readable, session, kind, limit))

    @property
    def _history(self) -> SessionHistory:
        return self.gate.store.sessions

    @property
    def _readable(self) -> Readable:
        return readable_by(self.gate.rules, self.reader)


def _phase_and_label(session: AgentSession, counts: Counts, now: datetime) -> tuple[Phase, str]:
    if session.stopped_by:
        return Phase.ENDED, f"stopped by {session.stopped_by}"
    if session.phase is Phase.ENDED:
        return Phase.ENDED, "ended"
    if counts.pending:
        return Phase.WAITING, "waiting for an answer"
    if session.silent_at and session.silent_at <= now:
        return Phase.ENDED, "ended without a word"
    if session.phase is Phase.WAITING:
        return Phase.WAITING, "waiting for its next instruction"
    return Phase.WORKING, "working"

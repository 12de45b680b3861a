"""The calls about sessions: list them, stop one, and say how one's own stands."""

from datetime import datetime
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct
from pydantic import BaseModel, Field

from sayso_bot.web.api.call import Call, Endpoint, reply
from sayso_bot.web.api.models import Body, Folder, Time, Word
from sayso_gate.sessions import ending
from sayso_gate.sessions.history import Wanted
from sayso_gate.sessions.records import Phase
from sayso_gate.sessions.viewing import SessionView, Summary

MOST_IN_A_PAGE = 50


class SessionsQuery(BaseModel):
    agent: Word | None = None
    session: Word | None = Field(None, description="Its name, as its requests give it.")
    since: Time | None = Field(None, description="Seen since then. Only later calls are counted.")
    limit: Annotated[int, Field(ge=1)] = MOST_IN_A_PAGE
    cursor: Word | None = None


class StateBody(Body):
    session: Word = Field(min_length=1, description="As in an ask. A sandbox's key gives its own.")
    state: Phase = Field(description="`waiting` is for its next instruction.")
    project: Folder | None = None


class SessionSummary(Struct, kw_only=True):
    id: str
    session: Annotated[str, Meta(description="Its name, as its requests give it.")]
    agent: str
    project: str | None
    proven: Annotated[bool, Meta(description="By a sandbox. If not, it is the agent's claim.")]
    state: Phase
    label: Annotated[str, Meta(description="The state, in a few words.")]
    stopped_by: str | None
    started_at: datetime
    seen_at: datetime
    counts: Annotated[dict[str, int], Meta(description="Of the requests that you may read.")]


class Sessions(Struct):
    items: list[SessionSummary]
    next: str | None


class Noted(Struct):
    noted: bool = True


async def list_sessions(call: Call) -> web.Response:
    """The sessions that you may follow, the most lately seen first."""
    query = call.query(SessionsQuery)
    wanted = Wanted(query.agent, query.session, query.since)
    found, cursor = await _view(call).page(wanted, min(query.limit, MOST_IN_A_PAGE), query.cursor)
    return reply(Sessions([_shown(each) for each in found], cursor))


async def read_session(call: Call) -> web.Response:
    """One session."""
    return reply(_shown(await _view(call).one(call.id)))


async def stop_session(call: Call) -> web.Response:
    """End this session alone: its cards, tokens, grants and sandbox. For its agent's approvers."""
    await call.act(ending.stop, call.id)
    return await read_session(call)


async def report_state(call: Call) -> web.Response:
    """Say that a session of your own works, waits for its next instruction, or has ended."""
    body = await call.body(StateBody)
    await call.act(ending.report, body.session, body.state, body.project or None)
    return reply(Noted())


def _view(call: Call) -> SessionView:
    return SessionView(call.service.gate, call.caller)


def _shown(summary: Summary) -> SessionSummary:
    session = summary.session
    return SessionSummary(
        id=session.id,
        session=session.name,
        agent=session.agent,
        project=session.project,
        proven=session.is_proven,
        state=summary.phase,
        label=summary.label,
        stopped_by=session.stopped_by,
        started_at=session.started_at,
        seen_at=session.seen_at,
        counts=summary.counts._asdict(),
    )


ENDPOINTS = [
    Endpoint("GET", "/v1/sessions", list_sessions, Sessions, query=SessionsQuery),
    Endpoint("POST", "/v1/sessions/state", report_state, Noted, StateBody),
    Endpoint("GET", "/v1/sessions/{id}", read_session, SessionSummary),
    # Like a freeze, a stop is never rate-limited.
    Endpoint("POST", "/v1/sessions/{id}/stop", stop_session, SessionSummary, counted=False),
]

"""The list of sessions, the page of each, and its Stop."""

from urllib.parse import urlencode

from aiohttp import web

from sayso_bot.web.inbox.call import PageCall, see_other
from sayso_gate.history import Filter
from sayso_gate.sessions import ending
from sayso_gate.sessions.history import Wanted
from sayso_gate.sessions.viewing import SessionView

SESSIONS_IN_A_PAGE = 20
CALLS_IN_A_PAGE = 50
MOST_TRACES = 500  # files, and hosts


async def list_page(call: PageCall) -> web.Response:
    before = call.query.get("before")
    summaries, older = await _view(call).page(Wanted(), SESSIONS_IN_A_PAGE, before)
    return call.page("sessions", summaries=summaries, before=before, older=older)


async def session_page(call: PageCall) -> web.Response:
    view, only_asked = _view(call), "asked" in call.query
    summary = await view.one(call.id)
    session, filters = summary.session, {"asked": "on"} if only_asked else {}
    wanted = Filter(requester=session.agent, session=session.name, asked_person=only_asked)
    requests, older = await call.view.page(wanted, CALLS_IN_A_PAGE, call.cursor)
    return call.page(
        "session",
        shown=summary,
        files=await view.files(summary, MOST_TRACES),
        hosts=await view.hosts(summary, MOST_TRACES),
        cards=[call.view.short_card(request) for request in requests],
        only_asked=only_asked,
        filters=urlencode(filters),
        before=call.cursor,
        older=older and urlencode(filters | {"before": older}),
    )


async def session_of_request(call: PageCall) -> web.Response:
    """A session that has no record still has its requests in the history."""
    request = await call.view.request(call.id)
    filters = {"agent": request.requester, "session": request.session or ""}
    found, _ = await _view(call).page(Wanted(request.requester, request.session), 1)
    if found and request.session:
        return see_other(f"{call.base}/sessions/{found[0].session.id}")
    return see_other(f"{call.base}/history?{urlencode(filters)}&all=on")


async def stop(call: PageCall) -> web.Response:
    session = await call.service.gate.act(ending.stop, call.person, call.id)
    return call.done(f"You stopped this session of {session.agent}.", f"/sessions/{session.id}")


def _view(call: PageCall) -> SessionView:
    return SessionView(call.service.gate, call.person)

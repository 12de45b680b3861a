"""The calls that make, read and end requests."""

from datetime import timedelta
from typing import Any

from aiohttp import web

from sayso_adapters.serving.request_view import RequestView
from sayso_bot.web.api.call import Call, Endpoint, reply
from sayso_bot.web.api.models import (
    AskBody,
    DecisionBody,
    ListQuery,
    NewRequestBody,
    OutcomeBody,
    ReadQuery,
    RedeemBody,
    RequestPage,
)
from sayso_bot.web.api.views import mark_seen, view, view_with
from sayso_gate import auth
from sayso_gate.action import Action
from sayso_gate.approval import asking, deciding, ending, outcomes, tokens, walls
from sayso_gate.history import Filter
from sayso_gate.link import attempts
from sayso_gate.records import Request

LONGEST_WAIT = 60
LARGEST_PAGE = 500


def _duration(seconds: float | None) -> timedelta | None:
    return None if seconds is None else timedelta(seconds=seconds)


def ask_for(
    action: Action, body: NewRequestBody, idempotency_key: str | None, reason: str = "", **more: Any
) -> asking.Ask:
    return asking.Ask(
        action,
        reason,
        ttl=_duration(body.ttl_seconds),
        idempotency_key=idempotency_key,
        session=body.session or None,
        project=body.project or None,
        subagent=body.subagent or None,
        **more,
    )


def ask_from(body: AskBody, idempotency_key: str | None = None) -> asking.Ask:
    action = Action.of(body.action, body.params)
    options = {"risk": body.risk, "again": body.again, "editable": body.editable}
    return ask_for(action, body, idempotency_key, body.reason, **options)


async def submit(call: Call, ask: asking.Ask) -> web.Response:
    request, is_new = await call.act(asking.ask, ask)
    return reply(view(call, request), 201 if is_new else 200)


async def create(call: Call) -> web.Response:
    """Ask. 201 for a new request; 200 for one that was joined, replayed or walled."""
    return await submit(call, ask_from(await call.body(AskBody), call.idempotency_key))


async def read(call: Call) -> web.Response:
    """Read a request. With `wait` (up to 60 s), answer the moment it stops being pending."""
    query = call.query(ReadQuery)
    if query.card or not query.wait:
        call.count()
    request = await wait_for(call, call.id, min(query.wait, LONGEST_WAIT), delivery=query.delivery)
    if query.card:
        await mark_seen(call, [request])
    return reply(await view_with(call, request, card=query.card))


async def wait_for(
    call: Call, request_id: str, seconds: float, *, delivery: bool = False
) -> Request:
    return await call.service.waiters.wait_for(
        request_id, seconds, lambda: call.view, delivery=delivery, resume=call.resume
    )


async def list_requests(call: Call) -> web.Response:
    """List the requests that you made or may decide, newest first, until `next` is null."""
    query = call.query(ListQuery)
    wanted = Filter(
        query.status,
        query.agent,
        session=query.session,
        since=query.since,
        until=query.until,
        text=query.q,
        purpose=None if query.kind == "all" else query.kind,
    )
    page = await call.view.page(wanted, min(query.limit, LARGEST_PAGE), query.cursor)
    if query.card:
        await mark_seen(call, page.requests)
    items = [await view_with(call, request, card=query.card) for request in page.requests]
    return reply(RequestPage(items=items, next=page.next))


async def decide(call: Call) -> web.Response:
    """Approve or deny. The first decision stands."""
    body = await call.body(DecisionBody)
    answer = deciding.Answer(
        body.verdict,
        "api",
        body.digest,
        body.note,
        body.params,
        _duration(body.grant_seconds),
        risk=body.risk,
        confirmed=True,  # a call that names one request is no slip of the thumb
        offer=body.offer,
    )
    request = await call.act(deciding.decide, call.id, answer)
    return reply(view(call, request))


async def cancel(call: Call) -> web.Response:
    """Cancel your own request, or void its unspent token."""
    return reply(view(call, await call.act(ending.cancel, call.id)))


async def lift_wall(call: Call) -> web.Response:
    """Let a denied or expired ask reach a person again. For human approvers."""
    return reply(view(call, await call.act(walls.lift, call.id)))


async def resend(call: Call) -> web.Response:
    """Send again what ended with an unknown outcome. For human approvers."""
    return reply(view(call, await call.act(attempts.resend, call.id)))


async def mark_arrived(call: Call) -> web.Response:
    """Say that a send of unknown outcome did arrive. Nothing is sent. For human approvers."""
    return reply(view(call, await call.act(attempts.mark_arrived, call.id)))


async def redeem(call: Call) -> web.Response:
    """Spend a token on exactly the action that was approved. It works once."""
    body, gate = await call.body(RedeemBody, has_token=True), call.service.gate
    action = Action.of(body.action, body.params)
    requester = body.requester
    if body.os_user is not None:
        requester = auth.by_external_id(gate.rules, auth.OS, body.os_user).name
    claim = tokens.Claim(body.token, action, requester, call.idempotency_key)
    return reply(view(call, await call.act(tokens.redeem, gate.server_key, claim)))


async def report(call: Call) -> web.Response:
    """Say what came of an approval that you redeemed. It goes on the card and in the audit log."""
    body = await call.body(OutcomeBody)
    outcome = (body.status == "succeeded", body.note, body.exit_status)
    request = await call.act(outcomes.report, call.id, *outcome)
    return reply(view(call, request))


ENDPOINTS = [
    Endpoint(
        "POST", "/v1/requests", create, RequestView, AskBody, statuses=(200, 201), idempotent=True
    ),
    Endpoint("GET", "/v1/requests", list_requests, RequestPage, query=ListQuery),
    Endpoint("GET", "/v1/requests/{id}", read, RequestView, query=ReadQuery, counted=False),
    Endpoint("POST", "/v1/requests/{id}/decision", decide, RequestView, DecisionBody),
    Endpoint("POST", "/v1/requests/{id}/cancel", cancel, RequestView),
    Endpoint("POST", "/v1/requests/{id}/resend", resend, RequestView),
    Endpoint("POST", "/v1/requests/{id}/arrived", mark_arrived, RequestView),
    Endpoint("POST", "/v1/requests/{id}/outcome", report, RequestView, OutcomeBody),
    Endpoint("DELETE", "/v1/requests/{id}/wall", lift_wall, RequestView),
    Endpoint("POST", "/v1/redeem", redeem, RequestView, RedeemBody, counted=False, idempotent=True),
]

"""The protocol's calls and errors, under /aap."""

from typing import Any
from uuid import uuid4

from aiohttp import web
from msgspec import json

from sayso_adapters.serving import problems
from sayso_bot.web.aap import models
from sayso_bot.web.api.call import Call, Endpoint
from sayso_bot.web.api.requests import wait_for
from sayso_gate import aap
from sayso_gate.errors import Refusal
from sayso_gate.records import Alias, Request, Status

BASE = "/aap/"
LONGEST_WAIT = 30

_CONFLICTS = {
    "request_ended": "already_terminal",
    "not_approved": "not_approved",
    "not_redeemed": "not_consumed",
    "token_spent": "already_consumed",
    "token_expired": "approval_expired",
    "token_invalid": "approval_expired",
    "scope_mismatch": "not_approved",
}
_TYPES = {
    401: "authentication",
    403: "authorization",
    404: "not_found",
    409: "conflict",
    429: "rate_limit",
    500: "internal",
    503: "dependency",
}


def _response(body: object, status: int, call_id: str, **headers: str) -> web.Response:
    headers |= {"X-Request-ID": call_id, "Cache-Control": "no-store"}
    return web.Response(
        body=json.encode(body), status=status, content_type="application/json", headers=headers
    )


def error_response(error: Exception) -> web.Response:
    problem, call_id = problems.problem_for(error), str(uuid4())
    status = 409 if problem.code in _CONFLICTS else problem.status
    described = {
        "type": _TYPES.get(status, "invalid_request"),
        "code": _CONFLICTS.get(problem.code, problem.code),
        "message": problem.detail,
        "request_id": call_id,
    }
    return _response({"error": described}, status, call_id, **problems.headers_for(error))


def _reply(
    call: Call,
    alias: Alias,
    request: Request,
    status: int = 200,
    submitted: dict[str, Any] | None = None,
) -> web.Response:
    """`submitted` stands in for the stored call, from which secrets may have been erased."""
    shown = models.view(alias, request, call.service.store.now()) | (submitted or {})
    return _response(shown, status, str(uuid4()))


def _reply_consumed(call: Call, alias: Alias, request: Request) -> web.Response:
    submitted = call.service.consumed.submitted(alias.id, call.service.store.now())
    return _reply(call, alias, request, submitted=submitted)


def _key(call: Call) -> str:
    if key := call.idempotency_key:
        return key
    raise Refusal("missing_idempotency_key", "This call needs an Idempotency-Key.")


async def create(call: Call) -> web.Response:
    body, key = await call.body(models.Submission), _key(call)
    made = await call.act(aap.create, body.as_ask(), body.echo, key)
    alias, request, is_new = made
    return _reply(
        call, alias, request, 201 if is_new else 200, body.echo | {"arguments": body.arguments}
    )


async def read(call: Call) -> web.Response:
    gate, wait = call.service.gate, models.duration(call.query(models.Wait).wait)
    if not wait:
        call.count()
    alias, request = await aap.own(gate.read_only(), call.caller, call.id)
    if aap.ending(alias, request, gate.store.now())[0] is Status.PENDING:
        seconds = min(wait, alias.deadline - gate.store.now()).total_seconds()
        await wait_for(call, request.id, min(seconds, LONGEST_WAIT))
        alias, request = await aap.own(gate.read_only(), call.caller, call.id)
    return _reply(call, alias, request)


async def withdraw(call: Call) -> web.Response:
    return _reply(call, *await call.act(aap.withdraw, call.id))


async def consume(call: Call) -> web.Response:
    gate, key = call.service.gate, _key(call)
    whole = call.service.consumed.submitted(call.id, gate.store.now()).get("arguments")
    alias, request = await call.act(aap.consume, call.id, gate.server_key, key, whole)
    submitted = alias.echo | {"arguments": request.asked.params}
    call.service.consumed.keep(alias.id, submitted, gate.store.now())
    return _reply_consumed(call, alias, request)


async def report(call: Call) -> web.Response:
    outcome = await call.body(models.Outcome)
    result = outcome.status == "succeeded", outcome.note or None
    return _reply_consumed(call, *await call.act(aap.report, call.id, *result))


ENDPOINTS = [
    Endpoint("POST", f"{BASE}v1/requests", create, None),
    Endpoint("GET", f"{BASE}v1/requests/{{id}}", read, None, counted=False),
    Endpoint("DELETE", f"{BASE}v1/requests/{{id}}", withdraw, None),
    Endpoint("POST", f"{BASE}v1/requests/{{id}}/consume", consume, None, counted=False),
    Endpoint("POST", f"{BASE}v1/requests/{{id}}/outcome", report, None),
]

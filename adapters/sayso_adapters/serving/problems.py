"""Every error as an RFC 9457 problem. This is the one place that maps a code to a status."""

import json
import logging
import math
from http import HTTPStatus
from uuid import uuid4

from aiohttp import web
from msgspec import Struct, to_builtins

from sayso_adapters.store.engine import OutOfDate, StoreError
from sayso_gate.errors import Code, Refusal

CONTENT_TYPE = "application/problem+json"

_STATUS: dict[Code, int] = {
    "malformed": 400,
    "missing_idempotency_key": 400,
    "unauthenticated": 401,
    "not_found": 404,
    "too_slow": 408,
    "request_ended": 409,
    "request_changed": 409,
    "idempotency_conflict": 409,
    "not_redeemed": 409,
    "outcome_conflict": 409,
    "too_large": 413,
    "invalid": 422,
    "rate_limited": 429,
    "too_many_pending": 429,
    "too_many_cards": 429,
}
_RETRYABLE = (408, 429, 503)

log = logging.getLogger(__name__)


class Problem(Struct, kw_only=True):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    retryable: bool
    ref: str | None = None


def problem_for(error: Exception) -> Problem:
    ref = None
    if isinstance(error, Refusal):
        status, code, detail = _STATUS.get(error.code, 403), str(error.code), error.detail
    elif isinstance(error, web.HTTPException):
        status, code = error.status, HTTPStatus(error.status).name.lower()
        detail = "There is no such call, or its id is not a UUID. /openapi.json lists them."
    else:
        ref = uuid4().hex[:12]
        if isinstance(error, StoreError):
            log.error("ref %s: %s", ref, error)
            status, code, detail = 503, "store_unavailable", "The gate's store is unavailable."
            if isinstance(error, OutOfDate):
                code = "replica_out_of_date"
                detail = "This replica's config or keys are out of date."
        else:
            log.error("ref %s: unexpected error", ref, exc_info=error)
            status, code, detail = 500, "internal", "Something went wrong."
        detail += f" The gate's log explains it under ref {ref}."
    title, retryable = HTTPStatus(status).phrase, status in _RETRYABLE
    return Problem(
        title=title, status=status, code=code, detail=detail, retryable=retryable, ref=ref
    )


def headers_for(error: Exception) -> dict[str, str]:
    if isinstance(error, web.HTTPMethodNotAllowed):
        return {"Allow": error.headers["Allow"]}
    if isinstance(error, Refusal) and error.retry_after:
        return {"Retry-After": str(math.ceil(error.retry_after))}
    if isinstance(error, Refusal) and error.code == "unauthenticated":
        return {"WWW-Authenticate": "Bearer"}
    return {}


def response_for(error: Exception) -> web.Response:
    problem = problem_for(error)
    return web.Response(
        status=problem.status,
        body=json.dumps(to_builtins(problem)).encode(),
        content_type=CONTENT_TYPE,
        headers=headers_for(error),
    )

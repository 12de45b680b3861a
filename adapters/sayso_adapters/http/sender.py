"""Sends a declared HTTP request, through the network guard."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic_core import from_json

from sayso_adapters.http.target import HttpCall, HttpTarget, OAuth
from sayso_adapters.mail.sender import compose
from sayso_adapters.network.guarded import (
    Fetched,
    Forbidden,
    InDoubt,
    Misconfigured,
    NotSent,
    fetch,
)
from sayso_adapters.network.redaction import Redactor
from sayso_adapters.targets.context import SendContext, fits_a_header
from sayso_adapters.targets.failures import failed_in_tls
from sayso_config.targets.base import schema_problem
from sayso_config.values import token_prefix_for
from sayso_gate.action import Action
from sayso_gate.errors import Refusal
from sayso_gate.link.attempts import AttemptResult, AttemptStatus

_FORM = "application/x-www-form-urlencoded"
_TOKEN_SECONDS = 12


class _Stopped(Exception):
    def __init__(self, status: AttemptStatus, detail: str | None) -> None:
        self.outcome = AttemptResult(status, detail)


async def send(context: SendContext, target: HttpTarget) -> AttemptResult:
    call = target.render(context.params)
    content_type, body = _encoded(call, context.key)
    headers = {"Content-Type": content_type} if content_type else {}
    headers |= target.headers
    if target.idempotency_header:
        headers[target.idempotency_header] = context.key
    try:
        if target.credentials:
            headers[target.token_header] = await _credential(context, target)
        answer = await fetch(
            call.method,
            call.url,
            network=context.network,
            headers=headers,
            body=body,
            follow_redirects=target.follow_redirects,
            ca_file=context.folder / target.ca_file if target.ca_file else None,
        )
    except _Stopped as stopped:
        return stopped.outcome
    except Forbidden:
        return AttemptResult(
            AttemptStatus.BLOCKED, "The network guard refused its address; see [network]."
        )
    except NotSent as error:
        return _not_sent("the target", error)
    except InDoubt as error:
        cause = f" {error.tls.sentence('the target')}" if error.tls else ""
        return AttemptResult(
            AttemptStatus.IN_DOUBT, f"The request went out, and no final answer came.{cause}"
        )
    return _outcome(answer, target, Redactor(context.secrets.values()))


def _not_sent(server: str, error: NotSent | InDoubt) -> AttemptResult:
    if isinstance(error, Misconfigured):
        return AttemptResult(AttemptStatus.BLOCKED, str(error))
    if error.tls:
        return failed_in_tls(server, error.tls)
    return AttemptResult(AttemptStatus.NOT_SENT, f"{server.capitalize()} could not be reached.")


def _encoded(call: HttpCall, key: str) -> tuple[str | None, bytes | None]:
    if call.mail:
        return "message/rfc822", compose(call.mail, key).as_bytes()
    if call.form is not None:
        fields = {k: v if isinstance(v, str) else json.dumps(v) for k, v in call.form.items()}
        return _FORM, urlencode(fields).encode()
    if call.body is not None:
        return "application/json", json.dumps(call.body).encode()
    return None, None


async def _credential(context: SendContext, target: HttpTarget) -> str:
    if target.oauth:
        token = context.secrets["access token"] = await _access_token(context, target, target.oauth)
    else:
        [token] = context.secrets.values()
    if not fits_a_header(token):
        raise _Stopped(AttemptStatus.BLOCKED, "Its credential is not one line of ASCII.")
    return token_prefix_for(target.token_header, target.token_prefix) + token


async def _access_token(context: SendContext, target: HttpTarget, oauth: OAuth) -> str:
    """Fetched for each attempt and never stored. Whatever fails here, nothing was sent."""
    form = {
        "grant_type": "refresh_token",
        "client_id": oauth.client_id,
        "client_secret": context.secrets[oauth.client_secret],
        "refresh_token": context.secrets[oauth.refresh_token],
    }
    try:
        async with asyncio.timeout(_TOKEN_SECONDS):
            answer = await fetch(
                "POST",
                oauth.token_url,
                network=context.network,
                headers={"Content-Type": _FORM},
                body=urlencode(form).encode(),
                ca_file=context.folder / target.ca_file if target.ca_file else None,
            )
    except (NotSent, InDoubt) as error:
        result = _not_sent("the token server", error)
        raise _Stopped(result.status, result.detail) from None
    except TimeoutError:
        raise _Stopped(AttemptStatus.NOT_SENT, "The token server did not answer.") from None
    match answer.status, _parsed(answer.body or b""):
        case 200, {"access_token": str(token)} if token:
            return token
    status = (
        AttemptStatus.NOT_SENT
        if answer.status == 429 or answer.status >= 500
        else AttemptStatus.REFUSED
    )
    raise _Stopped(status, f"The token server gave no access token (HTTP {answer.status}).")


def _outcome(answer: Fetched, target: HttpTarget, redact: Redactor) -> AttemptResult:
    """An error's body is never passed on: `select` was not written for it."""
    said = f"The target answered HTTP {answer.status}."
    if answer.status == 429:
        return AttemptResult(AttemptStatus.NOT_SENT, said, retry_after=_retry_after(answer.headers))
    # A 302 or 303 is also how a form says that it has acted.
    if answer.status >= 500 or answer.status in (302, 303):
        return AttemptResult(AttemptStatus.IN_DOUBT, said)
    if answer.status >= 300:
        return AttemptResult(AttemptStatus.REFUSED, said)
    if answer.body is None:
        return AttemptResult(
            AttemptStatus.SENT, "Its answer was too large or cut off, and is withheld."
        )
    # Redacted before `select`, which could otherwise reshape a secret past recognition.
    result = redact(_parsed(answer.body))
    try:
        result = jmespath.search(target.select, result) if target.select else result
        Action.of("result", {"result": result})  # it is stored and served like params
    except (JMESPathError, TypeError, ValueError, Refusal):
        return AttemptResult(
            AttemptStatus.SENT, "Its answer could not be selected from, and is withheld."
        )
    if target.result and schema_problem(target.result, result):
        return AttemptResult(
            AttemptStatus.SENT, "Its answer does not fit the target's schema, and is withheld."
        )
    return AttemptResult(AttemptStatus.SENT, result=result)


def _parsed(body: bytes) -> Any:
    try:
        return from_json(body, allow_inf_nan=False)
    except ValueError:
        return body.decode(errors="replace") or None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    seconds = headers.get("Retry-After", "")
    return float(seconds) if seconds.isascii() and seconds.isdecimal() else None

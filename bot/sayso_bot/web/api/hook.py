"""The call with which a coding agent's hook asks. A tool waits for it, so it does all it can."""

from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct
from pydantic import Field

from sayso_adapters.serving.request_view import RequestView
from sayso_bot.web.api.call import Call, Endpoint, reply
from sayso_bot.web.api.models import AskBody, Folder
from sayso_bot.web.api.requests import ask_from
from sayso_bot.web.api.views import view
from sayso_gate import auth
from sayso_gate.approval.at_once import ask_and_spend
from sayso_gate.starter import inquiring


class ToolCallBody(AskBody):
    home: Folder | None = Field(None, description="Left out once the inquiry has been answered.")


class ToolCallView(Struct):
    may_approve: bool = False
    inquiry: Annotated[Any, Meta(description="Null, or questions in a form that may change.")] = (
        None
    )
    request: RequestView | None = None
    is_new: bool = False
    is_spent: bool = False


async def ask(call: Call) -> web.Response:
    """Ask about a tool call, and spend a yes that needs no person. Only sayso's hook needs this.

    Nothing is asked for a caller who may approve, or if the gate has an inquiry about the files.
    """
    body, gate = await call.body(ToolCallBody), call.service.gate
    if auth.may_approve(gate.rules, call.caller):
        return reply(ToolCallView(may_approve=True))
    ask = ask_from(body, call.idempotency_key)
    if body.home and (inquiry := await inquiring.about(gate, call.caller, ask.action, body.home)):
        return reply(ToolCallView(inquiry=inquiry))
    (request, is_new), is_spent = await call.act(ask_and_spend, ask)
    return reply(ToolCallView(request=view(call, request), is_new=is_new, is_spent=is_spent))


ENDPOINTS = [Endpoint("POST", "/v1/hook/call", ask, ToolCallView, ToolCallBody, idempotent=True)]

"""The call that a coding agent's hook makes before each ask."""

from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct

from sayso_bot.web.api.call import Call, Endpoint, reply
from sayso_bot.web.api.models import Body, Folder, Word
from sayso_gate.action import Action
from sayso_gate.starter import inquiring


class ToolCallBody(Body):
    action: Word
    params: dict[str, Any]
    home: Folder


class InquiryView(Struct):
    may_approve: bool
    inquiry: Annotated[Any, Meta(description="Null, or questions in a form that may change.")]


async def inquire(call: Call) -> web.Response:
    """What the gate wants to know about a tool call's files. Only sayso's own hook needs this."""
    body, gate = await call.body(ToolCallBody), call.service.gate
    action = Action.of(body.action, body.params)
    inquiry = await inquiring.about(gate, call.caller, action, body.home)
    return reply(InquiryView(inquiring.may_approve(gate, call.caller), inquiry))


ENDPOINTS = [Endpoint("POST", "/v1/hook/inquiry", inquire, InquiryView, ToolCallBody)]

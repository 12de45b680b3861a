"""The calls for questions and notices. Each is a request, and is read and cancelled like one."""

from typing import Annotated

from aiohttp import web
from msgspec import json
from pydantic import Field

from sayso_adapters.serving.request_view import RequestView
from sayso_bot.web.api.call import Call, Endpoint, reply
from sayso_bot.web.api.models import Body, Flag, NewRequestBody, Note, Text
from sayso_bot.web.api.requests import ask_for, submit
from sayso_bot.web.api.views import view
from sayso_gate.approval import answering
from sayso_gate.kinds import question as kind
from sayso_gate.params import without_credentials


class DescribedChoice(Body):
    label: Text
    description: Text = ""


class QuestionBody(NewRequestBody):
    text: Text = Field(description=f"Up to {kind.LONGEST_QUESTION:,} characters.")
    choices: Annotated[list[Text | DescribedChoice], Field(max_length=kind.MOST_CHOICES)] | None = (
        Field(None, description="A person can always write an answer instead.")
    )
    multiple: Flag = Field(False, description="Lets the person pick several choices.")


class NoticeBody(NewRequestBody):
    text: Text = Field(description=f"It is masked, and cut at {kind.LONGEST_NOTICE:,} characters.")
    reply: Flag = Field(False, description="Keeps it pending, so that a person can reply.")


class AnswerBody(Body):
    text: Note = ""
    chosen: list[Annotated[int, Field(strict=True)]] = Field(
        [], max_length=kind.MOST_CHOICES, description="The numbers of choices, which start at 1."
    )


async def ask_question(call: Call) -> web.Response:
    """Ask a person a question. 201 for a new one; 200 for one that was joined or replayed."""
    body = await call.body(QuestionBody)
    options = [
        kind.Option(each) if isinstance(each, str) else kind.Option(each.label, each.description)
        for each in body.choices or ()
    ]
    action = kind.question(body.text, options, multiple=body.multiple)
    return await submit(call, ask_for(action, body, call.idempotency_key))


async def send_notice(call: Call) -> web.Response:
    """Tell a person something. It is `posted` at once, unless it waits for a `reply`."""
    body = await call.body(NoticeBody, has_token=True)  # in the text, one is masked instead
    action = kind.notice(body.text, takes_reply=body.reply)
    without_credentials(json.encode([action.params, body.model_dump(exclude={"text"})]))
    return await submit(call, ask_for(action, body, call.idempotency_key))


async def answer(call: Call) -> web.Response:
    """Answer a question, or reply to a notice. For human approvers. The first answer stands."""
    body = await call.body(AnswerBody)
    given = answering.Reply("api", body.text, tuple(body.chosen))
    return reply(view(call, await call.act(answering.answer, call.id, given)))


ENDPOINTS = [
    *(
        Endpoint("POST", path, handler, RequestView, body, statuses=(200, 201), idempotent=True)
        for path, handler, body in (
            ("/v1/questions", ask_question, QuestionBody),
            ("/v1/notices", send_notice, NoticeBody),
        )
    ),
    Endpoint("POST", "/v1/requests/{id}/answer", answer, RequestView, AnswerBody),
]

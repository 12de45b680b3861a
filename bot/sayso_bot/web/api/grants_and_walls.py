"""The calls about what outlasts a request, grants and walls, and about many requests at once."""

from datetime import datetime
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct
from pydantic import Field

from sayso_bot.web.api.call import Call, Endpoint, reply
from sayso_bot.web.api.models import Body, Note, Word
from sayso_gate.approval import batches, grants
from sayso_gate.approval.deciding import Answer, Verdict
from sayso_gate.cards.card import Card
from sayso_gate.errors import Refusal
from sayso_gate.records import Status
from sayso_gate.risk import Risk


class Shown(Body):
    id: Word
    digest: Word
    risk: Risk | None = None


class BatchBody(Body):
    verdict: Verdict
    items: Annotated[list[Shown], Field(max_length=batches.LARGEST)]
    note: Note | None = None


class BatchItem(Struct, kw_only=True):
    id: str
    status: Annotated[Status | None, Meta(description="Null if the answer was refused.")] = None
    code: str | None = None
    detail: str | None = None


class BatchResult(Struct, kw_only=True):
    items: list[BatchItem]
    summary: Annotated[str, Meta(description="What the batch did, in words.")]


# Clients that are generated from the OpenAPI document know these two by name.
class StandingView(Struct, kw_only=True):
    id: Annotated[str, Meta(description="Of the request that it came from.")]
    requester: str
    digest: str
    summary: str
    by: str | None
    until: datetime
    reach: Annotated[str, Meta(description="What it covers or stops now, in words.")]
    session: Annotated[str | None, Meta(description="With which it ends, if sooner.")] = None
    uses: Annotated[int | None, Meta(description="How many asks a grant has approved.")] = None
    last_used_at: datetime | None = None


class StandingList(Struct, kw_only=True):
    items: list[StandingView]
    paused: Annotated[
        list[StandingView],
        Meta(description="Grants that approve nothing now. `reach` says why."),
    ] = []


def _view(card: Card, by: str | None, until: datetime, reach: str) -> StandingView:
    request = card.request
    return StandingView(
        id=request.id,
        requester=request.requester,
        digest=request.asked.digest,
        summary=card.summary,
        by=by,
        until=until,
        reach=reach,
    )


def _denier(card: Card) -> str | None:
    return card.request.decision.by if card.request.decision else None


async def decide_batch(call: Call) -> web.Response:
    """Give one verdict to the listed requests, each under the digest that it was shown with."""
    body = await call.body(BatchBody)
    shown = [batches.Shown(item.id, item.digest, item.risk) for item in body.items]
    answer = Answer(body.verdict, "api", note=body.note)
    results = await batches.decide_each(call.service.gate, call.caller, shown, answer)
    items = [
        BatchItem(id=request_id, code=result.code, detail=result.detail)
        if isinstance(result, Refusal)
        else BatchItem(id=request_id, status=result.status)
        for request_id, result in results.items()
    ]
    return reply(BatchResult(items=items, summary=batches.summary(results)))


async def list_grants(call: Call) -> web.Response:
    """The standing grants that cover you, or requests that you may decide."""
    listed = StandingList(items=[])
    for grant, card, reach, why_paused in await call.view.grants():
        view = _view(card, grant.giver, grant.until, why_paused or reach)
        view.uses, view.last_used_at = grant.uses, grant.last_used_at
        if grant.offer:  # the card's own lines would tell of a narrower reach
            view.summary, view.session = f"{card.verb} {card.subject}", grant.session
        (listed.paused if why_paused else listed.items).append(view)
    return reply(listed)


async def revoke_grant(call: Call) -> web.Response:
    """End the grant that was given with this request. Answers with those that are left."""
    await call.act(grants.revoke, call.id)
    return await list_grants(call)


async def list_walls(call: Call) -> web.Response:
    """The walls that stand before you, or before requests that you may decide."""
    items = [
        _view(card, _denier(card), wall.until, wall.reach) for wall, card in await call.view.walls()
    ]
    return reply(StandingList(items=items))


ENDPOINTS = [
    Endpoint("POST", "/v1/decisions", decide_batch, BatchResult, BatchBody),
    Endpoint("GET", "/v1/grants", list_grants, StandingList),
    Endpoint("DELETE", "/v1/grants/{id}", revoke_grant, StandingList),
    Endpoint("GET", "/v1/walls", list_walls, StandingList),
]

"""What an approver reads."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from sayso_adapters.store.engine import StoreError
from sayso_bot.web.inbox.call import ID, PageCall
from sayso_bot.web.inbox.editor import fields
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.walls import Standing
from sayso_gate.auth import derive
from sayso_gate.cards.body import body
from sayso_gate.cards.card import BODY_START, Card
from sayso_gate.cards.editing import Field
from sayso_gate.errors import Refusal
from sayso_gate.history import Filter
from sayso_gate.link import inbound
from sayso_gate.principal import Kind
from sayso_gate.records import Message, Request, Status
from sayso_gate.view import PENDING, RECENT, ShownGrant

PAGE = 50
MOST_NOTICES = 10
REREAD_SECONDS = 15  # a wall or a grant runs out with no entry in the audit log

_UNKNOWN_SENDS = Filter(unknown_send=True)


@dataclass(frozen=True, slots=True)
class ShownCard:
    card: Card
    body: str
    is_whole: bool  # Approve appears only then
    editor: list[Field]
    wall: Standing | None
    grant: ShownGrant | None


async def _shown(call: PageCall, request: Request, *, whole: bool = False) -> ShownCard:
    view = call.view
    card = await view.card(request)
    is_whole = whole or len(card.body_start) < BODY_START
    return ShownCard(
        card,
        card.body if whole else card.body_start if is_whole else card.body_start[:600] + "…",
        is_whole,
        fields(card) if is_whole and Choice.EDIT in card.choices else [],
        await view.wall(request) if Choice.LIFT in card.choices else None,
        await view.grant(request) if request.status is Status.APPROVED else None,
    )


async def _mark_seen(call: PageCall, requests: Iterable[Request]) -> None:
    with suppress(StoreError):  # a full disk must not hide what waits
        await call.view.mark_seen(requests)


async def _list(call: PageCall, requests: list[Request], named: str) -> list[ShownCard]:
    """With those that the query names under `named`, which may have ended."""
    by_id = {request.id: request for request in requests}
    for request_id in re.findall(ID, call.query.get(named, ""))[: 2 * PAGE]:
        try:
            by_id[request_id] = await call.view.request(request_id)
        except Refusal:
            continue
    await _mark_seen(call, by_id.values())
    # Oldest first, so that an arrival never moves a button that is about to be pressed.
    return [await _shown(call, by_id[each]) for each in sorted(by_id)]


async def _held_messages(call: PageCall) -> list[Message]:
    return await inbound.in_triage(call.service.store.state, call.service.gate.rules, call.person)


async def _recent_notices(call: PageCall) -> list[Card]:
    posted = (await call.view.page(Filter(Status.POSTED), MOST_NOTICES)).requests
    since = call.service.store.now() - RECENT
    return [call.view.short_card(each) for each in posted if each.created_at > since]


async def pending(call: PageCall, problem: str | None = None) -> web.Response:
    view = call.view
    requests, older = await view.pending(PAGE, call.cursor)
    return call.page(
        "pending",
        409 if problem else 200,
        problem=problem,
        cards=await _list(call, requests, "done"),
        total=await view.count(PENDING),
        notices=await _recent_notices(call),
        before=call.cursor,
        older=older,
        unknown=await view.count(_UNKNOWN_SENDS),
        held=len(await _held_messages(call)),
    )


async def cards(call: PageCall) -> web.Response:
    """For an open page, those of its cards that its list no longer holds."""
    return call.page("cards", cards=await _list(call, [], "ids"))


async def request_page(
    call: PageCall, problem: str | None = None, typed: dict[str, str] | None = None
) -> web.Response:
    request = await call.view.request(call.id)
    await _mark_seen(call, [request])
    shown = await _shown(call, request, whole=True)
    status = 409 if problem else 200
    unedited = request.unedited and body(request.unedited)
    return call.page(
        "request", status, shown=shown, unedited=unedited, problem=problem, typed=typed or {}
    )


async def controls(call: PageCall) -> web.Response:
    view, principals = call.view, call.service.gate.rules.principals
    return call.page(
        "controls",
        grants=await view.grants(),
        walls=await view.walls(),
        budgets=await view.budgets(),
        agents=[name for name, each in principals.items() if each.kind is not Kind.HUMAN],
        may_thaw=view.may_thaw,
    )


async def attention(call: PageCall) -> web.Response:
    unknown, older = await call.view.page(_UNKNOWN_SENDS, PAGE, call.cursor)
    return call.page(
        "attention",
        cards=await _list(call, unknown, "done"),
        total=await call.view.count(_UNKNOWN_SENDS),
        before=call.cursor,
        older=older,
        held=await _held_messages(call),
    )


async def changes(call: PageCall) -> web.Response:
    """The freezes, and a mark that differs once anything may have changed, in any process.

    Each tab asks for this once a second. Streams would use up a browser's six connections.
    """
    store = call.service.store
    seq, period = (await store.state.audit_head()).seq, store.now().timestamp() // REREAD_SECONDS
    response = call.page("frozen")
    response.etag = derive(call.service.gate.server_key, "changes", f"{seq} {period}")
    return response

"""What an approver reads."""

import asyncio
import re
from dataclasses import dataclass

from aiohttp import web

from sayso_adapters.store.engine import StoreError
from sayso_bot.web.inbox.call import HEADERS, PageCall, session_of
from sayso_gate import sessions
from sayso_gate.cards.card import BODY_START, Card
from sayso_gate.errors import Refusal
from sayso_gate.history import Filter
from sayso_gate.link import inbound
from sayso_gate.principal import Kind
from sayso_gate.records import Message, Request
from sayso_gate.view import PENDING

PAGE = 50
LIVE_SECONDS = 0.3
KEEPALIVE_TICKS = 60

_UNKNOWN_SENDS = Filter(unknown_send=True)


@dataclass(frozen=True, slots=True)
class ShownCard:
    card: Card
    body: str
    is_whole: bool  # Approve appears only then


async def _shown(call: PageCall, request: Request, *, whole: bool) -> ShownCard:
    card = await call.view.card(request)
    is_whole = whole or len(card.body_start) < BODY_START
    body = card.body if whole else card.body_start if is_whole else card.body_start[:600] + "…"
    return ShownCard(card, body, is_whole)


def _cursor(call: PageCall) -> str:
    before = call.query.get("before", "")
    return before if re.fullmatch(r"[0-9a-f-]{36}", before) else ""


async def _held_messages(call: PageCall) -> list[Message]:
    return await inbound.in_triage(call.service.store.state, call.service.gate.rules, call.person)


async def pending(call: PageCall, problem: str | None = None) -> web.Response:
    view = call.view
    requests, older = await view.pending(PAGE, _cursor(call))
    return call.page(
        "pending",
        409 if problem else 200,
        problem=problem,
        # Oldest first, so that an arrival never moves a button that is about to be pressed.
        cards=[await _shown(call, request, whole=False) for request in reversed(requests)],
        total=await view.count(PENDING),
        older=older,
        done=await _just_done(call),
        freezes=await view.freezes(),
        unknown=await view.count(_UNKNOWN_SENDS),
        held=len(await _held_messages(call)),
    )


async def _just_done(call: PageCall) -> Card | None:
    try:
        return call.view.short_card(await call.view.request(call.query["done"]))
    except (KeyError, Refusal):
        return None


async def request_page(
    call: PageCall, problem: str | None = None, status: int = 200
) -> web.Response:
    shown = await _shown(call, await call.view.request(call.http.match_info["id"]), whole=True)
    typed = {name: call.field(name) for name in ("note", "params")}
    return call.page("request", status, shown=shown, problem=problem, typed=typed)


async def controls(call: PageCall) -> web.Response:
    view, principals = call.view, call.service.gate.rules.principals
    return call.page(
        "controls",
        grants=await view.grants(),
        walls=await view.walls(),
        freezes=await view.freezes(),
        agents=[name for name, each in principals.items() if each.kind is not Kind.HUMAN],
        may_thaw=view.may_thaw,
    )


async def attention(call: PageCall) -> web.Response:
    unknown = (await call.view.page(_UNKNOWN_SENDS, PAGE)).requests
    return call.page(
        "attention",
        cards=[await _shown(call, request, whole=False) for request in unknown],
        held=await _held_messages(call),
    )


async def events(call: PageCall) -> web.StreamResponse:
    """Says that something has changed, and never what. Any process's change moves the audit log."""
    service = call.service
    headers = {**HEADERS, "Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
    stream = web.StreamResponse(headers=headers)
    await stream.prepare(call.http)
    seen, quiet = None, 0
    try:
        while not service.waiters.closed:
            await sessions.by_session(service.gate.read_only(), session_of(call.http))
            head, quiet = (await service.store.state.audit_head()).seq, quiet + 1
            if head != seen or quiet > KEEPALIVE_TICKS:
                await stream.write(b"data: changed\n\n" if head != seen else b":\n\n")
                seen, quiet = head, 0
            await asyncio.sleep(LIVE_SECONDS)
    except (Refusal, StoreError, ConnectionError):
        pass  # the browser tries again, and is then told why
    return stream

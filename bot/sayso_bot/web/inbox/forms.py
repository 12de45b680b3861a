"""What an approver does. Each of these calls a rule of the gate, and says what came of it."""

import re
from datetime import datetime, timedelta

from aiohttp import web
from msgspec.structs import replace

from sayso_bot.web.inbox import editor, pages
from sayso_bot.web.inbox.call import PageCall, is_in_place
from sayso_bot.web.inbox.formats import whom
from sayso_gate.approval import answering, batches, freezing, grants, walls
from sayso_gate.approval.deciding import Answer, Verdict, decide
from sayso_gate.errors import Refusal
from sayso_gate.link import attempts, inbound
from sayso_gate.records import EVERYONE
from sayso_gate.risk import Risk

VIA = "inbox"


def _answer(call: PageCall) -> Answer:
    given = Answer(Verdict.DENY, VIA, call.field("digest"), call.field("note").strip() or None)
    match call.field("do").split():
        case ["deny"]:
            return given
        case ["approve"]:
            grant = None
        case ["grant", minutes] if minutes in map(str, grants.OFFERED):
            grant = timedelta(minutes=int(minutes))
        case ["offer", offer]:
            given, grant = replace(given, offer=offer), None
        case _:
            raise Refusal("invalid", "Press one of the buttons.")
    return replace(
        given,
        verdict=Verdict.APPROVE,
        grant=grant,
        risk=_risk(call.field("risk")),
        confirmed=bool(call.field("confirmed")),
    )


def _risk(name: str) -> Risk | None:
    try:
        return Risk(name) if name else None
    except ValueError:
        raise Refusal("invalid", "This form names no known risk. Reload the page.") from None


def _version(call: PageCall) -> int | None:
    shown = call.field("shown")
    return int(shown) if re.fullmatch("[0-9]{1,9}", shown) else None


async def answer(call: PageCall) -> web.Response:
    view, typed = call.view, editor.typed_in(dict(call.form))
    try:
        given = _answer(call)
        # What stands in the editor is what is approved, whichever button is pressed.
        if typed and given.verdict is Verdict.APPROVE:
            card = view.short_card(await view.request(call.id))
            given = replace(given, params=editor.edited_params(card, typed))
        request = await call.service.gate.act(decide, call.person, call.id, given)
    except Refusal as refusal:
        if typed and refusal.code == "request_changed":
            refusal.detail += " Your edit is kept: if you approve it, it replaces what is shown."
        if is_in_place(call.http):
            raise
        return await pages.request_page(call, refusal.detail, typed | {"note": call.field("note")})
    sentence = view.short_card(request).status_line
    if given.grant and (shown := await view.grant(request)):
        length = grants.OFFERED[given.grant // timedelta(minutes=1)]
        sentence += f" A grant stands for {length}: {shown.reach}"
    elif given.offer and (shown := await view.grant(request)):
        sentence += f" {shown.reach}"
    return call.done(sentence, "/", request.id)


async def reply(call: PageCall) -> web.Response:
    """To a question or a notice."""
    numbers = [value for name, value in call.form if name == "chosen"]
    if not all(re.fullmatch("[0-9]{1,9}", number) for number in numbers):
        raise Refusal("invalid", "This form names no known choice. Reload the page.")
    typed = call.field("text").rstrip()
    given = answering.Reply(VIA, typed, tuple(map(int, numbers)))
    try:
        request = await call.service.gate.act(answering.answer, call.person, call.id, given)
    except Refusal as refusal:
        if is_in_place(call.http):
            raise
        return await pages.request_page(call, refusal.detail, {"text": typed})
    return call.done(call.view.short_card(request).status_line, "/", request.id)


async def answer_batch(call: PageCall) -> web.Response:
    form = dict(call.form)
    ticked = [f"{value}  ".split(" ")[:3] for name, value in call.form if name == "item"]
    shown = [
        batches.Shown(id, digest, _risk(risk), form.get(f"note.{id}"), f"edited.{id}" in form)
        for id, digest, risk in ticked
    ]
    results = await batches.decide_each(call.service.gate, call.person, shown, _answer(call))
    summary = batches.summary(results)
    if results and not any(isinstance(each, Refusal) for each in results.values()):
        return call.done(summary, "/")
    if is_in_place(call.http):
        raise Refusal("request_changed", summary)
    return await pages.pending(call, summary)


async def lift(call: PageCall) -> web.Response:
    shown = call.field("shown") or None
    request = await call.service.gate.act(walls.lift, call.person, call.id, shown)
    return call.done(f"The wall is lifted. {request.requester} may ask again.", "/standing")


async def revoke(call: PageCall) -> web.Response:
    await call.service.gate.act(grants.revoke, call.person, call.id)
    return call.done("The grant is revoked, with its unspent approvals.", "/standing")


async def resend(call: PageCall) -> web.Response:
    await call.service.gate.act(attempts.resend, call.person, call.id, _version(call))
    return call.done("It was queued to be sent again.", "/attention", call.id)


async def arrived(call: PageCall) -> web.Response:
    await call.service.gate.act(attempts.mark_arrived, call.person, call.id, _version(call))
    return call.done("It is marked as arrived.", "/attention", call.id)


async def release(call: PageCall) -> web.Response:
    message = await call.service.gate.act(inbound.release, call.person, call.id)
    return call.done(f"Released to {message.box}.", "/attention")


async def discard(call: PageCall) -> web.Response:
    await call.service.gate.act(inbound.discard, call.person, call.id)
    return call.done("Discarded.", "/attention")


async def freeze(call: PageCall) -> web.Response:
    scope = call.field("scope") or EVERYONE
    if scope == EVERYONE and call.field("question"):  # the script asks it, and leaves it out
        return call.page("confirm_freeze")
    await freezing.freeze_all(call.service.gate, call.person, scope)
    return call.done(f"You froze {whom(scope)}.", "/standing")


async def thaw(call: PageCall) -> web.Response:
    scope, shown = call.field("scope"), call.field("shown")
    try:
        shown_at = datetime.fromisoformat(shown) if shown else None
    except ValueError:
        raise Refusal("invalid", "This form names no known freeze. Reload the page.") from None
    ended = await call.service.gate.act(freezing.thaw, call.person, scope, shown_at)
    return call.done(f"You thawed {whom(scope)}." if ended else "That was not frozen.", "/standing")


# Each of these is posted to its own name and an id.
BY_ID = (reply, lift, revoke, resend, arrived, release, discard)

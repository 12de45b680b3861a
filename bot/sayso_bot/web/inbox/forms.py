"""What an approver does. Each of these calls a rule of the gate, and shows what came of it."""

from datetime import timedelta

from aiohttp import web
from msgspec.structs import replace

from sayso_bot.web.inbox import pages
from sayso_bot.web.inbox.call import PageCall
from sayso_gate.approval import batches, freezing, grants, walls
from sayso_gate.approval.deciding import Answer, Verdict, decide
from sayso_gate.errors import Refusal
from sayso_gate.link import door, inbound
from sayso_gate.params import parse_params
from sayso_gate.records import EVERYONE
from sayso_gate.risk import Risk

VIA = "inbox"
_PAGE_OF = {
    **dict.fromkeys(("lift", "revoke"), "/standing"),
    **dict.fromkeys(("resend", "release", "discard"), "/attention"),
}
STEP = f"{{step:{'|'.join(_PAGE_OF)}}}"


def _answer(call: PageCall) -> Answer:
    # A browser counts a line break as one character, and then sends two.
    note = call.field("note").replace("\r\n", "\n").strip() or None
    given = Answer(Verdict.DENY, VIA, call.field("digest"), note)
    match call.field("do").split():
        case ["deny"]:
            return given
        case ["approve"]:
            grant = None
        case ["grant", minutes] if minutes in map(str, grants.OFFERED):
            grant = timedelta(minutes=int(minutes))
        case _:
            raise Refusal("invalid", "Press one of the buttons.")
    # What stands in the editor is what is approved, whichever button is pressed.
    typed = call.field("params")
    return replace(
        given,
        verdict=Verdict.APPROVE,
        params=parse_params(typed) if typed else None,
        grant=grant,
        risk=_risk(call.field("risk")),
        confirmed=bool(call.field("confirmed")),
    )


def _risk(name: str) -> Risk | None:
    try:
        return Risk(name) if name else None
    except ValueError:
        raise Refusal("invalid", "This form names no known risk. Reload the page.") from None


async def answer(call: PageCall) -> web.Response:
    try:
        request_id = call.http.match_info["id"]
        await call.service.gate.act(decide, call.person, request_id, _answer(call))
    except Refusal as refusal:
        return await pages.request_page(call, refusal.detail, 409)  # with what was typed
    return call.go(f"/?done={request_id}")


async def answer_batch(call: PageCall) -> web.Response:
    ticked = [f"{value}  ".split(" ") for name, value in call.form if name == "item"]
    shown = [batches.Shown(each[0], each[1], _risk(each[2])) for each in ticked]
    answer = _answer(call)
    results = await batches.decide_each(call.service.gate, call.person, shown, answer)
    if refused := [each.detail for each in results.values() if isinstance(each, Refusal)]:
        problem = f"{len(refused)} of {len(results)} did not count. {refused[0]}"
        return await pages.pending(call, problem)
    return call.go("/")


async def step(call: PageCall) -> web.Response:
    """A button that needs nothing but an id."""
    act, person, named = call.service.gate.act, call.person, call.http.match_info["id"]
    match call.http.match_info["step"]:
        case "lift":
            await act(walls.lift, person, named)
        case "revoke":
            await act(grants.revoke, person, named)
        case "resend":
            await act(door.resend, person, named)
        case "release":
            await act(inbound.release, person, named)
        case "discard":
            await act(inbound.discard, person, named)
    return call.go(_PAGE_OF[call.http.match_info["step"]])


async def freeze(call: PageCall) -> web.Response:
    await freezing.freeze_all(call.service.gate, call.person, call.field("scope") or EVERYONE)
    return call.go("/standing")


async def thaw(call: PageCall) -> web.Response:
    await call.service.gate.act(freezing.thaw, call.person, call.field("scope"))
    return call.go("/standing")

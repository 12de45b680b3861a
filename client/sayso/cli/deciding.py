"""The approver's verbs: approve, deny and lift. None of them ever uses the agent's key."""

import os

from sayso.cli import options
from sayso.cli.console import Console
from sayso.cli.parsing import argument, command, option
from sayso.cli.reading import approve_line, card_lines
from sayso.client import Client
from sayso.errors import Json, NotSent, Refused, Undecided
from sayso.light_typing import Any

LARGEST_BATCH = 100

note_option = option("--note", metavar="TEXT", help="Passed on to the agent.")


@command(
    argument("request_id", metavar="ID", type=options.uuid, required=False),
    note_option,
    option("--digest", metavar="DIGEST", help="Approve only if this is the request's digest."),
    option("--risk", choices=options.RISKS, help="Approve only if it is no riskier."),
    options.params_option("Approve these params instead, if the ask is editable."),
    option(
        "--grant",
        "grant_seconds",
        type=options.duration,
        metavar="TIME",
        help="Also let this agent repeat exactly this, unasked, for up to 1d.",
    ),
    option("--offer", metavar="NAME", help="Also give this one of the grants that it offers."),
)
def approve(
    console: Console, request_id: str | None, digest: str | None, risk: str | None, **answer: Any
) -> None:
    """Print a request's card and say yes to exactly that.

    With no ID, go through the pending cards and ask which one to approve.
    """
    client = console.connect("approver")
    if request_id is None:
        shown = _choose(console, client)
    else:
        shown = client.get(request_id, card=True)
        knows_params = digest is not None or answer["params"] is not None
        _show_for_approval(console, shown, knows_params=knows_params, knows_risk=bool(risk))
    digest = shown["digest"] if digest is None else digest
    request = client.decide(
        shown["id"], "approve", digest=digest, risk=risk or shown["risk"], **answer
    )
    if request["status"] == "pending":
        line = f"Recorded: {len(request['approvals'])} of {request['quorum']} approvals so far."
    else:
        line = f"{request['id']} is {request['status']}."
    console.result(request, line)


def _show_for_approval(
    console: Console, request: Json, *, knows_params: bool, knows_risk: bool
) -> None:
    """An id alone names the request as it was asked. One that has changed needs a fresh yes."""
    changes = ["has been edited"] * (request["edited"] and not knows_params)
    changes += [f"has risen to {request['risk']} risk"] * (
        request["risk_raised"] and not knows_risk
    )
    if not changes or request["status"] != "pending":
        console.say(*card_lines(request))
        return
    changed = f"It {' and '.join(changes)} since it was asked."
    if not os.isatty(0):
        console.say(*card_lines(request))
        fix = f"Read the card above, then run: {approve_line(request)}"
        raise Refused("request_changed", f"Nothing was approved. {changed} {fix}")
    if not console.confirm(f"{changed} Approve it as shown above?", *card_lines(request)):
        raise Undecided("not_confirmed", "Nothing was approved.")


def _needs_a_terminal(request: Json) -> bool:
    """A y from a pipe was written before this card, maybe for the request as it was asked."""
    return bool(request["edited"] or request["risk_raised"]) and not os.isatty(0)


def _choose(console: Console, client: Client) -> Json:
    # Even a lone request needs a yes: an agent may have swapped it since the approver last looked.
    request = None
    for request in client.pending():
        if _needs_a_terminal(request):
            console.say(_left_out_line(request))
        elif console.confirm(f"Approve {request['id']}?", *card_lines(request)):
            return request
    if request is None:
        raise Undecided("nothing_pending", "Nothing is pending.")
    raise Undecided("not_confirmed", "Nothing was approved. Answer y, or run: sayso approve ID")


@command(options.request_id, note_option)
def deny(console: Console, request_id: str, note: str | None) -> None:
    """Say no. The same ask is then refused for a while."""
    request = console.connect("approver").decide(request_id, "deny", note=note)
    console.result(request, f"{request['id']} is {request['status']}.")


@command(
    argument("verdict", choices=["approve", "deny"]),
    option("--agent", metavar="NAME", help="Only this agent's requests."),
    note_option,
)
def batch(console: Console, verdict: str, agent: str | None, note: str | None) -> None:
    """Print the pending cards and, on a y, answer exactly those."""
    client = console.connect("approver")
    shown: list[Json] = []
    left_out = []
    for each in client.pending():
        if agent not in (None, each["requester"]):
            continue
        can_approve = "batch" in each["card"]["choices"] and not _needs_a_terminal(each)
        if verdict == "deny" or can_approve:
            shown.append(each)
        else:
            left_out.append(_left_out_line(each))
        if len(shown) == LARGEST_BATCH:
            break
    if not shown:
        console.say(*left_out)
        detail = "Nothing can be approved in a batch." if left_out else "Nothing is pending."
        raise Undecided("nothing_pending", detail)
    cards = [line for request in shown for line in (*card_lines(request), "")]
    if not console.confirm(f"{verdict.title()} these {len(shown)}?", *cards, *left_out):
        raise Undecided("not_confirmed", "Nothing was decided.")
    answer = client.decide_all(shown, verdict, note=note)
    lines = [f"{item['id']}  {item['status'] or item['detail']}" for item in answer["items"]]
    if any(item["code"] for item in answer["items"]):
        console.say(*lines)
        raise Refused("partly_refused", "Some of these did not count.", answer)
    console.result(answer, *lines)


def _left_out_line(request: Json) -> str:
    is_theirs = "approve" in request["card"]["choices"]
    why = "it needs an answer of its own" if is_theirs else "you may not approve it"
    if is_theirs and _needs_a_terminal(request):
        why = "it has changed since it was asked"
    return f"Left out, since {why}: {request['id']} ({request['risk']} risk)"


@command(options.request_id)
def lift(console: Console, request_id: str) -> None:
    """Lift a denial's wall, so the agent may ask again."""
    console.result(console.connect("approver").lift(request_id), "Lifted. The agent may ask again.")


@command(options.request_id)
def resend(console: Console, request_id: str) -> None:
    """Send again what ended with an unknown outcome. Check first that it did not arrive."""
    client = console.connect("approver")
    queued = client.resend(request_id)
    console.say("It is queued again.")
    request = client.wait(queued)
    delivery = request["delivery"]
    if delivery["status"] != "sent":
        raise NotSent(
            delivery["status"], f"Its outcome is still unknown. {delivery['detail']}", request
        )
    console.result(request, "Sent.")


@command(options.request_id)
def arrived(console: Console, request_id: str) -> None:
    """Say that a send of unknown outcome did arrive. Nothing is sent again."""
    console.result(console.connect("approver").mark_arrived(request_id), "It is marked as arrived.")

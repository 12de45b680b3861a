"""Asking and waiting from a command line: progress, and cleaning up after an interrupt."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sayso.cli.console import Console, clock
from sayso.cli.signals import Interrupted
from sayso.client import Asked, Client
from sayso.errors import Json, SaysoError, Undecided
from sayso.outcome import approval_of, is_approval


@contextmanager
def cancelled_on_interrupt(
    console: Console, client: Client, ask: Callable[[], Asked]
) -> Iterator[Json]:
    """Ask, and cancel on an interrupt inside the block if this process created the request."""
    asked = None
    try:
        # Until the answer brings the id, an interrupt would leave a card that nobody waits on.
        with console.signals.held():
            asked = ask()
        yield asked.request
    except Interrupted:
        if asked is None:
            raise
        if not asked.created:
            detail = "Interrupted. The request stands, since this process only joined it."
            raise Undecided("interrupted", detail, asked.request) from None
        request, outcome = withdraw(client, asked.request)
        raise Undecided("interrupted", f"Interrupted. {outcome}", request) from None


def withdraw(client: Client, request: Json) -> tuple[Json, str]:
    """Try to cancel. Return the request, without its token, and a sentence on how that went."""
    try:
        request = client.cancel(request["id"])
    except SaysoError as error:
        return request | {"token": None}, f"{request['id']} was not cancelled: {error.detail}"
    return request, after_cancel(request)


def after_cancel(request: Json) -> str:
    if request["status"] != "approved":
        return f"The request is {request['status']}."
    if request.get("delivery"):
        return f"The send is {request['delivery']['status']}."
    return "The token was already spent." if request.get("redeemed_at") else "The token is void."


def wait_for(console: Console, client: Client, request: Json) -> Json:
    if request["status"] == "pending":
        left = clock(client.seconds_left(request))
        what = "approval of" if is_approval(request) else "an answer to"
        console.say(f"Waiting up to {left} for {what} {request['id']}")
        with console.countdown(lambda: client.seconds_left(request)):
            ended = client.wait(request)
    else:
        ended = client.wait(request)
    if ended["status"] == "answered":
        console.say(f"Answered by {ended['answer']['by']}.")
    if ended["status"] == "approved":
        console.say(approval_of(ended))
        if ended.get("edited"):
            console.say(
                f"The approver changed the params. Only these: {json.dumps(ended['params'])}"
            )
    return ended

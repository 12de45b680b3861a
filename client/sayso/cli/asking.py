"""The agent's verbs: ask, wait, redeem and cancel."""

import json

from sayso.cli import options
from sayso.cli.console import Console
from sayso.cli.parsing import argument, command, flag
from sayso.cli.waiting import after_cancel, cancelled_on_interrupt, wait_for
from sayso.errors import Json
from sayso.light_typing import Any
from sayso.outcome import answer_of, is_approval, next_step_at_door, result_of, token_of, why_not


@command(
    argument("action"),
    options.params_option("Exactly what is to be done, as a JSON object."),
    *options.ask_options,
    flag("--editable", help="Let the approver change the params."),
    options.no_wait_option,
)
def ask(
    console: Console, action: str, params: Json | None, no_wait: bool, **ask_options: Any
) -> None:
    """Ask for approval, wait, and print the token or, for a send, its result."""
    client = console.connect("agent")
    with cancelled_on_interrupt(
        console, client, lambda: client.ask(action, params or {}, **ask_options)
    ) as request:
        if not no_wait:
            request = wait_for(console, client, request)
            console.result(request, _token_or_result(request))
        elif request["status"] in ("pending", "approved"):
            console.result(request, request["id"])
        else:
            raise why_not(request)


@command(options.request_id)
def wait(console: Console, request_id: str) -> None:
    """Wait for an earlier ask or question, and print the token or the answer."""
    client = console.connect("agent")
    request = wait_for(console, client, client.get(request_id))
    if is_approval(request):
        console.result(request, _token_or_result(request))
    else:
        console.verbatim(request, answer_of(request)["text"])


@command(
    options.request_id,
    options.params_option("What you are about to do, if not the request's own params."),
)
def redeem(console: Console, request_id: str, params: Json | None) -> None:
    """Spend an approval. It succeeds once."""
    client = console.connect("agent")
    request = client.get(request_id)
    token = token_of(request)
    request = client.redeem(request, token, request["params"] if params is None else params)
    console.result(request, f"Redeemed {request['id']}.")


@command(options.request_id)
def cancel(console: Console, request_id: str) -> None:
    """Withdraw your request, or void its unspent token."""
    request = console.connect("agent").cancel(request_id)
    console.result(request, after_cancel(request))


def _token_or_result(request: Json) -> str:
    if request.get("from_door") and request["status"] == "approved":
        return next_step_at_door(request)
    return json.dumps(result_of(request)) if request.get("delivery") else token_of(request)

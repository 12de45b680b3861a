"""A request as one caller may see it."""

from collections.abc import Sequence
from contextlib import suppress

from sayso_adapters.serving.request_view import CardView, RequestView, request_view
from sayso_adapters.store.engine import StoreError
from sayso_bot.web.api.call import Call
from sayso_gate.approval.choices import offers_for
from sayso_gate.records import Request


def view(call: Call, request: Request) -> RequestView:
    offers = offers_for(call.service.gate.rules, call.caller, request)
    return request_view(request, call.view.token(request), offers)


async def view_with(call: Call, request: Request, *, card: bool) -> RequestView:
    shown = view(call, request)
    if card:
        made = await call.view.card(request)
        # A huge card is costly to make, and its requester can never approve it.
        text = made.text(whole=call.caller.name != request.requester)
        shown.card = CardView(
            headline=made.headline,
            warnings=made.warnings,
            summary=made.summary,
            text=text,
            status_line=made.status_line,
            status_label=made.story.label,
            tone=made.story.tone,
            choices=sorted(made.choices),
        )
    return shown


async def mark_seen(call: Call, requests: Sequence[Request]) -> None:
    """For cards that go to a person. A store that takes no writes must still be readable."""
    with suppress(StoreError):
        await call.view.mark_seen(requests)

"""`/sayso`: private answers, for approvers only, except that anyone may `tell`."""

from contextlib import suppress

from sayso_adapters.channels.base import ChannelContext
from sayso_adapters.discord import batch, controls, history, layout, messages, sessions
from sayso_adapters.discord.interaction import Interaction, Option, privately
from sayso_adapters.discord.wire.rest import Json
from sayso_adapters.store.engine import StoreError
from sayso_gate.approval import presses
from sayso_gate.cards.card import Card
from sayso_gate.errors import Refusal
from sayso_gate.link.inbound import MAX_AGENT, MAX_TEXT
from sayso_gate.principal import Principal
from sayso_gate.records import Request
from sayso_gate.view import View

_SUBCOMMAND, _TEXT = 1, 3
_MOST_READ = 1000
_ID = {"type": _TEXT, "name": "id", "description": "The id at the foot of a card", "required": True}
_TELL = [
    {"type": _TEXT, "name": name, "description": what, "required": True, "max_length": most}
    for name, what, most in (("agent", "Its name", MAX_AGENT), ("text", "What to say", MAX_TEXT))
]
_TRIAGE = [
    {"type": _TEXT, "name": verb, "description": f"The id of a message to {verb}"}
    for verb in ("release", "discard")
]
_HISTORY = [{"type": _TEXT, "name": name, **option} for name, option in history.OPTIONS.items()]

_AGENT = [{"type": _TEXT, "name": "agent", "description": "Only this one"}]
_VERBS: dict[str, tuple[str, list[Json]]] = {
    "pending": ("What waits for you", []),
    "batch": ("Answer several at once", []),
    "show": ("One request", [_ID]),
    "history": ("The latest outcomes, or a search", _HISTORY),
    "status": ("How the gate is doing", []),
    "sessions": ("The latest sessions, each with Stop", []),
    "grants": ("List or revoke standing grants", []),
    "freeze": ("Stop every agent, or one", _AGENT),
    "thaw": ("End a freeze", _AGENT),
    "login": ("A link to the web inbox", []),
    "tell": ("Write to an agent", _TELL),
    "triage": ("Held messages", _TRIAGE),
}

COMMAND: Json = {
    "type": 1,
    "name": "sayso",
    "description": "See what your agents have asked",
    "options": [
        {"type": _SUBCOMMAND, "name": name, "description": description, "options": options}
        for name, (description, options) in _VERBS.items()
    ],
}


async def answer_command(
    context: ChannelContext, person: Principal, event: Interaction, *, signed: bool
) -> Json:
    match event.data.options:
        case [Option(name="tell", options=given)]:
            return privately(await messages.tell(context.gate, person, given))
    await context.gate.act(presses.require_approver, person)
    view = View(context.gate, person)
    match event.data.options:
        case [Option(name="triage", options=given)]:
            return privately(await messages.triage(context.gate, person, given))
        case [Option(name="pending")]:
            cards = await _pending(view)
            await _mark_seen(view, [card.request for card in cards[: layout.MOST_LISTED]])
            return _listed("Waiting for you", cards)
        case [Option(name="history", options=given)]:
            zone = context.config.principals[person.name].timezone
            return privately(await history.search(view, given, zone))
        case [Option(name="show", options=[Option(value=request_id)])]:
            request = await context.gate.act(presses.look, person, request_id.strip().lower())
            await _mark_seen(view, [request])
            return privately(layout.review(await view.card(request), 0))
        case [Option(name="status")]:
            return privately(await _status(view))
        case [Option(name="batch")]:
            return privately(batch.listing(await _pending(view)))
        case [Option(name="sessions")]:
            return privately(await sessions.listing(view))
        case [Option(name="grants")]:
            return privately(await controls.list_grants(view))
        case [Option(name="login")]:
            return privately(await controls.login(context, person, signed=signed))
        case [Option(name="freeze" | "thaw" as verb, options=given)]:
            step = controls.freeze if verb == "freeze" else controls.thaw
            return privately(await step(view, given[0].value if given else None))
    raise Refusal("invalid", f"Use `/sayso` with one of: {', '.join(_VERBS)}.")


def _listed(title: str, cards: list[Card]) -> Json:
    return privately(layout.listing(title, cards) if cards else f"{title}: nothing.")


async def _mark_seen(view: View, requests: list[Request]) -> None:
    with suppress(StoreError):  # a store that takes no writes must still be readable
        await view.mark_seen(requests)


async def _pending(view: View) -> list[Card]:
    """The most urgent first."""
    requests = (await view.pending(_MOST_READ)).requests
    requests.sort(key=lambda request: (-request.risk.level, request.expires_at))
    return [card for card in map(view.short_card, requests) if card.choices]


async def _status(view: View) -> str:
    waiting = await _pending(view)
    lines = [
        f"You are `{view.reader.name}`. Waiting for you: {len(waiting)}.",
        f"Not yet delivered to anyone: {sum(not card.request.reached for card in waiting)}.",
    ]
    return "\n".join([*lines, await controls.frozen(view), *await controls.budgets(view)])

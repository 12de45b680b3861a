"""`/sayso batch`: several whole actions in one private message, and one answer to them all.

The message itself records what was shown: each action has a button that holds its id and digest.
"""

from collections.abc import Sequence

from sayso_adapters.discord import layout
from sayso_adapters.discord.buttons import Button, Verb, buttons_of, plain_button
from sayso_adapters.discord.interaction import Interaction, in_place
from sayso_adapters.discord.markup import MESSAGE_LIMIT, size
from sayso_adapters.discord.wire.rest import Json
from sayso_gate.approval.batches import Shown, decide_each
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.deciding import Answer, Verdict
from sayso_gate.cards.card import Card
from sayso_gate.errors import Refusal
from sayso_gate.view import View

VERDICTS = {f"batch-{verdict}": verdict for verdict in Verdict}


def listing(cards: Sequence[Card]) -> Json:
    text, cards = "", [card for card in cards if card.request.is_approval]
    buttons: list[Json] = []
    for card in cards[: layout.MOST_LISTED * 5]:
        request, number = card.request, len(buttons) + 1
        entry = f"**{number}** {layout.head(card)}\n{layout.whole(card.body_start)}\n"
        fits = size(text + entry) <= MESSAGE_LIMIT - 100 and number <= layout.MOST_LISTED
        if fits and Choice.BATCH in card.choices:
            text += entry
            buttons.append(Button.on(request, Verb.REVIEW).drawn(f"Review {number}"))
    count = len(buttons)
    if left := len(cards) - count:
        text += f"{left} more are critical or do not fit here."
    if count:
        buttons += [plain_button(f"{v.title()} these {count}", key) for key, v in VERDICTS.items()]
    return layout.message(text or "Waiting for you: nothing.", buttons)


async def answer(view: View, event: Interaction, given: Answer) -> Json:
    if event.message is None or not event.is_on_private_message:
        raise Refusal("forbidden", "A batch is answered where `/sayso batch` showed it.")
    buttons = buttons_of(event.message.model_dump())
    shown = [Shown(each.request_id, each.digest, each.risk) for each in buttons]
    results = (await decide_each(view.gate, view.reader, shown, given)).values()
    lines = [
        each.detail if isinstance(each, Refusal) else view.short_card(each).status_line
        for each in results
    ]
    text = "\n".join(f"**{number}** {line[:150]}" for number, line in enumerate(lines, 1))
    return in_place(layout.message(text))

"""What the buttons of a question or a notice do."""

from sayso_adapters.discord import layout
from sayso_adapters.discord.buttons import Button, Verb
from sayso_adapters.discord.editing import Box
from sayso_adapters.discord.interaction import Interaction, form, in_place, one_to_one, privately
from sayso_adapters.discord.markup import MESSAGE_LIMIT, excerpt, size
from sayso_adapters.discord.question_layout import from_bits
from sayso_adapters.discord.wire.rest import Json
from sayso_gate.approval.answering import Reply, answer
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.ending import already_ended
from sayso_gate.cards.card import Card
from sayso_gate.cards.text import block
from sayso_gate.errors import Refusal
from sayso_gate.kinds.question import CAUTION
from sayso_gate.view import View


async def answer_question(
    view: View, event: Interaction, button: Button, card: Card, via: str, *, signed: bool
) -> Json:
    request, chosen = card.request, from_bits(button.number)
    if button.verb is not Verb.CHOOSE and Choice.ANSWER not in card.choices:
        raise already_ended(request)
    if button.verb is Verb.TICK:
        return one_to_one(event, layout.question_page(card, None, chosen))
    if button.verb is Verb.WRITE:
        title = f"{'Reply to' if request.is_notice else 'Answer'} {request.requester}"
        box = Box("What should the agent know?", hint=CAUTION)
        return form(Button.on(request, Verb.CHOOSE, button.number), title[:45], [box])
    typed = "".join(event.typed).rstrip()
    try:
        reply = Reply(via, typed, chosen, unsigned=not signed)
        answered = await view.gate.act(answer, view.reader, request.id, reply)
    except Refusal as refusal:
        if not typed:
            raise
        # Discord has closed the form, and what was typed would be lost.
        text = f"{refusal.detail} You wrote:\n"
        return privately(text + excerpt(block(typed), MESSAGE_LIMIT - size(text)))
    return in_place(layout.card_message(view.short_card(answered)))

"""Decides which of Home Assistant's events are an approver's press."""

import logging
from collections.abc import Iterable
from contextlib import suppress

from sayso_adapters.channels.base import Undelivered
from sayso_adapters.home_assistant.layout import WITH_NOTE, Loudness
from sayso_adapters.home_assistant.phones import Phone, second_step_tag
from sayso_adapters.home_assistant.wire import Press
from sayso_gate.approval.phone_buttons import Buttons

log = logging.getLogger(__name__)


async def answer(press: Press, own_id: str, phones: Iterable[Phone], buttons: Buttons) -> None:
    if not press.action.startswith("SAYSO_"):
        return  # a button on one of the household's own notifications
    phone = next((phone for phone in phones if phone.settings.user_id == press.user_id), None)
    # Every administrator can read the secrets, so one alone proves nothing.
    if not press.is_remote:
        _ignore(press, "it came from inside Home Assistant, as a script's does")
    elif press.user_id == own_id:
        _ignore(press, "it came from sayso's own user")
    elif phone is None:
        _ignore(press, "no approver has this user_id")
    else:
        await _decide(press, phone, buttons)


async def _decide(press: Press, phone: Phone, buttons: Buttons) -> None:
    secret = press.action.removesuffix(WITH_NOTE)
    note = press.reply_text if secret != press.action else None
    pressed = await buttons.press(phone.name, secret, note)
    if pressed is None:
        _ignore(press, "the button is not one of this approver's")
    elif pressed.needs_second_step:
        card = pressed.card
        step = phone.format.second_step(card, phone.clock())
        try:
            # Under a tag of its own, since the app clears the card's after a press.
            await phone.show(
                step, second_step_tag(card.request.id), Loudness.URGENT, card, is_needed=True
            )
        except Undelivered as error:
            log.warning("%s did not get the second step: %s", phone.name, error)
            await buttons.bring_back(card)
    elif pressed.refusal:
        # Under a tag of its own, so that it does not replace a card that is still open.
        reply = phone.format.outcome(pressed.card, pressed.refusal)
        with suppress(Undelivered):
            await phone.show(reply, f"sayso-reply-{pressed.card.request.id}", Loudness.NORMAL)


def _ignore(press: Press, why: str) -> None:
    log.warning("a press by user %r was ignored: %s", press.user_id, why)

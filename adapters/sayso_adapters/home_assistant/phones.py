"""Sends to approvers' phones, each within its own daily allowance."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from sayso_adapters.channels.base import ChannelContext, Clock, Undelivered
from sayso_adapters.channels.notification import Notification
from sayso_adapters.channels.quota import Quota
from sayso_adapters.channels.reconnecting import GiveUp
from sayso_adapters.home_assistant import layout
from sayso_adapters.home_assistant.settings import HomeAssistantPhone
from sayso_adapters.home_assistant.wire import BadToken, HomeAssistant, HomeAssistantError
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.phone_buttons import Button, Buttons
from sayso_gate.cards.card import Card

KIND = "home_assistant"


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except BadToken as error:
        raise GiveUp(str(error)) from None
    except HomeAssistantError as error:
        raise Undelivered(str(error)) from None


class Phone:
    def __init__(
        self,
        server: HomeAssistant,
        buttons: Buttons,
        name: str,
        settings: HomeAssistantPhone,
        quota: Quota,
        clock: Callable[[], Clock],
    ) -> None:
        self.clock = clock
        self.name, self.settings, self.quota = name, settings, quota
        self.format = layout.FORMATS[settings.platform]
        self._server = server
        self._buttons = buttons

    async def show(
        self,
        notification: Notification,
        tag: str,
        loudness: layout.Loudness,
        card: Card | None = None,  # the one that its buttons answer
        *,
        is_needed: bool = False,
    ) -> None:
        """Replaces whatever has this tag. The last of the allowance is for what an answer needs."""
        await self.quota.spend(can_wait=not is_needed)
        secrets, takes_note = [], False
        if card and notification.buttons:
            secrets = notification.secrets(self._buttons, card.request, self.name)
            # The third place is Confirm's, and a tap that was meant for a no must not land on it.
            takes_note = Button.DENY in notification.buttons and Choice.CONFIRM not in card.choices
        platform = self.settings.platform
        push = layout.push(notification, platform, tag, loudness, secrets, takes_note=takes_note)
        with translated():
            await self._server.call("notify", self.settings.notify, push)

    async def clear(self, tag: str) -> None:
        """The relay does not count these."""
        with translated():
            await self._server.call("notify", self.settings.notify, layout.clearing(tag))


def second_step_tag(request_id: str) -> str:
    return f"sayso-confirm-{request_id}"


def phones_of(context: ChannelContext, server: HomeAssistant, daily_limit: int) -> dict[str, Phone]:
    gate, buttons = context.gate, Buttons(context.gate, KIND)
    return {
        name: Phone(
            server,
            buttons,
            name,
            account,
            Quota(gate, f"{KIND}:@{name}", daily_limit),
            partial(context.clock, name),
        )
        for name, account in context.config.accounts(HomeAssistantPhone).items()
    }

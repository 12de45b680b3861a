"""Sends to approvers' phones, each within its own daily allowance."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sayso_adapters.channels.base import ChannelContext, Undelivered
from sayso_adapters.channels.notification import Notification
from sayso_adapters.channels.quota import Quota
from sayso_adapters.channels.reconnecting import GiveUp
from sayso_adapters.home_assistant import layout
from sayso_adapters.home_assistant.settings import HomeAssistantPhone
from sayso_adapters.home_assistant.wire import BadToken, HomeAssistant, HomeAssistantError
from sayso_gate.approval.deciding import Verdict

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
        self, server: HomeAssistant, name: str, settings: HomeAssistantPhone, quota: Quota
    ) -> None:
        self.name, self.settings, self.quota = name, settings, quota
        self._server = server

    async def show(
        self,
        notification: Notification,
        tag: str,
        tone: layout.Tone,
        secrets: Mapping[Verdict, str] | None = None,
        *,
        is_first: bool = False,
    ) -> None:
        """Replaces whatever has this tag. Only a first card may use the last of the allowance."""
        await self.quota.spend(is_nudge=not is_first)
        push = layout.push(notification, self.settings.platform, tag, tone, secrets or {})
        with translated():
            await self._server.call("notify", self.settings.notify, push)

    async def clear(self, tag: str) -> None:
        """The relay does not count these."""
        with translated():
            await self._server.call("notify", self.settings.notify, layout.clearing(tag))


def phones_of(context: ChannelContext, server: HomeAssistant, daily_limit: int) -> dict[str, Phone]:
    return {
        name: Phone(server, name, account, Quota(context.gate, f"{KIND}:@{name}", daily_limit))
        for name, account in context.config.accounts(HomeAssistantPhone).items()
    }

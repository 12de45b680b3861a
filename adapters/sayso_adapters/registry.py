"""Every provider. To add one, write its folder and list it here."""

from typing import TYPE_CHECKING

from sayso_adapters import discord, home_assistant, http, mail, ntfy
from sayso_adapters.provider import Provider

if TYPE_CHECKING:  # it loads aiohttp, which most verbs do without
    from sayso_adapters.channels.base import Channel, ChannelContext

_FOLDERS = (discord, ntfy, home_assistant, mail, http)

PROVIDERS: dict[str, Provider] = {folder.PROVIDER.name: folder.PROVIDER for folder in _FOLDERS}
CHANNELS = {name: provider.channel for name, provider in PROVIDERS.items() if provider.channel}
TARGETS = {name: provider.target for name, provider in PROVIDERS.items() if provider.target}


def make_channels(context: "ChannelContext") -> dict[str, "Channel"]:
    return {
        name: PROVIDERS[name].load(CHANNELS[name].channel)(context)
        for name in context.config.channels.switched_on
    }

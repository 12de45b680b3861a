"""The target that posts a message in a Discord channel."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal

from sayso_adapters.discord.markup import MESSAGE_LIMIT, size
from sayso_adapters.discord.settings import API_URL
from sayso_config.destinations import shared_addresses
from sayso_config.schema import Config
from sayso_config.targets.base import Credential, FixedUrl, TargetTable
from sayso_config.targets.slots import Content, ContentSlot, Static, static
from sayso_config.targets.text import within_limit
from sayso_gate.action import Params

_MARKUP = r"[\\*~`|>#<\[\]]|(?<![^\W_])_|_(?![^\W_])|(?<!\S)-|:(?=//|/?$)|^/"


@dataclass(frozen=True, slots=True)
class DiscordMessage:
    discord_channel: str
    text: str


class DiscordTarget(TargetTable):
    type: Literal["discord"]
    token: Credential
    channel: Annotated[Static, static(r"[0-9]{1,20}", "a Discord id is digits, in quotes")]
    text: ContentSlot = Content("{text}")
    api_url: FixedUrl = API_URL

    @property
    def repeat_window(self) -> timedelta:
        return timedelta(seconds=60)  # Discord promises to remember a nonce for "a few minutes"

    @property
    def credentials(self) -> list[str]:
        return [self.token]

    def reaches_cards(self, config: Config) -> bool:
        with_cards = set(map(int, shared_addresses(config, "discord")))
        return not with_cards.isdisjoint(map(int, self.channel.values))

    def render(self, params: Params) -> DiscordMessage:
        text = self.text.fill(params, _without_markup)
        what = "the message, in characters once escaped,"
        channel = self.channel.pick(params)
        return DiscordMessage(channel, within_limit(what, text, size(text), MESSAGE_LIMIT))


def _without_markup(text: str) -> str:
    """The operator's own text may format. The agent's cannot format, link or mention."""
    return re.sub(_MARKUP, r"\\\g<0>", text)

"""The channels among which set-up lets a person choose."""

import re
from dataclasses import dataclass

from sayso_adapters.discord.permissions import TEXT_CHANNELS, THREADS, is_private
from sayso_adapters.discord.wire.errors import Rejected
from sayso_adapters.discord.wire.rest import Rest
from sayso_gate.cards.text import visible

_ID_OR_LINK = re.compile(r"(?:https://\S+/channels/[0-9]+/)?([0-9]{15,20})/?")


@dataclass(frozen=True, slots=True)
class Choice:
    id: str
    name: str
    is_private: bool

    def __str__(self) -> str:
        readers = "private" if self.is_private else "PUBLIC: everyone in the server can read it"
        return f"#{visible(self.name)} ({readers})"


async def text_channels(rest: Rest) -> list[Choice]:
    """Discord leaves out those that the bot cannot view."""
    return [
        Choice(
            channel["id"],
            f"{channel['name']} in {guild['name']}",
            await is_private(rest, channel | {"guild_id": guild["id"]}),
        )
        for guild in await rest.guilds()
        for channel in await rest.guild_channels(guild["id"])
        if channel["type"] in TEXT_CHANNELS
    ]


async def find(rest: Rest, listed: list[Choice], answer: str) -> Choice | str:
    """The channel that a number, an id or a link names, or else what is wrong with the answer."""
    if numbered := {str(number): each for number, each in enumerate(listed, 1)}.get(answer):
        return numbered
    if not (found := _ID_OR_LINK.fullmatch(answer)):
        return "That is not a number in the list, nor a channel's id or link."
    try:
        channel = await rest.channel(found[1])
        if channel.get("type") not in (*TEXT_CHANNELS, *THREADS):
            return "That is not a text channel or a thread."
        return Choice(found[1], channel["name"], await is_private(rest, channel))
    except Rejected:
        return "The bot cannot see that channel. Check the id, add the bot there, and try again."

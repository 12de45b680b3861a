"""A gate with Discord switched on, and the people in it."""

import re

from tests.support.discord import APPLICATION, CHANNEL, TOKEN
from tests.support.process import free_port

OWNER, SECOND, BUILDER, STRANGER = "111", "112", "113", "222"

PEOPLE = f"""
[limits]
calls_per_minute = 0
pending_per_agent = 0
cards_per_hour = 0

[roles]
approver = ["cap-approve"]
sender = ["cap-link"]

[principals.second]
kind = "human"
roles = ["approver"]
discord = "{SECOND}"

[principals.builder]
kind = "agent"
roles = ["approver"]
discord = "{BUILDER}"

[principals.owner]
kind = "human"
roles = ["approver"]
discord = "{OWNER}"
"""


def settings(discord, token_file, mode="http"):
    """The table for this simulator, whose endpoint is set to suit the mode."""
    port = free_port()
    token_file.write_text(TOKEN)
    discord.endpoint = f"http://127.0.0.1:{port}/interactions" if mode == "http" else None
    return f"""
[channels.discord]
mode = "{mode}"
listen = "127.0.0.1:{port}"
application_id = "{APPLICATION}"
public_key = "{discord.public_key}"
token = "file:{token_file}"
channel = "{CHANNEL}"
api_url = "{discord.api_url}"
"""


def code_blocks(text):
    return re.findall(r"```(?:diff)?\n(.*?)\n```", text, re.DOTALL)


def outside_code(text):
    return re.sub(r"```.*?```|`[^`\n]+`", "", text, flags=re.DOTALL)


class Scene:
    def __init__(self, world, discord):
        self.world, self.discord = world, discord

    async def start(self, config="", mode="http"):
        """`config` follows the owner's table, so it may begin with keys of the owner's."""
        self.settings = settings(self.discord, self.world.home.path.with_name("token"), mode)
        await self.world.start(config + self.settings, base=PEOPLE)
        return self

    @property
    def channel(self):
        return self.world.service.outbox.channels["discord"]

    async def ask(self, *args, **kwargs):
        """Returns the request and its card."""
        request = await self.world.builder.ask(*args, **kwargs)
        await self.world.settle()
        return request, await self.discord.card(request["id"])

    async def press(self, message, label, user=OWNER):
        """Returns what the person sees next."""
        return (await self.discord.press(message, label, user)).reply

    async def status(self, request):
        return (await self.world.builder.get(request))["status"]

    def cards(self, channel=CHANNEL):
        return [m for m in self.discord.messages(channel) if re.match(r"\S \*\*", m.text)]

    def nudges(self):
        return [m for m in self.discord.messages() if m not in self.cards()]

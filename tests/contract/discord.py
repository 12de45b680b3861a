import copy

import pytest

from tests.discord.scene import OWNER, SECOND, settings
from tests.support.discord import CHANNEL, Discord

USERS = {"owner": OWNER, "second": SECOND}


class Driver:
    kind = "discord"

    def __init__(self, discord, token_file):
        self.discord = discord
        self.settings = settings(discord, token_file)

    def keys(self, person):
        return f'discord = "{USERS[person]}"'

    async def ready(self, world):
        """The listener is up when the service is."""

    async def showing(self, person):
        places = [CHANNEL, *self.discord.threads]
        places += [dm for dm, user in self.discord.dms.items() if user == USERS[person]]
        return [copy.copy(message) for each in places for message in self.discord.messages(each)]

    async def press(self, person, message, label):
        await self.discord.press(copy.copy(message), label, USERS[person])


@pytest.fixture
async def discord_driver(blank, tmp_path):
    async with Discord(blank.clock) as discord:
        yield Driver(discord, tmp_path / "token")

import asyncio

import pytest

from tests.support.process import TIMEOUT


class Driver:
    kind = "home_assistant"

    def __init__(self, server, token_file):
        self.settings = server.settings(token_file)
        self.phones = {"owner": server.phone("owner"), "second": server.phone("second", "ios")}

    def keys(self, person):
        return self.phones[person].keys

    async def ready(self, world):
        await asyncio.wait_for(world.service.outbox.channels[self.kind].listening.wait(), TIMEOUT)

    async def showing(self, person):
        return self.phones[person].showing()

    async def press(self, person, message, label):
        await self.phones[person].press(message, label)


@pytest.fixture
def home_assistant_driver(home_assistant, tmp_path):
    home_assistant.start()  # a test may have left it stopped
    return Driver(home_assistant, tmp_path / "token")

"""One suite, run over every channel.

Each channel has a module here with a fixture named `KIND_driver`. A driver has:

- `kind`, and `settings`: the channel's table as TOML
- `keys(person)`: the TOML lines that put `owner` or `second` on the channel
- `await ready(world)`: returns once presses can be heard
- `await showing(person)`: the messages that this person would see now, oldest first, each with
  `.text` and `.buttons` (a mapping by label)
- `await press(person, message, label)`: presses a button, even on a message that is gone
"""

import asyncio

import pytest

from tests.contract.discord import discord_driver  # noqa: F401
from tests.contract.home_assistant import home_assistant_driver  # noqa: F401
from tests.contract.ntfy import ntfy_driver  # noqa: F401

KINDS = {"discord": (), "ntfy": pytest.mark.real, "home_assistant": pytest.mark.real}

# Each ends inside a person's table, so that a channel's keys can follow.
PEOPLE = """
[roles]
approver = ["cap-approve"]
sender = ["cap-link"]

[principals.builder]
kind = "agent"

[principals.owner]
kind = "human"
roles = ["approver"]
"""
SECOND = '\n[principals.second]\nkind = "human"\nroles = ["approver"]\n'


async def eventually(probe):
    async with asyncio.timeout(15):
        while not (value := await probe()):
            await asyncio.sleep(0.01)
    return value


class Channel:
    def __init__(self, world, driver):
        self.world, self.driver = world, driver

    def people(self, second_roles='"approver"'):
        keys, second = self.driver.keys, SECOND.replace('"approver"', second_roles)
        return f"{PEOPLE}{keys('owner')}{second}{keys('second')}\n{self.driver.settings}"

    async def start(self, config=""):
        await self.world.start(config, self.people())
        await self.driver.ready(self.world)
        return self

    async def with_button(self, label, person="owner"):
        return [shown for shown in await self.driver.showing(person) if label in shown.buttons]

    async def ask(self, *args, person="owner", **kwargs):
        """Returns the request, and its card as this person sees it."""
        request = await self.world.builder.ask(*args, **kwargs)
        await self.world.settle()
        return request, (await eventually(lambda: self.with_button("Deny", person)))[-1]

    async def press(self, shown, label, person="owner"):
        """Returns once the gate has logged what came of it."""
        before = len(await self.answers())
        await self.driver.press(person, shown, label)

        async def logged():
            return (await self.answers())[before:]

        return (await eventually(logged))[0]

    async def answers(self):
        return [
            entry for entry in await self.world.audit() if entry["actor"] in ("owner", "second")
        ]


@pytest.fixture(params=[pytest.param(kind, marks=marks) for kind, marks in KINDS.items()])
def driver(request):
    return request.getfixturevalue(f"{request.param}_driver")


@pytest.fixture
async def unstarted(driver, blank):
    yield Channel(blank, driver)
    await blank.stop()


@pytest.fixture
async def channel(unstarted):
    return await unstarted.start()

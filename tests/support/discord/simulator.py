"""The simulator as a test holds it: start it, break it, and act as a person in it."""

import asyncio
import json
from datetime import UTC, datetime

import aiohttp
from aiohttp import web
from nacl.signing import SigningKey
from yarl import URL

from tests.support.discord import spec
from tests.support.discord.api import MESSAGES, PREFIX, Api
from tests.support.discord.gateway import Gateway
from tests.support.discord.interaction import (
    COMMAND,
    FIRST_ANSWER_SECONDS,
    PRESS,
    SUBMIT,
    Interaction,
)
from tests.support.discord.state import CHANNEL, TOKEN, State


class Discord(State):
    """Use with `async with`. Leaving it fails the test if anything malformed was sent."""

    def __init__(self, clock=lambda: datetime.now(UTC)):
        super().__init__(clock)
        self.token = TOKEN
        self.key = SigningKey.generate()
        self.public_key = self.key.verify_key.encode().hex()
        self.endpoint = None  # when set, interactions go there and never to the Gateway
        self.gateway = Gateway(self)
        self.invited = True
        self.public_bot = True  # as a new application is
        self.down = False
        self.broken_paths = set()
        self.lossy_path = MESSAGES  # the posts that the next two settings are about
        self.replies_to_lose = 0  # posts that take effect, and then lose their connection
        self.accepting_posts = asyncio.Event()  # clear it to make posts hang
        self.accepting_posts.set()
        self.interactions = {}
        self.calls = []  # (method, path, status)
        self.faults = []

    async def __aenter__(self):
        app = web.Application()
        app.add_routes([*Api(self).routes(), *self.gateway.routes()])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.api_url = f"http://{host}{PREFIX}"
        self.gateway.url = f"ws://{host}/gateway"
        self.gateway.resume_url = f"ws://{host}/resume"
        return self

    async def __aexit__(self, *_):
        self.accepting_posts.set()
        await self.gateway.disconnect()
        await self._runner.cleanup()
        assert self.faults == []

    def accept_invite(self, link):
        self.invited, self.permissions = True, int(URL(link).query["permissions"])

    def count(self, status):
        return sum(call[2] == status for call in self.calls)

    async def until(self, condition, timeout=15):
        """Wait for something that another task or process will do, and return it."""
        async with asyncio.timeout(timeout):
            while not (result := condition()):
                await asyncio.sleep(0.005)
        return result

    async def card(self, containing="", channel=CHANNEL):
        """Wait for a message with buttons and this text."""
        found = await self.until(
            lambda: [m for m in self.messages(channel) if m.buttons and containing in m.text]
        )
        return found[0]

    def say(self, text, user, channel=CHANNEL):
        return self.create(channel, {"content": text}, author=user)

    def pressing(self, message, label, user):
        """A press that has not been delivered yet."""
        data = {"custom_id": message.buttons[label], "component_type": 2}
        return Interaction(self, PRESS, user, message.channel, data, message)

    async def press(self, message, label, user):
        return await self.deliver(self.pressing(message, label, user))

    async def submit(self, opened, text, user):
        """Fill in the modal that the interaction `opened` was answered with.

        `text` is for its only box, or maps the labels of those that are changed to their text.
        """
        filled = []
        for label in opened.modal["components"]:
            box = label["component"]
            value = (
                text if isinstance(text, str) else text.get(label["label"], box.get("value", ""))
            )
            typed = {"type": 4, "custom_id": box["custom_id"], "value": value}
            filled.append({"type": 18, "component": typed})
        data = {"custom_id": opened.modal["custom_id"], "components": filled}
        message = opened.message
        return await self.deliver(Interaction(self, SUBMIT, user, message.channel, data, message))

    async def command(self, line, user, channel=CHANNEL, **options):
        name, verb = line.removeprefix("/").split()
        assert verb in [option["name"] for option in self.commands[name]["options"]]
        values = [{"type": 3, "name": key, "value": value} for key, value in options.items()]
        chosen = {"type": 1, "name": verb, "options": values}
        data = {"id": "1", "type": 1, "name": name, "options": [chosen]}
        return await self.deliver(Interaction(self, COMMAND, user, channel, data))

    async def deliver(self, interaction, **signing):
        """Hand an interaction to the application, and wait no longer than Discord would."""
        self.interactions[interaction.token] = interaction
        async with asyncio.timeout(FIRST_ANSWER_SECONDS):
            if self.endpoint is None:
                await self.gateway.dispatch("INTERACTION_CREATE", interaction.payload)
            else:
                body = json.dumps(interaction.payload).encode()
                interaction.status, answer = await self.send(body, self.sign(body, **signing))
                if interaction.status == 200:
                    self.faults += spec.departures("POST", spec.CALLBACK, answer)
                    interaction.respond(answer)
                elif interaction.status != 202:
                    return interaction
            await interaction.answered.wait()
        return interaction

    def sign(self, body, key=None, age=0):
        timestamp = str(int(self.now() - age))
        signature = (key or self.key).sign(timestamp.encode() + body).signature
        return {"X-Signature-Ed25519": signature.hex(), "X-Signature-Timestamp": timestamp}

    async def send(self, body, headers):
        headers = headers | {"Content-Type": "application/json"}
        async with aiohttp.request("POST", self.endpoint, data=body, headers=headers) as response:
            return response.status, await response.json() if response.status == 200 else None

"""A real ntfy server on loopback, and phones that do what its apps do."""

import asyncio
import json
import subprocess
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path

import aiohttp

from tests.support.phone import drawn
from tests.support.process import TIMEOUT, eventually, free_port, listening

PROGRAM = Path(__file__).parents[2] / ".real/ntfy/bin/ntfy"
PEOPLE = ("owner", "second")
TOKENS = {user: f"tk_{user:0<29}" for user in ("sayso", *PEOPLE)}
_ADDRESSES = cycle(f"127.0.0.{n}" for n in range(2, 200))


@cache
def password_hash():
    assert PROGRAM.exists(), "run `make .real/ntfy/bin/ntfy`"
    command = [PROGRAM, "user", "hash"]
    return subprocess.check_output(command, input="pw\npw\n", text=True).split()[-1]


@dataclass
class Shown:
    event: dict

    @property
    def text(self):
        return f"{self.event['title']}\n{self.event['message']}"

    @property
    def drawn(self):
        return drawn(self.event["message"], "android")

    @property
    def is_quiet(self):
        return self.event["priority"] <= 2

    @property
    def buttons(self):
        return {button["label"]: button for button in self.event.get("actions", [])}


class NtfyServer:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        folder.mkdir()
        (folder / "token").write_text(TOKENS["sayso"])
        self.settings = f'[channels.ntfy]\nurl = "{self.url}"\ntoken = "file:{folder}/token"\n'

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def keys(self, person, platform="android"):
        topics = f'topic = "{person}-asks", reply_topic = "{person}-replies"'
        return f'ntfy = {{ {topics}, platform = "{platform}" }}'

    def start(self, anonymous=None, **options):
        """Starts or restarts it. `anonymous` maps a topic to other access for everyone."""
        self.stop()
        everyone = {f"{person}-replies": "write-only" for person in PEOPLE} | (anonymous or {})
        rules = [f"everyone:{topic}:{access}" for topic, access in everyone.items()]
        for person in PEOPLE:
            rules += [f"sayso:{person}-asks:write-only", f"sayso:{person}-replies:read-only"]
            rules += [f"{person}:{person}-asks:read-only"]
        config = {
            "listen-http": f"127.0.0.1:{self.port}",
            "cache-file": str(self.folder / "cache.db"),
            "auth-file": str(self.folder / "auth.db"),
            "auth-default-access": "deny-all",
            "auth-users": [f"{user}:{password_hash()}:user" for user in TOKENS],
            "auth-tokens": [f"{user}:{token}" for user, token in TOKENS.items()],
            "auth-access": rules,
            "visitor-request-limit-exempt-hosts": "127.0.0.0/8",
        } | {option.replace("_", "-"): value for option, value in options.items()}
        path, log = self.folder / "server.yml", self.folder / "log"
        path.write_text(json.dumps(config))
        with log.open("a") as out:
            self.process = subprocess.Popen([PROGRAM, "serve", "-c", path], stdout=out, stderr=out)
        eventually(lambda: self.process.poll() is not None or listening("127.0.0.1", self.port))
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(TIMEOUT)

    async def events(self, person="owner"):
        url = f"{self.url}/{person}-asks/json?poll=1"
        headers = {"Authorization": f"Bearer {TOKENS[person]}"}
        return [
            json.loads(line) for line in (await self._send("GET", url, None, headers)).splitlines()
        ]

    async def showing(self, person="owner"):
        tray = {}
        for event in await self.events(person):
            tray.pop(event["sequence_id"], None)
            if event["event"] == "message":
                tray[event["sequence_id"]] = Shown(event)
        return list(tray.values())

    async def on_an_iphone(self, person="owner"):
        """Those with buttons, and the one whose buttons work: each new set replaces the last."""
        with_buttons = [Shown(event) for event in await self.events(person) if "actions" in event]
        return with_buttons, with_buttons[-1]

    async def notification(self, text, person="owner"):
        """Waits for one that holds this text."""
        async with asyncio.timeout(TIMEOUT):
            while not (found := [s for s in await self.showing(person) if text in s.text]):
                await asyncio.sleep(0.02)
        return found[-1]

    async def press(self, person, shown, label):
        """The app adds no login, so it makes no difference whose phone it is."""
        button = shown.buttons[label]
        await self._send(button["method"], button["url"], button["body"], button.get("headers"))

    async def reply(self, body, person="owner"):
        await self._send("POST", f"{self.url}/{person}-replies", body)

    async def _send(self, method, url, body, headers=None):
        # ntfy keeps one login for each address, and mixes up callers that share one.
        connector = aiohttp.TCPConnector(local_addr=(next(_ADDRESSES), 0))
        async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as http:
            response = await http.request(method, url, data=body, headers=headers)
            return await response.read()

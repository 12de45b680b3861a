"""The real Home Assistant, with a fake push relay and fake phones behind it."""

import asyncio
import itertools
import json
import socket
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import aiohttp
import pytest

from sayso_adapters.home_assistant.wire import HomeAssistant
from tests.support.phone import companion_android, drawn
from tests.support.process import TIMEOUT, eventually, free_port

HASS = Path(__file__).parents[2] / ".real/home-assistant/env/bin/hass"
PRESS = "mobile_app_notification_action"
PASSWORD = "only-for-tests"
GROUPS = {"sayso": "system-admin", "owner": "system-users", "second": "system-users"}


@dataclass
class Account:
    id: str
    token: str


@dataclass
class Shown:
    push: dict
    text: str
    buttons: dict
    drawn: str

    @property
    def is_quiet(self):
        data = self.push["data"]
        return data.get("importance") == "low" or data.get("push") == {
            "interruption-level": "passive"
        }


class Phone:
    """Replaces and clears by tag, and reports a press as its platform's app does."""

    def __init__(self, server, person, notify, platform):
        self.server, self.person, self.notify, self.platform = server, person, notify, platform
        self.webhook_id = None
        self.pushes = []

    @property
    def keys(self):
        user_id = self.server.accounts[self.person].id
        return (
            f'home_assistant = {{ user_id = "{user_id}", notify = "{self.notify}", '
            f'platform = "{self.platform}" }}'
        )

    def showing(self):
        tray = {}
        for push in list(self.pushes):
            tray.pop(push["data"]["tag"], None)
            if push["message"] != "clear_notification":
                read = companion_android if self.platform == "android" else str
                title, message = read(push["title"]), read(push["message"])
                buttons = {button["title"]: button for button in push["data"].get("actions", [])}
                shown = Shown(push, f"{title}\n{message}", buttons, drawn(message, self.platform))
                tray[push["data"]["tag"]] = shown
        return list(tray.values())

    async def sees(self, words):
        def matching():
            return [shown for shown in self.showing() if words in shown.text]

        return (await asyncio.to_thread(eventually, matching))[-1]

    async def press(self, shown, label, **more):
        if self.platform == "android":
            for number, button in enumerate(shown.buttons.values(), 1):
                more[f"action_{number}_key"] = button["action"]
        await self.fire(action=shown.buttons[label]["action"], **more)

    async def fire(self, **data):
        body = {"type": "fire_event", "data": {"event_type": PRESS, "event_data": data}}
        await asyncio.to_thread(self.server.http, f"/api/webhook/{self.webhook_id}", body)


class Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        push = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.phones[push["push_token"]].pushes.append(push)
        self.send_response(201)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


class Server:
    def __init__(self, folder, relay):
        self.folder, self.relay = folder, relay
        self.log = folder / "output.log"
        self.process = None
        self.accounts = {}
        self._numbers = itertools.count()
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        # An empty folder passes for the frontend, without which it starts in recovery mode.
        (folder / "ui/hass_frontend").mkdir(parents=True)
        (folder / "config/.storage").mkdir(parents=True)
        (folder / "config/configuration.yaml").write_text(
            f"frontend: {{development_repo: {folder / 'ui'}}}\nmobile_app:\n"
            "input_boolean: {lamp: {}}\n"
        )
        # Not in the YAML, where it would be undone after five minutes.
        http = {"server_host": ["127.0.0.1"], "server_port": port}
        (folder / "config/.storage/http").write_text(
            json.dumps({"version": 1, "key": "http", "data": http})
        )

    def start(self):
        if self.process:
            return
        with self.log.open("a") as log:
            argv = [HASS, "-c", self.folder / "config", "--skip-pip"]
            self.process = subprocess.Popen(argv, stdout=log, stderr=log)
        if not self.accounts:
            self._onboard()
        self._until("/api/config", "founder", lambda config: config["state"] == "RUNNING")

    def stop(self):
        process, self.process = self.process, None
        if process:
            process.terminate()
            try:
                process.wait(TIMEOUT)
            finally:
                process.kill()

    def settings(self, token_file, user="sayso"):
        token_file.touch(mode=0o600)
        token_file.write_text(self.accounts[user].token if user else "not-a-token")
        return f'[channels.home_assistant]\nurl = "{self.url}"\ntoken = "file:{token_file}"\n'

    def phone(self, person, platform="android", *, local_push=False):
        """A new one each time, so that no test hears another's last pushes."""
        name = f"phone_{next(self._numbers):03}"
        phone = self.relay.phones[name] = Phone(self, person, f"mobile_app_{name}", platform)
        about = ("app_id", "app_name", "app_version", "manufacturer", "model", "os_version")
        relay_url = f"http://127.0.0.1:{self.relay.server_port}/"
        registration = dict.fromkeys(about, "test") | {
            "device_id": name,
            "device_name": name,
            "os_name": platform,
            "supports_encryption": False,
            "app_data": {"push_token": name, "push_url": relay_url},
        }
        if local_push:  # and never connected, so that notifying it fails
            registration["app_data"] = {"push_websocket_channel": True}
        answer = self.http("/api/mobile_app/registrations", registration, person)
        phone.webhook_id = answer["webhook_id"]
        self._until("/api/services", "founder", lambda found: phone.notify in json.dumps(found))
        return phone

    def http(self, path, body=None, user=None, *, form=False):
        headers = {"Authorization": f"Bearer {self.accounts[user].token}"} if user else {}
        data = None if body is None else (urlencode if form else json.dumps)(body).encode()
        request = Request(self.url + path, data, headers)
        with build_opener(ProxyHandler({})).open(request, timeout=TIMEOUT) as response:
            return json.loads(response.read() or "null")

    async def ask(self, user, command, **fields):
        async with (
            aiohttp.ClientSession() as http,
            HomeAssistant(http, self.url, self.accounts[user].token).connect() as connection,
        ):
            return await connection.ask(command, **fields)

    def _until(self, path, user, is_ready):
        def probe():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(OSError):
                return is_ready(self.http(path, user=user))

        eventually(probe)

    def _onboard(self):
        client = {"client_id": f"{self.url}/"}

        def ask(user, command, **fields):
            return asyncio.run(self.ask(user, command, **fields))

        def sign_in(name, code):
            grant = {"grant_type": "authorization_code", "code": code, **client}
            token = self.http("/auth/token", grant, form=True)["access_token"]
            account = self.accounts[name] = Account("", token)
            account.id = ask(name, "auth/current_user")["id"]
            account.token = ask(name, "auth/long_lived_access_token", client_name="t", lifespan=1)

        self._until("/api/onboarding", None, lambda steps: isinstance(steps, list))
        founder = {"name": "founder", "username": "founder", "password": PASSWORD, "language": "en"}
        sign_in("founder", self.http("/api/onboarding/users", founder | client)["auth_code"])
        self._until("/api/config", "founder", lambda config: config["state"] == "RUNNING")
        for name, group in GROUPS.items():
            login = {"username": name, "password": PASSWORD}
            user = ask("founder", "config/auth/create", name=name, group_ids=[group])["user"]
            ask("founder", "config/auth_provider/homeassistant/create", user_id=user["id"], **login)
            opening = {"redirect_uri": f"{self.url}/", "handler": ["homeassistant", None]}
            flow = self.http("/auth/login_flow", opening | client)["flow_id"]
            sign_in(name, self.http(f"/auth/login_flow/{flow}", login | client)["result"])


@pytest.fixture(scope="session")
def home_assistant(tmp_path_factory):
    # Left to itself it announces itself on the network and fetches from the internet.
    if [name for _, name in socket.if_nameindex()] != ["lo"] or not HASS.exists():
        pytest.fail("Home Assistant runs only with loopback alone: use `make test-home-assistant`.")
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.phones = {}
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        server = Server(tmp_path_factory.mktemp("home-assistant"), relay)
        try:
            server.start()
            yield server
        finally:
            server.stop()
            relay.shutdown()

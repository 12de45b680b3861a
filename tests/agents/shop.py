"""A project on disk, and an agent whose calls reach a gate as the hook sends them."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pytest

from sayso.hook import call, starter
from sayso.hook.facts.gathering import Facts
from sayso.hook.hosts import HOSTS, fields_of
from sayso_gate.action import Action
from sayso_gate.auth import by_name
from sayso_gate.starter import inquiring
from tests.support.world import World

LIMITS = "[limits]\ncalls_per_minute = 0\npending_per_agent = 0\ncards_per_hour = 0\n"
SECRET = "tangerine-4711"


@dataclass
class Shop:
    world: World
    home: Path
    folder: Path

    def put(self, name, text=""):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def link(self, name, target):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)

    def git(self, *words):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *who, *words], cwd=self.folder, check=True, capture_output=True)

    def commit(self, *names):
        self.git("add", "--force", *names)
        self.git("commit", "-m", "Add files")

    async def switch_on(self, *, allow_tests=False):
        table = starter.policy("builder", self.folder, None, allow_tests=allow_tests)
        await self.world.reload(LIMITS + table)

    async def ask(self, tool="Bash", /, *, cwd=None, **arguments):
        event = {"tool_name": tool, "tool_input": arguments, "cwd": str(cwd or self.folder)}
        host = HOSTS["codex" if tool == "apply_patch" else "claude-code"]
        asked, agent = call.parse(host, fields_of(json.dumps(event).encode())), self.world.builder
        gate, action = self.world.service.gate, Action.of(asked.action, asked.params)
        about = inquiring.about(gate, by_name(gate.rules, "builder"), action, str(self.home))
        inquiry = json.loads(msgspec.json.encode(await about))
        facts = inquiry and Facts(inquiry, asked.params, str(self.home))
        request = await agent.ask(asked.action, (facts or asked).params, session="s1")
        assert request.status < 300, request.body
        if facts and request["status"] == "approved":
            facts.confirm()
        return request

    async def answer(self, tool="Bash", /, **arguments):
        request = await self.ask(tool, **arguments)
        if request["status"] == "pending":
            await self.world.builder.cancel(request)
        return {"approved": "free", "pending": "asks", "denied": "denied"}[request["status"]]

    async def expect(self, expected, lines, **arguments):
        """For each shell line in the text."""
        lines = [line.strip() for line in lines.strip().splitlines()]
        answers = {line: await self.answer(command=line, **arguments) for line in lines}
        assert {line: answer for line, answer in answers.items() if answer != expected} == {}

    async def expect_writes(self, expected, names):
        answers = {
            name: await self.answer("Write", file_path=name, content="x") for name in names.split()
        }
        assert {name: answer for name, answer in answers.items() if answer != expected} == {}

    async def card(self, tool="Bash", /, **arguments):
        return await self.world.owner.get(await self.ask(tool, **arguments), card="true")


@pytest.fixture(name="shop")
async def a_shop(world, tmp_path, monkeypatch):
    home = tmp_path.resolve() / "user"
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CDPATH", "SAYSO_HOME"):
        monkeypatch.delenv(name, raising=False)
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(temp))
    shop = Shop(world, home, home / "work/shop")
    shop.put("src/cart.py", "ROUTE = '/api/orders'  # TODO\n")
    shop.put("pyproject.toml", "[project]\n")
    shop.put(".env.example", "API_KEY=\n")
    shop.put(".env", f"# local\nAPI_KEY={SECRET}\n")
    shop.put("../notes", "Not the project's.\n")
    shop.git("init", "-b", "main")
    shop.commit("src", "pyproject.toml", ".env.example")
    await shop.switch_on()
    return shop

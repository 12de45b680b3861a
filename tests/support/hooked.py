"""A project with the starter policy on, and the hook's own code in front of a World."""

import asyncio
import json
from dataclasses import dataclass

from sayso.errors import SaysoError
from sayso.hook import asking, call
from sayso.hook.deadline import Deadline
from sayso.hook.hosts import HOSTS, fields_of


class NoDeadline(Deadline):
    """A real one takes signals, which only the main thread can."""

    def start_grace(self):
        pass


@dataclass
class HookRun:
    """`outcome` is allowed, granted, blocked, or asks. One that asks has a card, and waits."""

    task: asyncio.Task
    outcome: str
    card: dict | None = None

    @property
    def offers(self):
        return {offer["id"]: offer["text"] for offer in self.card["offers"]}


class HookedProject:
    def __init__(self, world, folder, monkeypatch):
        self.world, self.folder, self._patch = world, folder, monkeypatch
        self._tasks = []
        folder.mkdir()
        monkeypatch.setenv("HOME", str(folder.parent))
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "SAYSO_PROFILE"):
            monkeypatch.delenv(name, raising=False)

    @property
    def table(self):
        return f'[[projects]]\nagent = "builder"\nfolder = "{self.folder}"\n'

    def connect(self):
        self._patch.setenv("SAYSO_URL", self.world.url)
        self._patch.setenv("SAYSO_KEY", self.world.builder.key)
        return self

    def event(self, line=None, tool="Bash", session="one", cwd=None, **arguments):
        arguments |= {"command": line} if line else {}
        fields = {"tool_name": tool, "tool_input": arguments, "session_id": session}
        return json.dumps(fields | {"cwd": str(cwd or self.folder)}).encode()

    def start(self, *args, **kwargs):
        asked = call.parse(HOSTS["claude-code"], fields_of(self.event(*args, **kwargs)))

        def run():
            try:
                cause = asking.get_approval(asked, None, NoDeadline(60))
            except SaysoError:
                return "blocked"
            return "allowed" if cause == "policy" else "granted"

        self._tasks.append(asyncio.create_task(asyncio.to_thread(run)))
        return self._tasks[-1]

    async def run(self, *args, **kwargs):
        before = await self.pending()
        task = self.start(*args, **kwargs)
        while not task.done():
            await asyncio.wait([task], timeout=0.005)
            if new := (await self.pending()) - before:
                return HookRun(task, "asks", await self.world.owner.get({"id": new.pop()}))
        return HookRun(task, task.result())

    async def outcome(self, *args, **kwargs):
        """A card that it makes is withdrawn, which leaves no wall."""
        run = await self.run(*args, **kwargs)
        if run.card:
            await self.world.builder.cancel(run.card)
            await run.task
        return run.outcome

    async def take(self, offer, *args, **kwargs):
        run = await self.run(*args, **kwargs)
        assert (await self.world.owner.approve(run.card, offer=offer)).status == 200
        assert await run.task == "granted"
        return run

    async def refuse(self, *args, **kwargs):
        run = await self.run(*args, **kwargs)
        assert (await self.world.owner.deny(run.card)).status == 200
        assert await run.task == "blocked"
        return run

    async def pending(self):
        store = self.world.service.store
        requests = await store.state.open_requests(store.now(), "builder")
        return {each.id for each in requests if each.status == "pending"}

    async def close(self):
        for request_id in await self.pending():
            await self.world.builder.cancel({"id": request_id})
        await asyncio.gather(*self._tasks)

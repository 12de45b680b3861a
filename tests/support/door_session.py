"""A sandbox's session in a World, which asks as its door does. No program or proxy runs."""

import secrets

from sayso_gate import sandboxes
from sayso_gate.action import ATTEMPT, Action
from sayso_gate.errors import Refusal
from sayso_gate.hashing import hash_secret, new_key
from sayso_gate.launcher import Opening, new_sandbox_id
from sayso_gate.link import door_calls
from sayso_gate.site import WEB_SEARCH
from tests.support.world import Caller

AGENTS = """
[principals.coder]
kind = "agent"
roles = ["sender"]

[principals.tester]
kind = "agent"
roles = ["sender"]
"""


class DoorSession:
    def __init__(self, world, session, key):
        self.world, self.session, self.id = world, session, session.id
        self.caller = Caller(world, key)  # as `sayso` inside the sandbox
        self.tip = "0" * 40  # of the branch on the remote

    @classmethod
    async def open(cls, world, project="/home/ana/shop", agent="coder"):
        gate, key = world.service.gate, new_key()
        opening = Opening(new_sandbox_id(), hash_secret(key), agent, project, True)
        owner = gate.rules.principals["owner"]
        session, _ = await gate.act(sandboxes.open_session, owner, opening)
        return cls(world, session, key)

    async def end(self):
        await self.world.service.gate.run(sandboxes.end_session, self.id)

    async def ask(self, name, host, **params):
        """The request, as the owner sees it."""
        action = Action.at_door(name, {"host": host, "port": 443, **params})
        request = await self._act(door_calls.ask, action)
        return await self.world.owner.get({"id": request.id}, card="true")

    async def read(self, host="index.example.org", path="/simple/"):
        return await self.ask("net.read", host, attempt={"url": f"https://{host}{path}"})

    async def write(self, text="hi", host="api.model.test", **more):
        url, attempt = f"https://{host}/v1/messages", {ATTEMPT: {"headers": {}}}
        call = {"method": "POST", "path": "/v1/messages", "url": url, "headers": {}, "body": text}
        return await self.ask("net.write", host, **call, **attempt, **more)

    async def search(self, text="hi", **more):
        return await self.write(text, why=WEB_SEARCH, **more)

    async def push(self, *more_refs, repository="acme/shop", options=(), **ref):
        ref = {
            "name": "refs/heads/fix-tax",
            "old": self.tip,
            "new": (new := secrets.token_hex(20)),
            **dict.fromkeys(("created", "deleted", "forced"), False),
            **{"tag_subject": None, "builds_on": [], "file_count": 1, "files": ["tax.py"]},
            **{"commit_count": 1, "commits": [{"id": new, "subject": "Round the tax"}]},
            **{"ci_files": [], "ci_digest": "c1" * 32, **ref},
        }
        return await self.ask(
            "git.push",
            "github.com",
            repository=repository,
            url=f"https://github.com/{repository}.git",
            refs=[ref, *(ref | {"name": name} for name in more_refs)],
            options=list(options),
            atomic=False,
            size=300,
        )

    async def goes_out(self, request):
        try:
            await self._act(door_calls.let_out, request["id"])
        except Refusal:
            return False
        for ref in request["params"].get("refs", ()):
            self.tip = ref["new"]
        return True

    async def _act(self, rule, *args):
        gate = self.world.service.gate
        return await gate.act(rule, door_calls.agent_at_door(gate.read_only(), self.session), *args)

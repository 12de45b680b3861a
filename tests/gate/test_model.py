"""Random histories against the real service and store. The model knows only what callers saw.

MODEL_HISTORIES sets how many are tried; `make prove` tries far more than `make test`.
"""

import asyncio
import os
import tempfile
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from sayso_adapters.channels.base import Channel
from sayso_gate import audit
from tests.support.world import BASE, World

CONFIG = """
[limits]
calls_per_minute = 0
[actions.release]
quorum = 2
[actions.wipe]
risk = "critical"
[channels.discord]
mode = "gateway"
application_id = "1"
channel = "2"
token = "env:PATH"
api_url = "http://127.0.0.1:9"
"""
PEOPLE = BASE.replace("[principals.owner]", '[principals.owner]\ndiscord = "3"')
ASKERS = st.sampled_from(["builder", "builder", "reviewer", "guest"])
DECIDERS = st.sampled_from(["reviewer", "owner", "owner", "second", "builder"])
PARAMS = st.sampled_from([{"n": 1}, {"n": 1}, {"n": 2}])
RECENT = st.integers(1, 3)
FINAL = ("status", "decision", "digest", "params", "expires_at")


class Recorder(Channel):
    nudged = None

    async def post(self, posting):
        return "card"

    async def nudge(self, postings):
        self.nudged += [(each.row.request_id, self.gate.store.now()) for each in postings]
        return "nudge"

    async def _nothing(self, *_):
        pass

    start = stop = update = withdraw = report = examine = _nothing


class Gate(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.runner = tempfile.TemporaryDirectory(), asyncio.Runner()
        self.run, self.nudged = self.runner.run, []
        self.patch = patch("sayso_bot.runtime.channels.make_channels", self.channels)
        self.patch.start()
        self.world = self.run(World(Path(self.folder.name) / "home").start(CONFIG, PEOPLE))
        self.approvers, self.policy = {"owner", "second", "reviewer"}, "ask"
        self.requests = {}  # id → as its requester last saw it
        self.yeses = {}  # id → the (approver, digest) pairs that were accepted
        self.covered = set()  # ids that an allow rule or a grant covered when they were asked
        self.grants = {}  # (requester, digest) → (giver, until)
        self.tokens, self.spent, self.ended = {}, Counter(), {}

    def channels(self, context):
        recorder = Recorder(context)
        recorder.nudged = self.nudged
        return {"discord": recorder}

    def teardown(self):
        self.run(self.world.stop())
        self.patch.stop()
        self.runner.close()
        self.folder.cleanup()

    @property
    def now(self):
        return self.world.clock.now

    def recent(self, back, among=None):
        ids = list(among or self.requests)
        return self.requests[ids[-min(back, len(ids))]]

    @initialize()
    def start_with_a_grant_a_token_and_an_approvers_own_ask(self):
        self.ask("builder", "deploy", {"n": 1}, again=False)
        self.approve(1, "second", {"grant_seconds": 900})
        self.ask("builder", "release", {"n": 1}, again=False)
        self.ask("reviewer", "deploy", {"n": 1}, again=False)

    @rule(back=RECENT)
    def repeat_an_approved_ask(self, back):
        request = self.recent(back, self.tokens)
        self.ask(request["requester"], request["action"], request["params"], again=True)

    @rule(
        who=ASKERS,
        action=st.sampled_from(["deploy", "deploy", "release", "wipe"]),
        params=PARAMS,
        again=st.booleans(),
    )
    def ask(self, who, action, params, again):
        reply = self.run(self.world.callers[who].ask(action, params, again=again, editable=True))
        assert reply.status in (200, 201, 429)
        if reply.status == 429 or reply["id"] in self.requests:
            return
        self.requests[reply["id"]], self.yeses[reply["id"]] = reply.body, set()
        giver, until = self.grants.get((who, reply["digest"]), (None, self.now))
        is_granted = giver in self.approvers and self.now < until
        if action == "deploy" and who != "guest" and (self.policy == "allow" or is_granted):
            self.covered.add(reply["id"])

    @rule(
        back=RECENT,
        who=DECIDERS,
        extra=st.sampled_from([{}, {}, {"params": {"n": 3}}, {"grant_seconds": 900}]),
    )
    def approve(self, back, who, extra):
        request = self.recent(back)
        reply = self.run(
            self.world.callers[who].approve(request, digest=request["digest"], **extra)
        )
        assert reply.status in (200, 403, 409)
        if reply.status == 200:
            assert who in self.approvers - {request["requester"]}
            assert who != "reviewer" or not (extra or request["action"] == "wipe")
            assert self.now < datetime.fromisoformat(request["expires_at"])
            self.yeses[request["id"]].add((who, reply["digest"]))
            if "grant_seconds" in extra:
                self.grants[request["requester"], reply["digest"]] = (
                    who,
                    self.now + timedelta(seconds=900),
                )

    @rule(back=RECENT, who=DECIDERS)
    def deny(self, back, who):
        assert self.run(self.world.callers[who].deny(self.recent(back))).status in (200, 403, 409)

    @rule(back=RECENT)
    def approve_ones_own(self, back):
        self.approve(back, self.recent(back)["requester"], {})

    @rule(back=RECENT)
    def cancel(self, back):
        request = self.recent(back)
        assert self.run(self.world.callers[request["requester"]].cancel(request)).status == 200

    @rule(back=RECENT, other=st.sampled_from([{"n": 9}, None]))
    def redeem_twice_at_once(self, back, other):
        request = self.recent(back, self.tokens)
        caller, params = self.world.callers[request["requester"]], other or request["params"]

        async def both():
            claim = {"token": self.tokens[request["id"]], "params": params}
            return await asyncio.gather(*(caller.redeem(request, **claim) for _ in range(2)))

        for reply in self.run(both()):
            if reply.status == 200:
                self.spent[request["id"]] += 1
                assert (params, self.spent[request["id"]]) == (request["params"], 1)
                assert self.policy != "deny"
                assert self.now < datetime.fromisoformat(request["decision"]["at"]) + timedelta(
                    minutes=10
                )

    @rule(minutes=st.sampled_from([1, 5, 10, 15, 60]), sweep=st.booleans())
    def time_passes(self, minutes, sweep):
        self.world.clock.move(minutes=minutes)
        if sweep:
            self.run(self.world.settle())

    @rule(policy=st.sampled_from(["ask", "ask", "allow", "deny"]), second_approves=st.booleans())
    def reload(self, policy, second_approves):
        people = PEOPLE if second_approves else PEOPLE.replace('roles = ["approver"]', "")
        self.run(self.world.reload(f'{CONFIG}[[policies]]\nthen = "{policy}"', people))
        self.policy = policy
        self.approvers = {"owner", "reviewer"} | ({"second"} if second_approves else set())

    @rule()
    def restart(self):
        self.run(self.world.restart())

    @invariant()
    def the_promises_hold(self):
        self.run(self.look())

    async def look(self):
        await self.world.service.outbox.idle()
        for request_id, before in self.requests.items():
            request = (await self.world.callers[before["requester"]].get(before)).body
            self.requests[request_id] = request
            if request["token"]:
                self.tokens[request_id] = request["token"]
                yeses = {
                    who for who, digest in self.yeses[request_id] if digest == request["digest"]
                }
                assert request_id in self.covered or len(yeses) >= 1 + (
                    request["action"] == "release"
                )
            if request["status"] != "pending":
                final = [request[field] for field in FINAL]
                assert self.ended.setdefault(request_id, (final, len(self.nudged)))[0] == final
        for number, (request_id, at) in enumerate(self.nudged):
            assert at < datetime.fromisoformat(self.requests[request_id]["expires_at"])
            assert request_id not in self.ended or number < self.ended[request_id][1]
        await self.account_for_every_state()

    async def account_for_every_state(self):
        await audit.verify(self.world.service.store.history.audit())
        told = Counter((entry["event"], entry.get("request")) for entry in await self.world.audit())
        for request_id, request in self.requests.items():
            endings = ("approved", "denied", "expired", "cancelled")
            logged = [
                status for status in endings for _ in range(told[f"request.{status}", request_id])
            ]
            assert (logged or ["pending"]) == [request["status"]]
            assert told["request.asked", request_id] == 1
            assert told["token.redeemed", request_id] == self.spent[request_id]


TestGate = Gate.TestCase
TestGate.settings = settings(
    max_examples=int(os.environ.get("MODEL_HISTORIES", 10)),
    stateful_step_count=40,
    suppress_health_check=list(HealthCheck),
)

"""Several saysod processes on one real PostgreSQL."""

import asyncio
import itertools
import random
import shutil
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime

import aiohttp
import pytest

from sayso_adapters.store.engine import MIGRATIONS, StoreError
from sayso_adapters.store.postgres import Postgres
from tests.discord.scene import OWNER, PEOPLE, settings
from tests.support.discord import Discord
from tests.support.process import BIN, Process, Saysod, eventually

pytestmark = pytest.mark.real

DENY = '[[policies]]\nthen = "deny"\n'


@pytest.fixture
def replica(postgres, tmp_path):
    """Makes one more, with the first one's keys."""
    url, made = postgres.new_database(), []
    with ExitStack() as stack:

        def make(config="", share_keys=True):
            gate = Saysod(tmp_path / f"home{len(made)}", env={"STORE": url})
            gate.store = '[store]\nurl = "env:STORE"\n'
            gate.configure(gate.store + PEOPLE + config)
            if made and share_keys:
                gate._keys = made[0]._keys
                for key in made[0].home.glob("*.key"):
                    shutil.copy(key, gate.home)
            made.append(gate)
            return stack.enter_context(gate) if share_keys else gate

        yield make


class Load:
    """Agents that ask, get approved and redeem twice, each step through a random replica."""

    def __init__(self, http, gates):
        self.http, self.gates, self.random = http, gates, random.Random(1)
        self.keys = {name: gates[0].key(name) for name in ("builder", "owner")}
        self.asked, self.approved, self.redeemed = [], set(), Counter()
        self.numbers, self.stopping = itertools.count(), False

    async def call(self, name, method, path, body=None, key=None, attempts=500):
        headers = {"Authorization": f"Bearer {self.keys[name]}"} | (
            {"Idempotency-Key": key} if key else {}
        )
        for _ in range(attempts):
            url = self.random.choice(self.gates).url + path
            try:
                async with self.http.request(method, url, json=body, headers=headers) as response:
                    assert response.status != 500
                    if response.status != 503:
                        return response.status, await response.json()
            except aiohttp.ClientError:
                pass
            await asyncio.sleep(0.02)
        return None, None

    async def agent(self):
        while not self.stopping:
            action = {"action": "deploy", "params": {"n": next(self.numbers)}}
            ask = action | {"reason": "load"}
            _, request = await self.call("builder", "POST", "/v1/requests", ask, key=str(action))
            self.asked.append(request["id"])
            path = f"/v1/requests/{request['id']}"
            wait = asyncio.create_task(self.call("builder", "GET", f"{path}?wait=20"))
            while not (await self.call("owner", "GET", path))[1]["reached"]:
                await asyncio.sleep(0.05)
            await self.call("owner", "POST", f"{path}/decision", {"verdict": "approve"})
            self.approved.add(request["id"])
            claim = action | {"token": (await wait)[1]["token"]}
            both = (self.call("builder", "POST", "/v1/redeem", claim) for _ in range(2))
            self.redeemed[request["id"]] += [
                status for status, _ in await asyncio.gather(*both)
            ].count(200)

    async def until(self, more):
        goal = len(self.redeemed) + more
        async with asyncio.timeout(60):
            while len(self.redeemed) < goal:
                await asyncio.sleep(0.05)


async def test_three_replicas_outlast_a_kill_and_a_database_crash(replica, postgres, tmp_path):
    async with Discord() as discord, aiohttp.ClientSession() as http:
        config = settings(discord, tmp_path / "token", "gateway")
        gates = [await asyncio.to_thread(replica, config) for _ in range(3)]
        load = Load(http, gates)
        await discord.until(lambda: discord.gateway.connected)
        agents = [asyncio.create_task(load.agent()) for _ in range(12)]
        await load.until(60)
        assert discord.gateway.identifies == 1
        gates[0].kill()  # the one that holds the Gateway
        await load.until(60)
        await asyncio.to_thread(postgres.control, "restart")
        await load.until(60)
        load.stopping = True
        await asyncio.gather(*agents)

        stored = [
            (await load.call("owner", "GET", f"/v1/requests/{each}"))[1] for each in load.asked
        ]
        assert all(each["status"] == "approved" and each["redeemed_at"] for each in stored)
        assert max(load.redeemed.values()) == 1
        log = await asyncio.to_thread(gates[1].saysod, "audit", "export")
        assert log.count('"token.redeemed"') == len(load.asked)
        assert "whole" in await asyncio.to_thread(gates[2].saysod, "audit", "verify")
        cards = Counter(each for each in load.asked for m in discord.posted if each in m.text)
        assert cards == Counter(load.asked)

        last = gates[1].ask("last")
        card = await discord.card(last["id"])
        await discord.until(lambda: discord.gateway.connected)
        await discord.press(card, "Approve", OWNER)
        assert gates[2].get(last["id"])["status"] == "approved"
        for gate in gates:
            gate.kill()


def test_a_replica_whose_config_or_keys_are_out_of_date_does_not_decide(replica):
    first, second = replica(), replica()
    request = second.ask("a")
    first.configure(first.store + PEOPLE + DENY)
    first.saysod("reload")
    late = replica()  # it comes back with the old config, and must not roll the first one back
    for stale in (second, late):
        path = f"/v1/requests/{request['id']}/decision"
        assert (
            stale.api("owner", "POST", path, {"verdict": "approve"})["code"]
            == "replica_out_of_date"
        )
        assert stale.api("owner", "GET", "/healthz")["status"] == 503
    second.configure(second.store + PEOPLE + DENY)
    second.saysod("reload")
    assert [gate.ask("b")["status"] for gate in (first, second)] == ["denied"] * 2
    stranger = replica(DENY, share_keys=False)
    assert (
        "copy server.key"
        in Process([stranger.bin / "saysod", "serve"], env=stranger.env).finish().stderr
    )


def test_a_store_moves_from_sqlite_to_postgres(postgres, tmp_path):
    with Saysod(tmp_path / "home", PEOPLE, env={"STORE": postgres.new_database()}) as gate:
        request = gate.decide(gate.ask("a", {"nul": "\0", "big": 1e300})["id"])
        before = gate.get(request["id"])
        gate.stop()
        gate.saysod("store", "copy", "env:STORE")
        gate.configure('[store]\nurl = "env:STORE"\n' + PEOPLE)
        gate.start()
        assert eventually(lambda: gate.get(request["id"])) == before


async def test_the_clock_is_the_databases(postgres, monkeypatch):
    class Wrong(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2001, 1, 1, tzinfo=UTC)

    monkeypatch.setattr("sayso_adapters.store.postgres.datetime", Wrong)
    engine = await Postgres.open(postgres.new_database())
    await engine.aclose()
    assert engine.now().date() >= datetime.now(UTC).date().replace(day=1)


async def test_a_migration_backs_up_first_and_an_older_sayso_is_refused(postgres, tmp_path):
    url, newer = postgres.new_database(), shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    await (await Postgres.open(url)).aclose()
    (newer / "0900_more.sql").write_text("DROP TABLE marks;")
    engine = await Postgres.open(url, newer)
    backup = f"sayso_format_{len(list(MIGRATIONS.glob('*.sql')))}_backup"
    assert await engine.scans.fetch(f"SELECT COUNT(*) FROM {backup}.marks") == [(0,)]
    await engine.aclose()
    with pytest.raises(StoreError, match="newer sayso"):
        await Postgres.open(url)


async def test_a_session_keeps_its_one_thread_when_another_replica_takes_over(replica, tmp_path):
    async with Discord() as discord:
        config = settings(discord, tmp_path / "token", "gateway")
        holder, other = [await asyncio.to_thread(replica, config) for _ in range(2)]
        body = {"params": {}, "reason": "r", "session": "night"}
        other.api("builder", "POST", "/v1/requests", body | {"action": "first"})
        status = await discord.card("Session")
        await discord.card("first", status.id)
        holder.kill()
        other.api("builder", "POST", "/v1/requests", body | {"action": "second"})
        await discord.card("second", status.id)
        assert discord.messages() == [status]


def test_a_stop_at_one_replica_ends_a_sandbox_that_is_attached_to_another(replica, tmp_path):
    attached, other = replica(), replica()
    (work := tmp_path / "work").mkdir()
    script = "sayso ask deploy --params {} --reason r; sleep 300"
    argv = [BIN / "saysod", "sandbox", "builder", "--workdir", work, "--", "sh", "-c", script]
    with Process(argv, env=attached.env | {"XDG_STATE_HOME": str(tmp_path / "state")}) as launcher:
        launcher.request_id()
        [session] = other.api("owner", "GET", "/v1/sessions")["items"]
        other.api("owner", "POST", f"/v1/sessions/{session['id']}/stop")
        assert "stopped by owner" in launcher.finish().stderr

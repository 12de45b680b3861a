"""An agent whose calls are costly waits its turn, and nobody else does."""

import asyncio
import itertools

import pytest

from sayso_bot.web.api import time_shares
from sayso_gate import auth
from tests.hostile.raw import until


class Costs:
    """Stands in for both clocks, and holds each call that has to wait until `pay_off`."""

    def __init__(self, monkeypatch):
        self.step, self.now, self.waiting = 0, 0, 0
        self._paid = asyncio.Event()
        readings = itertools.accumulate(iter(lambda: self.step, None))
        monkeypatch.setattr(time_shares, "cpu_clock", readings.__next__)
        monkeypatch.setattr(time_shares, "wall_clock", lambda: self.now)
        monkeypatch.setattr(time_shares, "sleep", self._sleep)

    async def _sleep(self, seconds):
        if seconds:
            self.waiting += 1
            await self._paid.wait()
        await asyncio.sleep(0)

    async def of(self, call, seconds):
        self.step = seconds
        try:
            return await call
        finally:
            self.step = 0

    def pay_off(self):
        self.now += 1000
        self._paid.set()


@pytest.fixture
def costs(monkeypatch):
    return Costs(monkeypatch)


async def test_a_costly_agent_waits_and_nobody_else_does(world, costs):
    request = await world.builder.ask()
    await costs.of(world.builder.get(request), 1)
    held = asyncio.create_task(world.builder.ask("next"))
    await until(lambda: costs.waiting)
    assert (await world.other.ask()).status == 201
    assert (await world.owner.approve(request)).status == 200
    assert not held.done()
    costs.pay_off()
    assert (await held).status == 201


async def test_cheap_calls_an_occasional_costly_one_and_a_person_never_wait(world, costs):
    request = await costs.of(world.builder.ask(), 0.02)
    for _ in range(100):
        await costs.of(world.builder.get(request), 0.001)
    for _ in range(3):
        await costs.of(world.owner.get(request), 1)
    assert costs.waiting == 0


async def test_a_rule_that_was_queued_before_the_cost_showed_is_put_off_and_runs_once(world, costs):
    store, release = world.service.store, asyncio.Event()
    request = await world.builder.ask()
    blocker = asyncio.create_task(world.service.gate.run(lambda tx: release.wait()))
    queued = asyncio.create_task(world.builder.ask("next"))
    await until(lambda: store._queue)
    await costs.of(world.builder.get(request), 1)
    release.set()
    await until(lambda: costs.waiting)
    assert len(await world.audit("request.asked")) == 1
    costs.pay_off()
    assert (await queued).status == 201 and await blocker
    assert len(await world.audit("request.asked")) == 2


async def test_a_call_that_waited_does_not_outlast_its_key(world, costs):
    await costs.of(world.builder.call("GET", "/v1/whoami"), 1)
    held = asyncio.create_task(world.builder.ask())
    await until(lambda: costs.waiting)
    await world.service.gate.run(auth.revoke_keys, "builder")
    costs.pay_off()
    assert (await held).status == 401

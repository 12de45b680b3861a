"""The machine's clock is never touched: the gate is given one that the test moves."""

import time
from datetime import UTC, datetime

import pytest

from sayso_adapters.store.engine import StoreError
from tests.agents.test_hook_call import FREE, ask
from tests.faults.staging import until
from tests.inbox.conftest import browser, inbox  # noqa: F401
from tests.support.door_session import AGENTS, DoorSession

YEARS = 3650


@pytest.mark.parametrize("then", ["nothing", "settle", "restart"])
async def test_what_ran_out_stays_dead_when_the_clock_goes_back(world, then):
    pending, unspent = await world.builder.ask("pending"), await world.approved("unspent")
    spent, once = await world.approved("spent"), {"Idempotency-Key": "once"}
    assert (await world.builder.redeem(spent, once)).status == 200
    await world.owner.approve(await world.builder.ask("granted"), grant_seconds=600)
    world.clock.move(hours=2)
    assert (await world.builder.redeem(unspent)).refusal == (403, "token_expired")
    if then == "restart":
        await world.stop()
    world.clock.move(hours=-2)
    if then != "nothing":
        await getattr(world, then)()
    assert (await world.builder.redeem(unspent)).status == 403
    assert (await world.builder.redeem(spent, once)).refusal == (403, "token_spent")
    assert (await world.owner.approve(pending)).refusal == (409, "request_ended")
    assert (await world.builder.ask("granted"))["status"] == "pending"


@pytest.mark.parametrize("is_confined", [False, True])
async def test_no_spent_yes_can_be_repeated_once_the_clock_goes_back(blank, is_confined):
    world = await blank.start(AGENTS + FREE)
    agent, once = world.coder, {"Idempotency-Key": "once"}
    if is_confined:
        agent = (await DoorSession.open(world)).caller
    allowed = await ask(agent, "Free")
    await world.owner.approve(asked := await agent.ask())
    assert (await agent.redeem(approved := await agent.get(asked), once)).status == 200
    world.clock.move(hours=2)
    assert not (await ask(agent, "Free"))["is_spent"]
    await world.advance(hours=-2)
    assert (await agent.redeem(approved, once)).refusal == (403, "token_spent")
    assert (await ask(agent, "Free"))["request"]["id"] != allowed["request"]["id"]


async def test_a_session_that_ran_out_on_an_idle_gate_stays_dead(world, inbox):  # noqa: F811
    assert (await inbox.get()).status == 200
    await world.advance(days=8)
    await world.stop()
    world.clock.move(days=-8)
    old_url = world.url
    await world.restart()
    inbox.base = inbox.base.replace(old_url, world.url)
    assert (await inbox.get()).status == 401


async def test_a_small_step_back_ends_nothing(world):
    approved = await world.approved()
    await world.advance(seconds=-5)
    assert (await world.builder.redeem(approved)).status == 200


async def test_the_gate_returns_from_a_clock_that_ran_far_ahead(blank):
    world = await blank.start("[limits]\ncards_per_hour = 2")
    await world.advance(days=YEARS)
    from_the_future = await world.approved("early")
    await world.owner.deny(await world.builder.ask("walled"))
    await world.advance(days=-YEARS)
    assert len(await world.audit("clock.stepped_back")) == 1
    assert (await world.builder.redeem(from_the_future)).status == 403
    assert (await world.builder.ask("walled")).outcome == ("denied", "wall")
    approved = await world.approved()
    await world.restart()
    await world.advance(hours=1)
    assert (await world.builder.redeem(approved)).refusal == (403, "token_expired")
    assert (await world.builder.ask("walled"))["status"] == "pending"


async def test_the_sweep_runs_by_itself_after_a_step_back(world, caplog):
    world.clock.move(days=-1)
    await until(lambda: "the clock went back" in caplog.text)
    request = await world.builder.ask()
    world.clock.move(hours=2)
    await until(lambda: f"request {request['id']} expired" in caplog.text)
    assert world.service.store.now() < datetime.now(UTC)


async def test_retention_reaches_requests_whose_ids_went_back(blank, monkeypatch):
    world = await blank.start('[retention]\nparams = "1d"')
    await world.approved("before")
    await world.advance(days=2)
    await world.service.erase_old()
    await world.advance(days=-3)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: int(world.clock.now.timestamp() * 1e9))
        after = await world.approved("after")
    await world.advance(days=4)
    await world.service.erase_old()
    assert (await world.owner.get(after))["erased"]


async def test_time_runs_on_while_a_step_back_cannot_be_followed(world, monkeypatch):
    async def refused(*_):
        raise StoreError("no room")

    monkeypatch.setattr("sayso_bot.runtime.clock.end_all_after_step_back", refused)
    approved = await world.approved()
    await world.advance(days=-1)
    await world.advance(minutes=10)
    assert (await world.builder.redeem(approved)).refusal == (403, "token_expired")

import asyncio

from sayso_gate.approval import freezing
from sayso_gate.auth import THE_OPERATOR
from tests.support.saysod import saysod_beside


async def test_a_freeze_stops_everything_across_a_restart_and_leaves_no_wall(world):
    pending, approved = await world.builder.ask("a"), await world.approved("b")
    assert (await world.builder.call("POST", "/v1/freeze")).status == 403
    assert (await world.second.call("POST", "/v1/freeze"))["frozen"] == ["*"]
    await world.restart()
    assert (await world.builder.get(pending)).outcome == ("denied", "frozen")
    assert (await world.other.ask()).outcome == ("denied", "frozen")
    assert (await world.second.call("DELETE", "/v1/freeze")).status == 403
    assert (await world.owner.call("DELETE", "/v1/freeze"))["frozen"] == []
    assert (await world.builder.redeem(approved)).refusal == (403, "token_invalid")
    assert (await world.builder.ask("a")).outcome == ("pending", None)


async def test_a_frozen_agent_neither_asks_nor_acts_for_others_and_they_go_on(world):
    pending, approved = await world.builder.ask("a"), await world.approved("b")
    await world.owner.call("POST", "/v1/freeze", {"agent": "reviewer"})
    assert (await world.reviewer.ask()).outcome == ("denied", "frozen")
    assert (await world.reviewer.approve(pending)).status == 403
    assert (await world.reviewer.redeem(approved, requester="builder")).status == 403
    assert (await world.builder.redeem(approved)).status == 200


async def test_the_operators_freeze_wakes_those_who_wait(world):
    wait = asyncio.create_task(world.builder.get(await world.builder.ask(), wait=30))
    assert "every agent" in (await saysod_beside(world, "freeze")).stdout
    await world.settle()
    assert (await asyncio.wait_for(wait, 10)).outcome == ("denied", "frozen")
    assert (await saysod_beside(world, "thaw")).stdout == "Nothing is frozen.\n"


async def test_a_freeze_that_a_crash_cut_short_revives_nothing_at_the_thaw(world):
    approved = await world.approved()
    await world.service.gate.act(freezing.freeze, THE_OPERATOR, "*")
    await world.owner.call("DELETE", "/v1/freeze")
    assert (await world.builder.redeem(approved)).status == 403


async def test_a_frozen_agents_earlier_yes_does_not_count_toward_a_quorum(blank):
    world = await blank.start("[actions.deploy]\nquorum = 2")
    request = await world.builder.ask()
    await world.reviewer.approve(request)
    await world.owner.call("POST", "/v1/freeze", {"agent": "reviewer"})
    assert (await world.owner.approve(request))["status"] == "pending"


async def test_a_freeze_on_a_misspelt_name_is_refused(world):
    assert (await world.owner.call("POST", "/v1/freeze", {"agent": "bilder"})).status == 404


async def test_a_freeze_on_one_agent_that_was_cut_short_revives_nothing_either(world):
    approved = await world.approved()
    await world.service.gate.act(freezing.freeze, THE_OPERATOR, "builder")
    await world.owner.call("DELETE", "/v1/freeze")
    assert (await world.builder.redeem(approved)).status == 403


async def test_a_freeze_that_is_thawed_while_it_works_stops_there(world):
    request, gate = await world.builder.ask(), world.service.gate
    assert not await gate.run(freezing._end_frozen, "*", 1)
    assert (await world.builder.get(request))["status"] == "pending"

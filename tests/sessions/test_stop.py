"""Stop ends one session, and nothing else."""

import pytest

from sayso_gate.errors import Refusal
from tests.sessions.calls import say, session_named, stop
from tests.support.door_session import AGENTS, DoorSession


async def test_stop_ends_the_cards_and_tokens_of_that_session_alone(world):
    await world.start()
    unspent = await world.approved("migrate", session="night")
    pending = await world.builder.ask(session="night")
    spared = [await world.builder.ask(session="day"), await world.other.ask(session="night")]

    stopped = await stop(world.second, await session_named(world.second, "night"))

    assert (stopped["state"], stopped["stopped_by"]) == ("ended", "second")
    assert (await world.builder.get(pending))["withdrawal"] == "Its session was stopped by second."
    assert (await world.builder.redeem(unspent)).refusal == (403, "token_invalid")
    assert [(await world.owner.get(each))["status"] for each in spared] == ["pending"] * 2
    [entry] = await world.audit("session.stopped")
    assert (entry["actor"], entry["agent"]) == ("second", "builder")
    assert (await world.builder.ask(session="fresh")).status == 201  # there is no wall


async def test_a_stopped_session_stays_stopped_whatever_its_agent_says(world):
    await world.start()
    await world.builder.ask(session="night")
    await stop(world.owner, await session_named(world.owner, "night"))
    await world.restart()

    assert (await say(world.builder, "night", "working")).refusal == (403, "session_stopped")
    refused = await world.builder.ask(session="night")
    assert refused.refusal == (403, "session_stopped")
    assert "stopped by owner" in refused["detail"]


async def test_only_someone_who_may_decide_for_the_agent_stops_its_session(world):
    await world.start()
    await world.reviewer.ask(session="own")
    own = await session_named(world.owner, "own", "reviewer")
    for caller in (world.reviewer, world.other, world.guest):
        assert (await stop(caller, own)).refusal == (403, "forbidden")
    assert [each["call"] for each in await world.audit("refused")] == ["stop_session"] * 3
    assert (await session_named(world.owner, "own", "reviewer"))["state"] == "waiting"


async def test_stop_closes_a_sandboxs_door_and_ends_its_grants(world):
    await world.start(AGENTS)
    doomed, spared = await DoorSession.open(world), await DoorSession.open(world)
    for session in (doomed, spared):
        search = await session.search()
        await world.owner.approve(search, offer=search["offers"][0]["id"])

    await stop(world.owner, await session_named(world.owner, doomed.id, "coder"))

    grants = (await world.owner.call("GET", "/v1/grants"))["items"]
    assert [each["session"] for each in grants] == [spared.id]
    with pytest.raises(Refusal):
        await doomed.search("more")
    assert (await spared.search("more"))["status"] == "approved"

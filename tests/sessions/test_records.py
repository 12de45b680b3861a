"""What the gate keeps of each session, and who sees it."""

from sayso_gate.records import Request
from sayso_gate.sessions import tracking
from sayso_gate.sessions.records import AgentSession, Trace
from tests.sessions.calls import (
    ALLOWED,
    FOR_OPS,
    WITH_OPS,
    say,
    session_named,
    sessions,
    stop,
    use_tool,
)
from tests.support.door_session import AGENTS, DoorSession
from tests.support.questions import notice


async def label(world, name="night"):
    return (await session_named(world.owner, name))["label"]


async def test_a_session_has_its_project_its_state_and_its_counts_after_a_restart(world):
    await world.start(ALLOWED)
    await world.owner.deny(await world.builder.ask("drop", session="night"))  # with no project
    await use_tool(world.builder, "Read", file_path="a.py")
    await world.builder.ask("deploy", session="night")
    await world.builder.ask("elsewhere")
    await world.restart()

    [night] = await sessions(world.owner)
    assert (night["agent"], night["project"]) == ("builder", "/home/ana/shop")
    assert (night["state"], night["proven"]) == ("waiting", False)
    assert night["counts"] == {"calls": 3, "asked": 2, "pending": 1, "denied": 1, "expired": 0}


async def test_a_hook_says_that_it_waits_or_has_ended_and_a_new_call_takes_it_up_again(world):
    await world.start(ALLOWED)
    await use_tool(world.builder, "Read")
    await say(world.other, "night", "ended")
    assert await label(world) == "working"
    await say(world.builder, "night", "waiting")
    assert await label(world) == "waiting for its next instruction"
    await say(world.builder, "night", "ended")
    await notice(world.builder, session="night")
    assert await label(world) == "ended"
    await use_tool(world.builder, "Read")
    assert await label(world) == "working"


async def test_a_silent_hook_session_counts_as_ended_and_a_silent_sandbox_does_not(world):
    await world.start(ALLOWED + AGENTS)
    await use_tool(world.builder, "Read")
    sandbox = await DoorSession.open(world)
    world.clock.move(minutes=61)
    assert await label(world) == "ended without a word"
    await notice(world.builder, "I gave up.", session="night")
    assert await label(world) == "ended without a word"
    assert (await session_named(world.owner, sandbox.id, "coder"))["state"] == "working"
    await sandbox.end()
    assert (await session_named(world.owner, sandbox.id, "coder"))["state"] == "ended"


async def test_invented_sessions_stop_being_recorded_and_their_asks_go_on(world, monkeypatch):
    monkeypatch.setattr(tracking, "MOST_RECORDED", 3)
    await world.start(ALLOWED)
    for number in range(5):
        await use_tool(world.builder, "Write", f"s{number}", file_path="a")
        await say(world.builder, f"said{number}", "waiting")
    await use_tool(world.other, "Read")
    assert len(await sessions(world.owner, agent="builder")) == 3
    assert len(await sessions(world.owner, agent="other")) == 1


async def test_a_reader_sees_only_the_sessions_and_counts_of_requests_that_it_may_read(world):
    await world.start(FOR_OPS, WITH_OPS)
    await world.builder.ask("payroll.run", session="secret")
    await world.builder.ask("payroll.run", session="mixed")
    await world.builder.ask("deploy", session="mixed")
    secret = await session_named(world.ops, "secret")

    seen = {each["session"]: each["counts"]["calls"] for each in await sessions(world.second)}
    assert seen == {"mixed": 1}
    assert await sessions(world.other) == []
    assert len(await sessions(world.builder)) == 2
    assert (await world.second.call("GET", f"/v1/sessions/{secret['id']}")).status == 404
    assert (await stop(world.second, secret)).status == 404


async def test_a_secret_in_the_name_of_a_session_or_a_project_is_never_kept(world):
    await world.start()
    secret = "ghp_Zq3vT8kLm2Xw9Rb5Ny7Hc4Jd6Fs1Ga0PeUoI"
    name, other = f"run-{secret}", f"run-{secret}2"
    await say(world.builder, name, "working")
    asked = await world.builder.ask(session=name, project=f"/home/{secret}", subagent=secret)
    await world.builder.ask(session=other)

    found = await session_named(world.owner, name)
    assert found == await session_named(world.owner, found["session"])
    assert (found["project"], found["counts"]["calls"]) == ("/home/[masked]", 1)
    listed = await world.owner.call("GET", "/v1/requests", params={"session": name})
    assert [each["id"] for each in listed["items"]] == [asked["id"]]
    assert (await stop(world.owner, found))["stopped_by"] == "owner"
    assert (await say(world.builder, name, "working")).refusal[1] == "session_stopped"
    assert (await say(world.builder, other, "working")).status == 200
    state = world.service.store.state
    assert secret not in repr([await state.all(AgentSession), await state.all(Request)])


async def test_the_list_is_paged_without_a_gap(world):
    await world.start(ALLOWED)
    for number in range(3):
        await use_tool(world.builder, "Read", f"s{number}")
    first = await world.owner.call("GET", "/v1/sessions", params={"limit": 2})
    rest = await sessions(world.owner, cursor=first["next"])
    assert sorted(each["session"] for each in first["items"] + rest) == ["s0", "s1", "s2"]
    assert (await world.owner.call("GET", "/v1/sessions?cursor=x")).refusal == (422, "invalid")


async def test_retention_erases_what_a_session_touched_and_later_the_session(world):
    await world.start(ALLOWED + '[retention]\nparams = "1d"')
    await use_tool(world.builder, "Write", file_path="plans.md")
    state = world.service.store.state
    assert len(await state.all(Trace)) == 1
    world.clock.move(days=2)
    await world.service.erase_old()
    assert await state.all(Trace) == []
    world.clock.move(days=6)
    await world.service.erase_old()
    assert await state.all(AgentSession) == []

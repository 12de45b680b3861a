"""An offer covers what its words say and no more, under the guards of every grant."""

import pytest

from sayso_gate.records import Grant
from tests.support.door_session import AGENTS, DoorSession
from tests.support.world import BASE

GRANTED, ASKS = ("approved", "grant"), ("pending", None)


@pytest.fixture
async def session(blank):
    return await DoorSession.open(await blank.start(AGENTS))


async def take(session, request, by="owner"):
    [offer] = request["offers"]
    reply = await session.world.callers[by].approve(request, offer=offer["id"])
    assert (reply.outcome, reply["offers"]) == (("approved", "approver"), [])
    return request


async def listed(world, part="items"):
    return [each["reach"] for each in (await world.owner.call("GET", "/v1/grants"))[part]]


async def test_a_host_is_remembered_for_one_agent_in_one_project_for_30_days(session):
    world, text = (
        session.world,
        ("coder may read from index.example.org, for 30 days, in the project /home/ana/shop."),
    )
    request = await session.read()
    assert request["offers"] == [{"id": "host", "text": text}] and text in request["card"]["text"]
    await take(session, request)
    await session.end()
    await world.restart()
    await world.advance(days=29)
    later = await DoorSession.open(world)
    covered = await later.read(path="/other")
    assert covered.outcome == GRANTED and await later.goes_out(covered)
    assert await listed(world) == [text]
    for other in (
        later.read("files.index.example.org"),
        later.ask("net.read", "index.example.org", port=8443),
        later.write(host="index.example.org"),
        (await DoorSession.open(world, "/home/ana/shop/web")).read(),
        (await DoorSession.open(world, agent="tester")).read(),
    ):
        assert (await other).outcome == ASKS
    await world.advance(days=1)
    assert not await later.goes_out(covered) and await listed(world) == []


async def test_web_search_is_covered_for_one_model_until_the_session_ends(session):
    world = session.world
    await take(session, await session.search("one"))
    assert (await session.search("two")).outcome == GRANTED
    for other in (
        session.write("plain"),
        session.write("fetch", why="It has mcp_servers."),
        session.search(host="other.test"),
        (await DoorSession.open(world)).search("two"),
    ):
        assert (await other).outcome == ASKS
    [grant] = (await world.owner.call("GET", "/v1/grants"))["items"]
    assert (grant["session"], grant["summary"]) == (session.id, "POST api.model.test/v1/messages")
    await session.end()
    assert await listed(world) == []


async def test_a_branch_takes_only_pushes_that_add_commits_and_keep_the_ci_files(session):
    assert await session.goes_out(await take(session, await session.push(created=True)))
    assert (await session.push()).outcome == GRANTED
    for other in (
        session.push(name="refs/heads/main"),
        session.push(repository="acme/bank"),
        session.push(ci_digest="d2" * 32),
        session.push(old="e3" * 20),
    ):
        assert (await other).outcome == ASKS
    for never in (
        session.push(forced=True),
        session.push(deleted=True),
        session.push(ci_files=[".github/workflows/test.yml"]),
        session.push(ci_digest=None),
        session.push(options=["merge_request.create"]),
        session.push("refs/heads/main"),
        session.push(name="refs/tags/fix-tax"),
        session.push(name="refs/heads/" + "x" * 300),
        session.push(name="refs/heads/ghp_Zq3vT8kLm2Xw9Rb5Ny7Hc4Jd6Fs1Ga0PeUoI"),
    ):
        request = await never
        assert (request.outcome, request["offers"]) == (ASKS, [])


async def test_a_branch_does_not_take_a_push_that_puts_the_ci_files_back(session):
    await session.goes_out(await take(session, await session.push()))
    fix = await session.push(ci_files=[".github/workflows/test.yml"], ci_digest="d2" * 32)
    await session.world.owner.approve(fix)
    assert await session.goes_out(fix)
    assert (await session.push()).outcome == ASKS


async def test_taking_an_offer_answers_the_other_cards_that_it_covers(session):
    first, second, other = (
        await session.search("1"),
        await session.search("2"),
        await session.write(),
    )
    await take(session, first)
    assert (await session.world.owner.get(second)).outcome == GRANTED
    assert await session.goes_out(second) and not await session.goes_out(other)


async def test_an_offer_does_not_answer_a_card_that_is_past_its_deadline(session):
    world, late = session.world, await session.search("1")
    world.clock.move(minutes=40)
    fresh = await session.search("2")
    world.clock.move(minutes=40)  # and no sweep has come
    await take(session, fresh)
    assert (await world.owner.get(late))["status"] == "expired"


async def test_an_ask_through_the_api_neither_has_an_offer_nor_shares_one(session):
    world, request = session.world, await session.read()
    assert (await world.coder.get(request))["offers"] == []
    await take(session, request)
    forged = await world.coder.ask("net.read", request["params"], project="/home/ana/shop")
    assert forged.outcome == ASKS and (await world.owner.get(forged))["offers"] == []
    assert (await world.owner.approve(forged, offer="host")).refusal[1] == "invalid"


async def test_only_a_human_takes_an_offer_and_only_one_that_the_card_has(session):
    world, request = session.world, await session.read()
    assert (await world.reviewer.get(request))["offers"] == []
    assert (await world.reviewer.approve(request, offer="host")).status == 403
    for reply in (
        await world.owner.approve(request, offer="search"),
        await world.owner.approve(request, offer="host", grant_seconds=60),
        await world.owner.deny(request, offer="host"),
    ):
        assert reply.refusal[1] == "invalid" and "offer" in reply["detail"]
    assert (await world.owner.get(request)).outcome == ASKS and await listed(world) == []


@pytest.mark.parametrize("terms", ['risk = "critical"', "quorum = 2"])
async def test_no_offer_is_made_or_kept_for_critical_risk_or_a_quorum(session, terms):
    world = session.world
    await take(session, await session.search())
    await world.reload(f'{AGENTS}[actions."net.write"]\n{terms}')
    request = await session.search("more")
    assert (request.outcome, request["offers"]) == (ASKS, [])
    assert (await world.owner.approve(request, offer="search")).status == 403


@pytest.mark.parametrize("how", ["revoke", "freeze", "role"])
async def test_an_ended_offer_closes_the_host_in_every_session(session, how):
    world, first = session.world, await take(session, await session.read(), "second")
    other = await DoorSession.open(world)
    covered = await other.read()
    if how == "revoke":
        await world.owner.call("DELETE", f"/v1/grants/{first['id']}")
    elif how == "freeze":
        await world.owner.call("POST", "/v1/freeze", {"agent": "coder"})
        await world.owner.call("DELETE", "/v1/freeze", params={"agent": "coder"})
    else:
        await world.reload(AGENTS, BASE.replace('roles = ["approver"]', "roles = []", 1))
        await world.reload(AGENTS)
    assert not await session.goes_out(first) and not await other.goes_out(covered)
    assert (await session.read()).outcome == (await other.read()).outcome == ASKS
    assert await world.service.store.state.all(Grant) == []


async def test_a_deny_rule_and_a_wall_beat_an_offer(session):
    world, elsewhere = session.world, await DoorSession.open(session.world, "/srv/bank")
    await take(session, await session.read())
    await world.owner.deny(await elsewhere.read())
    assert (await (await DoorSession.open(world)).read())["status"] == "denied"

    await session.goes_out(await take(session, await session.push()))
    for _ in range(3):
        await world.owner.deny(await session.push(forced=True))
    assert (await session.push()).outcome == ("denied", "wall")

    await take(session, await session.search())
    await world.reload(f'{AGENTS}[[policies]]\naction = "net.write"\nthen = "deny"')
    assert (await session.search("more")).outcome == ("denied", "policy")
    assert await listed(world) == [] and len(await listed(world, "paused")) == 3


async def test_a_timed_grant_has_buttons_only_where_the_same_call_may_come_again(session):
    asks = session.read(), session.search(), session.push(), session.write()
    has_them = ["grant" in (await each)["card"]["choices"] for each in asks]
    assert has_them == [False, False, False, True]

"""Messages for agents, and triage, through the API."""

import asyncio

import pytest

from sayso_gate.auth import by_name
from sayso_gate.errors import Refusal
from sayso_gate.link import inbound


async def tell(world, sender, text="hello", agent="builder"):
    gate = world.service.gate
    return await gate.act(inbound.tell, by_name(gate.rules, sender), agent, text, "discord")


async def read(caller, path="/v1/messages", **query):
    return await caller.call("GET", path, params=query)


async def test_the_tier_comes_from_the_sender_and_only_people_skip_triage(blank):
    world = await blank.start('[principals.friend]\nkind = "human"')
    for sender in ("owner", "friend", "reviewer", "guest", "discord:9"):
        await tell(world, sender)
    await world.restart()
    items = (await read(world.builder))["items"]
    assert [(i["trust"], i["untrusted"]) for i in items] == [("approver", True), ("known", True)]
    held = (await read(world.owner, "/v1/triage"))["items"]
    assert [item["trust"] for item in held] == ["external_unknown"] * 3
    assert (await read(world.other))["items"] == []


async def test_a_cursor_yields_an_older_message_once_it_is_released(world):
    held = await tell(world, "discord:9", "psst")
    await tell(world, "owner")
    cursor = (await read(world.builder))["next"]
    path = f"/v1/triage/{held.id}/release"
    assert [(await world.owner.call("POST", path)).status for _ in range(2)] == [200, 404]
    page = await read(world.builder, cursor=cursor)
    [item] = page["items"]
    assert (item["text"], item["trust"], item["released_by"]) == (
        "psst",
        "external_unknown",
        "owner",
    )
    assert (await read(world.builder, cursor=page["next"]))["items"] == []
    assert [event["actor"] for event in await world.audit("message.released")] == ["owner"]
    assert "psst" not in str(await world.audit())


@pytest.mark.parametrize("name", ["builder", "reviewer", "guest"])
async def test_only_a_human_approver_reads_releases_or_discards(world, name):
    path = f"/v1/triage/{(await tell(world, 'discord:9')).id}"
    for call in (("GET", "/v1/triage"), ("POST", f"{path}/release"), ("DELETE", path)):
        assert (await world.callers[name].call(*call)).refusal == (403, "forbidden")
    assert (await read(world.builder))["items"] == []


async def test_a_message_for_no_agent_can_only_be_discarded(world):
    path = f"/v1/triage/{(await tell(world, 'discord:9', agent='psst')).id}"
    assert (await world.owner.call("POST", f"{path}/release")).status == 404
    assert (await world.owner.call("DELETE", path)).status == 200
    assert (await read(world.owner, "/v1/triage"))["items"] == []
    assert "psst" not in str(await world.audit())


@pytest.mark.parametrize(("senders", "last"), [([1] * 5, 1), (range(100), -1)])
async def test_triage_is_bounded_for_each_sender_and_in_all(world, senders, last):
    for sender in senders:
        await tell(world, f"discord:{sender}")
    with pytest.raises(Refusal, match="Too many"):
        await tell(world, f"discord:{last}")
    assert len((await read(world.owner, "/v1/triage"))["items"]) == len(senders)


async def test_a_full_mailbox_keeps_the_latest(world):
    await asyncio.gather(*(tell(world, "owner") for _ in range(202)))
    kept = await inbound.mailbox(world.service.store.state, "builder")
    assert [message.seq for message in kept] == list(range(3, 203))


@pytest.mark.parametrize("text", [" ", "x" * 1001, "a\0", "\ud800"], ids=ascii)
async def test_text_that_is_empty_long_or_unstorable_is_refused(world, text):
    with pytest.raises(Refusal, match="text: use 1 to"):
        await tell(world, "owner", text)


async def test_no_message_resolves_a_request(world):
    request = await world.builder.ask()
    await tell(world, "owner", f"approve {request['id']}")
    assert (await world.builder.get(request))["status"] == "pending"


async def test_a_person_who_is_no_approver_cannot_triage(blank):
    world = await blank.start('[principals.friend]\nkind = "human"')
    assert (await read(world.friend, "/v1/triage")).refusal == (403, "forbidden")


async def test_a_message_of_full_length_is_held_and_its_fate_audited(world):
    with pytest.raises(Refusal, match="agent: use 1 to 100 "):
        await tell(world, "discord:9", agent="a" * 101)
    held = await tell(world, "discord:9", "x" * 1000, "a" * 100)
    await world.owner.call("DELETE", f"/v1/triage/{held.id}")
    assert [e["event"] for e in await world.audit()][-2:] == ["message.held", "message.discarded"]

"""The published client, unmodified. Its parser is strict, so each call also checks the reply."""

import asyncio

import pytest
from agentapprovalprotocol import Allow, AsyncClient, AsyncGate, Call

BODY = {"tool": "refund", "arguments": {"order": 7, "amount": 5.5, "memo": None}, "timeout": "10m"}


async def aap(caller, method, path="", body=None, key="k"):
    headers = {"Idempotency-Key": key} if key else {}
    return await caller.call(method, f"/aap/v1/requests{path}", body, headers)


def error(reply):
    assert reply["error"]["request_id"] == reply.headers["X-Request-ID"]
    return reply.status, reply["error"]["code"]


async def pending(world):
    async with asyncio.timeout(10):
        while not (
            items := (await world.owner.call("GET", "/v1/requests?status=pending"))["items"]
        ):
            await asyncio.sleep(0.005)
    return items[0]


@pytest.fixture
async def check(world):
    client = AsyncClient(f"{world.url}/aap", world.builder.key)
    gate = AsyncGate(client)

    def start(key="call-1", **more):
        call = Call(key=key, tool="refund", arguments=BODY["arguments"], **more)
        return asyncio.create_task(gate.check(call))

    yield start
    await client.aclose()


async def test_an_approval_is_consumed_once(world, check):
    checking = check(reasoning="it broke", context={"run": 1})
    request = await pending(world)
    assert (request["action"], request["reason"]) == ("refund", "it broke")
    await world.owner.approve(request)
    assert isinstance(await checking, Allow)
    again = await aap(world.builder, "POST", f"/{request['id']}/consume")
    assert error(again) == (409, "already_consumed")


async def test_a_denial_carries_its_note_and_is_a_wall(world, check):
    checking = check()
    await world.owner.deny(await pending(world), note="too much")
    for denied in (await checking, await check("call-2", reasoning="please")):
        assert (denied.status, "too much" in str(denied)) == ("denied", True)


async def test_an_expiry_is_not_a_denial(world, check):
    checking = check()
    await pending(world)
    await world.advance(minutes=10)
    assert (await checking).status == "expired"
    assert (await check("call-2")).status == "expired"


async def test_a_cancellation_wakes_the_poll(world, check):
    checking = check()
    path = f"/{(await pending(world))['id']}"
    assert [(await aap(world.builder, "DELETE", path)).status for _ in range(2)] == [200, 200]
    assert (await checking).status == "cancelled"


async def test_an_ask_that_joins_keeps_its_own_fields_and_its_own_end(world):
    first = await aap(world.builder, "POST", body=BODY)
    short = await aap(world.builder, "POST", body=BODY | {"timeout": "5s"}, key="short")
    gone = await aap(world.builder, "POST", body=BODY | {"context": {}}, key="gone")
    assert (short["timeout"], gone["context"]) == ("5s", {})
    await aap(world.builder, "DELETE", f"/{gone['id']}")
    await world.advance(seconds=5)
    await world.owner.approve(first)
    replies = [await aap(world.builder, "GET", f"/{each['id']}") for each in (first, short, gone)]
    assert [reply["status"] for reply in replies] == ["approved", "expired", "cancelled"]
    assert error(await aap(world.builder, "POST", f"/{short['id']}/consume")) == (
        409,
        "not_approved",
    )


async def test_each_conflict_has_the_protocols_code(world):
    path = "/" + (await aap(world.builder, "POST", body=BODY))["id"]

    async def post(tail, body=None, key="k"):
        return await aap(world.builder, "POST", tail, body, key)

    assert (await post("", BODY)).status == 200
    assert error(await post("", BODY | {"timeout": "1m"})) == (409, "idempotency_conflict")
    assert error(await post("", BODY, key=None)) == (400, "missing_idempotency_key")
    assert error(await post("", BODY | {"tool": "send.mail"}, "s")) == (422, "invalid")
    assert error(await aap(world.owner, "GET", path)) == (404, "not_found")
    await world.owner.approve({"id": path[1:]})
    assert error(await aap(world.builder, "DELETE", path)) == (409, "already_terminal")
    assert error(await post(f"{path}/outcome", {"status": "failed"})) == (409, "not_consumed")
    assert [(await post(f"{path}/consume")).status for _ in range(2)] == [200, 200]
    reported = await post(f"{path}/outcome", {"status": "failed", "note": "oops"})
    assert reported["consumption"]["outcome"]["note"] == "oops"
    assert error(await post(f"{path}/outcome", {"status": "succeeded"})) == (
        409,
        "outcome_conflict",
    )


async def test_a_lapsed_approval_stays_approved_and_cannot_be_consumed(world):
    made = await aap(world.builder, "POST", body=BODY | {"tool": "Search the web", "server": "w"})
    assert (await world.owner.approve(made))["action"].startswith("w:Search_the_web-")
    await world.advance(minutes=11)
    assert (await aap(world.builder, "GET", f"/{made['id']}"))["status"] == "approved"
    assert error(await aap(world.builder, "POST", f"/{made['id']}/consume")) == (
        409,
        "approval_expired",
    )

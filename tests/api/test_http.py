import asyncio

import pytest
from jsonschema import Draft202012Validator

from sayso_gate import auth
from tests.support.world import BASE, Caller


async def waiting(world, request):
    task = asyncio.create_task(world.builder.get(request, wait=30))
    while request["id"] not in world.service.waiters._waiting:
        await asyncio.sleep(0.001)
    return task


async def test_a_wait_ends_with_the_decision(world):
    request = await world.builder.ask()
    wait = await waiting(world, request)
    await world.builder.ask(risk="critical")  # a change that is no ending
    await world.owner.approve(request)
    assert (await wait)["token"]


async def test_a_wait_ends_with_the_expiry(world):
    wait = await waiting(world, await world.builder.ask())
    await world.advance(hours=1)
    assert (await wait)["status"] == "expired"


async def test_a_wait_that_runs_out_answers_pending(world):
    assert (await world.builder.get(await world.builder.ask(), wait=0.01))["status"] == "pending"


async def test_a_key_revoked_during_a_wait_gets_no_token(world):
    request = await world.builder.ask()
    wait = await waiting(world, request)
    await world.service.gate.run(auth.revoke_keys, "builder")
    await world.owner.approve(request)
    assert (await wait).refusal == (401, "unauthenticated")


async def test_pages_cover_every_request_once(world):
    made = [(await world.builder.ask("a", {"n": n}))["id"] for n in range(7)]
    await world.owner.deny({"id": made.pop()})
    seen, query = [], {"status": "pending", "limit": 2}
    while query.get("cursor", True):
        page = await world.owner.call("GET", "/v1/requests", params=query)
        seen += [item["id"] for item in page["items"]]
        query["cursor"] = page["next"]
    assert seen == made[::-1]


async def test_an_agent_lists_its_own_requests_by_status(world):
    denied, pending = [(await world.builder.ask("a", {"n": n}))["id"] for n in range(2)]
    await world.owner.deny({"id": denied})
    for status, expected in {"denied": [denied], "pending": [pending], "expired": []}.items():
        page = await world.builder.call("GET", "/v1/requests", params={"status": status})
        assert ([item["id"] for item in page["items"]], page["next"]) == (expected, None)


async def test_a_page_of_large_requests_ends_early(world):
    for n in range(4):
        await world.builder.ask("a", {"text": f"{n}" * 3_000_000})
    page = await world.owner.call("GET", "/v1/requests")
    assert (len(page["items"]), page["next"]) == (3, page["items"][-1]["id"])


async def test_only_health_needs_no_key(world):
    stranger = Caller(world, "sayso_key_wrong")
    assert (await stranger.call("GET", "/healthz")).status == 200
    for path in ("/v1/whoami", "/v1/requests", "/openapi.json"):
        assert (await stranger.call("GET", path)).refusal == (401, "unauthenticated")


async def test_an_agents_key_does_not_become_a_persons_when_the_name_is_reused(world):
    await world.reload(base=BASE.replace('builder]\nkind = "agent"', 'builder]\nkind = "human"'))
    assert (await world.builder.call("GET", "/v1/whoami")).status == 401


async def test_a_same_user_install_says_that_it_is_a_trial(world):
    me = await world.owner.call("GET", "/v1/whoami")
    assert (me["name"], me["kind"], me["trial"]) == ("owner", "human", True)
    assert {each["enforcement"] for each in me["capabilities"]} == {"hook-enforced"}
    assert "sandbox" in me["notice"]


@pytest.mark.parametrize(
    ("headers", "refusal"),
    [
        ({"Host": "rebound.example"}, (403, "bad_host")),
        ({"Host": "[oops"}, (403, "bad_host")),
        ({"Origin": "https://other.example"}, (403, "bad_origin")),
        ({"Origin": "null"}, (403, "bad_origin")),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, (403, "bad_origin")),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, (200, None)),
    ],
)
async def test_host_and_origin_are_checked(world, headers, refusal):
    assert (await world.owner.call("GET", "/v1/whoami", headers=headers)).refusal == refusal


async def test_no_get_decides(world):
    request = await world.builder.ask()
    reply = await world.owner.call("GET", f"/v1/requests/{request['id']}/decision?verdict=approve")
    assert reply.refusal == (405, "method_not_allowed")
    assert (await world.builder.get(request))["status"] == "pending"


async def test_calls_are_limited_for_each_principal_but_waits_and_redemptions_are_not(blank):
    world = await blank.start("[limits]\ncalls_per_minute = 2")
    approved = await world.approved()
    limited = await world.builder.ask("more")
    assert (limited.refusal, limited.headers["Retry-After"]) == ((429, "rate_limited"), "60")
    assert (await world.builder.get(approved, wait=1)).status == 200
    assert (await world.builder.redeem(approved)).status == 200
    assert (await world.other.ask()).status == 201
    await world.advance(seconds=60)
    assert (await world.builder.ask("more")).status == 201


async def test_an_unexpected_error_shows_only_a_ref_that_the_log_explains(
    world, monkeypatch, caplog
):
    monkeypatch.setattr("sayso_gate.approval.asking.new_id", lambda: {}["inner detail"])
    reply = await world.builder.ask()
    assert reply.status == 500
    assert "inner detail" not in str(reply.body)
    assert reply["ref"] in caplog.text
    assert "inner detail" in caplog.text


async def test_answers_fit_the_openapi_document(world):
    document = (await world.builder.call("GET", "/openapi.json")).body
    responses = document["paths"]["/v1/requests/{id}"]["get"]["responses"]
    answers = {"200": await world.approved(), "default": await world.other.get({"id": "0"})}
    for status, answer in answers.items():
        [content] = responses[status]["content"].values()
        schema = content["schema"] | {"components": document["components"]}
        assert list(Draft202012Validator(schema).iter_errors(answer.body)) == []


@pytest.mark.parametrize("lost", ["role", "key"])
async def test_a_body_that_is_held_back_does_not_outlast_its_senders_right(world, lost):
    request = await world.builder.ask()

    async def slowly():
        yield b'{"verdict":'
        await world.builder.get(request)  # by now the gate has identified the sender
        if lost == "role":
            await world.reload(base=BASE.replace('roles = ["approver"]', ""))
        else:
            await world.service.gate.run(auth.revoke_keys, "second")
        yield b'"approve"}'

    held = await world.second.call("POST", f"/v1/requests/{request['id']}/decision", data=slowly())
    assert held.status in (401, 403)
    assert (await world.builder.get(request))["status"] == "pending"


async def test_refused_redemptions_cannot_fill_the_audit_log(world):
    junk = {"token": "x", "action": "a", "params": {}}
    statuses = [(await world.guest.redeem(junk)).status for _ in range(302)]
    assert statuses == [403] * 300 + [429] * 2


async def test_metrics_are_for_admins_and_count_what_happened(world):
    first, _ = await world.builder.ask("a"), await world.builder.ask("b", risk="critical")
    await world.builder.ask("c")
    await world.advance(minutes=20)
    await world.owner.approve(first)
    await world.builder.redeem(await world.builder.get(first))
    assert (await world.second.call("GET", "/metrics")).status == 403
    lines = (await world.owner.call("GET", "/metrics"))["text"].splitlines()
    assert {
        'sayso_pending{risk="high"} 1.0',
        'sayso_pending_oldest_seconds{risk="high"} 1200.0',
        'sayso_requests_ended_total{status="expired"} 1.0',
        'sayso_requests_ended_total{status="approved"} 1.0',
        "sayso_decision_seconds_sum 1200.0",
    } <= set(lines)

import pytest

from sayso_gate.approval.batches import Shown, decide_each
from sayso_gate.approval.deciding import Answer, Verdict
from sayso_gate.approval.grants import OFFERED
from sayso_gate.auth import THE_OPERATOR
from sayso_gate.errors import Refusal
from tests.support.world import BASE

EDIT = {"app": "web", "replicas": 1}


async def grants(caller):
    return (await caller.call("GET", "/v1/grants"))["items"]


async def test_a_grant_covers_one_agent_and_one_digest_for_its_time(world):
    await world.owner.approve(await world.builder.ask(), grant_seconds=900)
    await world.restart()
    uses = [await world.builder.ask() for _ in range(2)]
    assert {use.outcome for use in uses} == {("approved", "grant")}
    assert [(await world.builder.redeem(use)).status for use in uses] == [200, 200]
    assert len(await world.audit("request.approved")) == 3
    for other in (
        world.other.ask(),
        world.builder.ask(params={}),
        world.builder.ask(risk="critical"),
    ):
        request = await other
        assert request["status"] == "pending"
    await world.builder.cancel(request)
    world.clock.move(seconds=900)
    assert (await world.builder.ask())["status"] == "pending"


async def test_a_grant_is_listed_and_can_be_revoked(world):
    request = await world.owner.approve(await world.builder.ask(), grant_seconds=60)
    assert [(each["id"], each["by"]) for each in await grants(world.second)] == [
        (request["id"], "owner")
    ]
    assert await grants(world.other) == []
    assert (await world.builder.call("DELETE", f"/v1/grants/{request['id']}")).status == 403
    assert (await world.second.call("DELETE", f"/v1/grants/{request['id']}"))["items"] == []
    assert (await world.builder.ask())["status"] == "pending"


async def test_a_grant_ends_for_good_with_its_givers_role(world):
    await world.second.approve(await world.builder.ask(), grant_seconds=60)
    await world.reload(base=BASE.replace('roles = ["approver"]', ""))
    await world.reload()
    assert (await world.builder.ask())["status"] == "pending"


@pytest.mark.parametrize(
    ("asker", "ask", "giver", "answer", "status"),
    [
        ("builder", {"risk": "critical"}, "owner", {}, 403),
        ("builder", {"action": "release"}, "owner", {}, 403),
        ("guest", {}, "owner", {}, 403),
        ("builder", {}, "reviewer", {}, 403),
        ("builder", {"editable": True}, "owner", {"params": EDIT}, 403),
        ("builder", {}, "owner", {"grant_seconds": 86401}, 422),
    ],
)
async def test_a_grant_that_may_not_be_given_decides_nothing(
    blank, asker, ask, giver, answer, status
):
    world = await blank.start("[actions.release]\nquorum = 2")
    request = await world.callers[asker].ask(**ask)
    assert (
        await world.callers[giver].approve(request, **{"grant_seconds": 60, **answer})
    ).status == status
    assert (await world.owner.get(request)).body == request.body


async def test_the_token_binds_the_edit_and_the_audit_keeps_both(world):
    key = {"Idempotency-Key": "k"}
    request = await world.builder.ask(editable=True, headers=key)
    await world.owner.approve(request, params=EDIT)
    edited = await world.builder.ask(editable=True, headers=key)
    assert (edited["edited"], edited["params"]) == (True, EDIT)
    assert (await world.builder.redeem(edited, params=request["params"]))[
        "code"
    ] == "scope_mismatch"
    assert (await world.builder.redeem(edited)).status == 200
    [entry] = await world.audit("request.edited")
    assert (entry["was"], entry["digest"]) == (request["digest"], edited["digest"])


@pytest.mark.parametrize(
    ("ask", "editor", "params", "status"),
    [
        ({}, "owner", EDIT, 403),
        ({"action": "cmd", "editable": True}, "owner", EDIT, 403),
        ({"editable": True}, "reviewer", EDIT, 403),
        ({"editable": True}, "owner", {"app": "billing"}, 403),
        ({"editable": True}, "owner", {"app": 2**53}, 422),
    ],
)
async def test_an_edit_that_may_not_be_made_decides_nothing(blank, ask, editor, params, status):
    world = await blank.start('[[policies]]\nwhen = { app = "billing" }\nthen = "deny"')
    request = await world.builder.ask(**ask)
    assert (await world.callers[editor].approve(request, params=params)).status == status
    assert (await world.owner.get(request)).body == request.body


async def test_an_edit_resets_a_quorum_and_joins_and_walls_keep_the_original(blank):
    world = await blank.start("[actions.deploy]\nquorum = 2")
    request = await world.builder.ask(editable=True)
    await world.owner.approve(request)
    edited = await world.second.approve(request, params=EDIT)
    assert (edited["status"], edited["approvals"]) == ("pending", ["second"])
    for stale in ({}, {"digest": request["digest"]}):
        assert (await world.owner.approve(request, **stale)).refusal == (409, "request_changed")
    assert (await world.builder.ask(editable=True))["id"] == request["id"]
    assert (await world.owner.deny(request))["status"] == "denied"
    assert (await world.builder.ask()).outcome == ("denied", "wall")
    [wall] = (await world.second.call("GET", "/v1/walls"))["items"]
    assert (wall["digest"], wall["by"]) == (request["digest"], "owner")


async def test_a_yes_stops_counting_toward_a_quorum_with_its_givers_role(blank):
    world = await blank.start("[actions.deploy]\nquorum = 2")
    request = await world.builder.ask()
    await world.second.approve(request)
    await world.reload("[actions.deploy]\nquorum = 2", BASE.replace('roles = ["approver"]', ""))
    assert (await world.owner.approve(request))["status"] == "pending"
    assert (await world.reviewer.approve(request))["status"] == "approved"


@pytest.mark.parametrize(
    ("entry", "barred"), [('approvers = "cap-admin"', "second"), ("humans_only = true", "reviewer")]
)
async def test_an_action_can_be_reserved_for_some_approvers(blank, entry, barred):
    world = await blank.start(f"[actions.deploy]\n{entry}")
    request = await world.builder.ask()
    assert (await world.callers[barred].deny(request)).status == 403
    assert (await world.owner.approve(request))["status"] == "approved"


async def test_a_batch_decides_what_was_shown_as_it_was_shown_and_nothing_else(world):
    shown = [await world.builder.ask(name) for name in "abc"]
    items = [{"id": each["id"], "digest": each["digest"]} for each in shown]
    items[1]["digest"] = "0" * 64
    await world.builder.cancel(shown[2])
    later = await world.builder.ask("d")
    result = await world.owner.call("POST", "/v1/decisions", {"verdict": "approve", "items": items})
    outcomes = [each["status"] or each["code"] for each in result["items"]]
    assert outcomes == ["approved", "request_changed", "request_ended"]
    assert (await world.builder.get(later))["status"] == "pending"


async def test_a_grant_that_is_over_or_never_was_cannot_be_revoked(world):
    granted = await world.owner.approve(await world.builder.ask("a"), grant_seconds=60)
    world.clock.move(seconds=60)
    for request in (granted, await world.approved("b")):
        assert (await world.owner.call("DELETE", f"/v1/grants/{request['id']}")).status == 404


@pytest.mark.parametrize(("size", "status"), [(100, 200), (101, 422)])
async def test_a_batch_holds_a_hundred(world, size, status):
    items = [{"id": f"{n:036}", "digest": "0" * 64} for n in range(size)]
    reply = await world.owner.call("POST", "/v1/decisions", {"verdict": "deny", "items": items})
    assert reply.status == status


async def test_no_channel_gets_a_larger_batch_than_the_api(world):
    shown = [Shown(str(number), "") for number in range(101)]
    with pytest.raises(Refusal, match="100 requests at most"):
        await decide_each(world.service.gate, THE_OPERATOR, shown, Answer(Verdict.DENY, "inbox"))


def test_each_grant_on_offer_lasts_as_long_as_its_label_says():
    assert OFFERED == {15: "15 minutes", 60: "an hour", 24 * 60: "a day"}

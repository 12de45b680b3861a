"""An approval that no person gave lasts no longer than the grant or the rule behind it."""

import pytest

from sayso_gate.approval import freezing
from sayso_gate.auth import THE_OPERATOR
from tests.support.policies import rule
from tests.support.world import BASE

KEY = {"Idempotency-Key": "k"}
ALLOW = rule("allow", "deploy")


async def grant(world, agent="builder"):
    request = await world.callers[agent].ask()
    return await world.second.approve(request, grant_seconds=120)


async def revoke(world, given):
    await world.owner.call("DELETE", f"/v1/grants/{given['id']}")


async def revoke_and_give_again(world, given):
    await revoke(world, given)
    await grant(world)


async def take_the_role_for_a_moment(world, given):
    await world.reload(base=BASE.replace('roles = ["approver"]', ""))
    await world.reload()


async def let_it_run_out(world, given):
    world.clock.move(seconds=120)


async def require_a_quorum(world, given):
    await world.reload("[actions.deploy]\nquorum = 2")


async def freeze_and_thaw(world, given):
    await world.owner.call("POST", "/v1/freeze", {"agent": "builder"})
    await world.owner.call("DELETE", "/v1/freeze")


async def crash_in_a_freeze_and_thaw(world, given):
    await world.service.gate.act(freezing.freeze, THE_OPERATOR, "*")
    await world.restart()
    await world.owner.call("DELETE", "/v1/freeze")


@pytest.mark.parametrize(
    "ending",
    [
        revoke,
        revoke_and_give_again,
        take_the_role_for_a_moment,
        let_it_run_out,
        require_a_quorum,
        freeze_and_thaw,
        crash_in_a_freeze_and_thaw,
    ],
)
async def test_what_was_collected_under_a_grant_ends_with_it(world, ending):
    given = await grant(world)
    kept, spent = await world.builder.ask(), await world.builder.ask()
    assert [(await world.builder.redeem(spent, KEY)).status for _ in range(2)] == [200, 200]
    await ending(world, given)
    assert (await world.builder.redeem(kept)).status == 403
    assert (await world.builder.redeem(spent, KEY)).status == 403
    fresh = await world.builder.ask()
    assert fresh["status"] == ("approved" if ending is revoke_and_give_again else "pending")


async def test_a_revocation_withdraws_only_what_the_grant_gave(world):
    given = await grant(world)
    await grant(world, "other")
    mine, others = await world.builder.ask(), await world.other.ask()
    await revoke(world, given)
    assert (await world.builder.get(mine))["token"] is None
    assert (await world.other.redeem(others)).status == 200
    assert (await world.builder.redeem(await world.builder.get(given))).status == 200


async def test_a_freeze_ends_the_grants_of_the_frozen_and_of_nobody_else(world):
    await grant(world)
    kept = await grant(world, "other")
    await world.owner.call("POST", "/v1/freeze", {"agent": "builder"})
    listed = (await world.owner.call("GET", "/v1/grants"))["items"]
    assert [each["id"] for each in listed] == [kept["id"]]
    assert len(await world.audit("grant.revoked")) == 1


@pytest.mark.parametrize("frozen", [None, "builder", "reviewer"])
async def test_a_redemption_from_before_a_freeze_cannot_be_repeated_after_it(world, frozen):
    async def redeem(approved):
        key = {"Idempotency-Key": approved["id"]}
        return (await world.reviewer.redeem(approved, key, requester="builder")).status

    before = await world.approved()
    assert await redeem(before) == 200
    await world.owner.call("POST", "/v1/freeze", {"agent": frozen} if frozen else None)
    await world.owner.call("DELETE", "/v1/freeze")
    after = await world.approved()
    assert [await redeem(each) for each in (before, after, after)] == [403, 200, 200]


@pytest.mark.parametrize(
    ("now", "status"),
    [
        ("", 403),
        (ALLOW + rule("ask", "deploy", agent="builder"), 403),
        (ALLOW + "[actions.deploy]\nhumans_only = true", 403),
        (rule("deny", "other") + rule("allow", "*"), 200),
    ],
)
async def test_a_policys_token_works_only_while_some_policy_allows_it(blank, now, status):
    world = await blank.start(ALLOW)
    kept, spent = await world.builder.ask(), await world.builder.ask()
    await world.builder.redeem(spent, KEY)
    await world.reload(now)
    assert (await world.builder.redeem(kept)).status == status
    assert (await world.builder.redeem(spent, KEY)).status == status

import asyncio

import pytest

from sayso_gate.action import Action
from sayso_gate.approval.tokens import Claim

REFUND = {"order": 7, "amount": 5}


async def test_of_fifty_simultaneous_redemptions_exactly_one_succeeds(world):
    approved = await world.approved()
    replies = await asyncio.gather(*(world.builder.redeem(approved) for _ in range(50)))
    assert sorted(reply.status for reply in replies) == [200] + [403] * 49
    assert {reply["code"] for reply in replies if reply.status == 403} == {"token_spent"}
    assert len(await world.audit("token.redeemed")) == 1
    assert (await world.builder.get(approved))["token"] is None


@pytest.mark.parametrize(
    "change",
    [
        {"params": {"order": 7, "amount": 500}},
        {"params": {"order": 7, "amount": "5"}},
        {"params": {**REFUND, "also": None}},
        {"action": "charge"},
    ],
)
async def test_a_mismatch_is_audited_and_does_not_spend_the_token(world, change):
    approved = await world.approved("refund", REFUND)
    assert (await world.builder.redeem(approved, **change)).refusal == (403, "scope_mismatch")
    assert (await world.audit("refused"))[0]["request"] == approved["id"]
    assert (await world.builder.redeem(approved, params={"amount": 5, "order": 7})).status == 200


async def test_a_float_that_looks_like_a_huge_integer_survives_the_round_trip(world):
    assert (await world.builder.redeem(await world.approved("x", {"n": 1e16}))).status == 200


@pytest.mark.parametrize(("action", "seconds"), [("deploy", 600), ("cmd", 60)])
async def test_a_token_lasts_from_the_approval(world, action, seconds):
    early, late = await world.approved(action, {"n": 1}), await world.approved(action, {"n": 2})
    world.clock.move(seconds=seconds - 0.001)
    assert (await world.builder.redeem(early)).status == 200
    world.clock.move(seconds=0.001)
    assert (await world.builder.redeem(late)).refusal == (403, "token_expired")
    assert (await world.builder.get(late))["token"] is None


async def test_a_token_cannot_be_forged_or_moved_to_another_request(world):
    approved, pending = await world.approved("a"), await world.builder.ask("b")
    token = approved["token"]
    flipped = token[:-1] + ("0" if token[-1] != "0" else "1")
    for forged in ("", "é", flipped, token.replace(approved["id"], pending["id"])):
        assert (await world.builder.redeem(approved, token=forged)).refusal == (
            403,
            "token_invalid",
        )


async def test_another_principal_redeems_only_with_the_capability_and_the_right_name(world):
    approved = await world.approved()
    attempts = [(world.other, None), (world.other, "builder"), (world.reviewer, None)]
    for caller, named in [*attempts, (world.reviewer, "other")]:
        assert (await caller.redeem(approved, requester=named)).refusal == (403, "token_invalid")
    assert (await world.reviewer.redeem(approved, requester="builder")).status == 200


async def test_a_redemption_can_be_repeated_only_under_its_own_idempotency_key(world):
    approved, key = await world.approved(), {"Idempotency-Key": "k"}
    assert [(await world.builder.redeem(approved, key)).status for _ in range(2)] == [200, 200]
    assert (await world.builder.redeem(approved, key, params={})).status == 409
    assert (await world.builder.redeem(approved, {"Idempotency-Key": "j"})).status == 403
    assert len(await world.audit("token.redeemed")) == 1


async def test_cancelling_voids_an_unspent_token(world):
    approved = await world.approved()
    assert (await world.builder.cancel(approved))["token"] is None
    assert (await world.builder.redeem(approved)).refusal == (403, "token_invalid")


async def test_losing_the_capability_after_the_approval_stops_the_redemption(world):
    approved = await world.approved()
    await world.reload('[actions.deploy]\nrequires = "cap-deploy"')
    refused = await world.builder.redeem(approved)
    assert (refused.status, refused["retryable"]) == (403, False)
    assert "cap-deploy" in refused["detail"]


async def test_a_repeated_redemption_holds_no_longer_than_the_approval(world):
    approved, key = await world.approved(), {"Idempotency-Key": "k"}
    await world.builder.redeem(approved, key)
    world.clock.move(minutes=10)
    assert (await world.builder.redeem(approved, key)).refusal == (403, "token_spent")


async def test_no_repr_shows_a_token_or_the_servers_key(world):
    assert "hush" not in repr(Claim("hush", Action.of("x", {})))
    assert repr(world.service.gate.server_key) not in repr(world.service.gate)

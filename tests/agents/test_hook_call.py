"""The call with which a hook asks, and which spends a yes that needs no person."""

import pytest

from tests.store.test_erasing import erase

FREE = '[[policies]]\naction = "tool.Free"\nthen = "allow"\n'


def ask(caller, tool, key="k1", **given):
    body = {"action": f"tool.{tool}", "params": {"input": given, "cwd": "/"}, "reason": "test"}
    return caller.call("POST", "/v1/hook/call", body, {"Idempotency-Key": key})


@pytest.fixture(autouse=True)
async def _rules(world):
    await world.reload(FREE)


async def test_an_allowed_call_is_spent_once_even_if_its_answer_is_lost(world):
    first, repeat = await ask(world.builder, "Free"), await ask(world.builder, "Free")
    assert first["is_spent"] and repeat["is_spent"]
    assert first["request"]["id"] == repeat["request"]["id"]
    assert first["request"]["redeemed_at"] and not first["request"]["token"]
    assert len(await world.audit("token.redeemed")) == 1


async def test_a_repeat_is_no_yes_once_the_rule_has_gone(world):
    await ask(world.builder, "Free")
    await world.reload("")
    assert not (await ask(world.builder, "Free"))["is_spent"]


async def test_a_repeat_is_judged_by_its_own_params_once_their_secrets_are_erased(world):
    rule = '[[policies]]\naction = "tool.Free"\nthen = "deny"\n'
    token = "ghp_Zq3vT8kLm2Xw9Rb5Ny7Hc4Jd6Fs1Ga0PeUoI"
    first = await ask(world.builder, "Free", token=token)
    await erase(world)
    assert (await world.owner.get(first["request"]))["params"]["input"] == {"token": "[erased]"}
    await world.reload(f'{FREE}{rule}when = {{ "input.token" = {{ glob = "ghp_*" }} }}')
    assert not (await ask(world.builder, "Free", token=token))["is_spent"]


async def test_a_repeat_cannot_claim_a_persons_yes_that_another_caller_spent(world):
    request = (await ask(world.builder, "Risky"))["request"]
    await world.owner.approve(request)
    assert not (await ask(world.builder, "Risky"))["is_spent"]
    assert (await world.builder.redeem(await world.builder.get(request))).status == 200
    assert not (await ask(world.builder, "Risky"))["is_spent"]


async def test_nothing_is_asked_with_an_approvers_key(world):
    answer = await ask(world.owner, "Free")
    assert answer["may_approve"] and not await world.audit("request.asked")

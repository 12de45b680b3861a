"""The buttons that ntfy and Home Assistant share, without either server."""

import pytest

from sayso_gate.approval.deciding import Verdict
from sayso_gate.approval.phone_buttons import Buttons, looks_like_a_secret


@pytest.fixture
def secret(blank):
    async def make(request, verdict="approve", person="owner", channel="ntfy"):
        stored = await blank.service.gate.read_only().request(request["id"])
        return Buttons(blank.service.gate, channel).secret(stored, person, Verdict(verdict))

    return make


async def press(world, secret, note=None):
    return await Buttons(world.service.gate, "ntfy").press("owner", secret, note)


async def test_a_secret_is_good_for_one_request_person_verdict_and_channel(world, secret):
    request, other = await world.builder.ask(), await world.builder.ask("other")
    good = await secret(request)
    assert looks_like_a_secret(good) and not looks_like_a_secret("hello")
    for noise in (
        "hello",
        good.replace(request["id"], other["id"]),
        good.replace(request["id"], "0" * 36),
        good.replace("approve", "deny"),
        await secret(request, person="second"),
        await secret(request, channel="home_assistant"),
    ):
        assert await press(world, noise) is None
    assert (await press(world, good, "\ud800" + "x" * 4000)).refusal is None
    decision = (await world.builder.get(request))["decision"]
    assert (decision["by"], decision["via"], decision["note"]) == (
        "owner",
        "ntfy",
        "?" + "x" * 3998 + "…",
    )


async def test_a_late_press_is_told_what_won(world, secret):
    request = await world.builder.ask()
    await press(world, await secret(request))
    late = await press(world, await secret(request, "deny"))
    assert late.refusal == "Your Deny came too late. Approved by owner via ntfy."


async def test_a_press_past_the_deadline_is_told_of_the_expiry(world, secret):
    button = await secret(await world.builder.ask())
    world.clock.move(hours=1)
    assert "too late. Expired" in (await press(world, button)).refusal


async def test_a_yes_toward_a_quorum_retires_both_buttons(blank, secret):
    world = await blank.start("[actions.deploy]\nquorum = 2")
    request = await world.builder.ask()
    await press(world, await secret(request))
    second = await press(world, await secret(request, "deny"))
    assert second.refusal == "Your Deny did not count. You have already approved this."

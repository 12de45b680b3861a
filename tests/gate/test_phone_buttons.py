"""The buttons that ntfy and Home Assistant share, without either server."""

import pytest

from sayso_gate.approval.phone_buttons import Button, Buttons, looks_like_a_secret
from sayso_gate.auth import derive


@pytest.fixture
def secret(blank):
    async def make(request, verdict="approve", person="owner", channel="ntfy"):
        stored = await blank.service.gate.read_only().request(request["id"])
        return Buttons(blank.service.gate, channel).secret(stored, person, Button(verdict))

    return make


@pytest.fixture
def old_secret(blank):
    """As the first release made them. Phones may still hold some."""

    async def make(request, verdict):
        parts = ("ntfy", request["id"], request["digest"], "owner", verdict)
        proof = derive(blank.service.gate.server_key, "button", *parts)[:32]
        return f"SAYSO_{verdict}_{request['id']}_{proof}"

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


async def test_a_critical_yes_counts_only_with_confirms_own_secret(world, secret):
    request = await world.builder.ask(risk="critical")
    approve = await secret(request)
    for _ in range(2):
        assert (await press(world, approve)).needs_second_step
    assert await press(world, approve.replace("approve", "confirm")) is None
    assert (await press(world, await secret(request, "back"))).card.request.status == "pending"
    assert (await press(world, await secret(request, "confirm"))).card.request.status == "approved"


@pytest.mark.parametrize("raised", ["high", "critical"])
@pytest.mark.parametrize("from_before_upgrade", [False, True])
async def test_a_raised_risk_retires_approve_but_not_deny(
    blank, secret, old_secret, raised, from_before_upgrade
):
    world = await blank.start('[actions.deploy]\nrisk = "low"')
    request, make = await world.builder.ask(), old_secret if from_before_upgrade else secret
    approve, deny = await make(request, "approve"), await make(request, "deny")
    await world.builder.ask(risk=raised)
    assert f"Its risk is {raised}." in (await press(world, approve)).refusal
    assert (await press(world, deny)).card.request.status == "denied"


async def test_a_secret_cannot_be_made_to_claim_another_risk(blank, secret):
    world = await blank.start('[actions.deploy]\nrisk = "low"')
    approve = await secret(await world.builder.ask())
    assert await press(world, approve.replace("_low_", "_high_")) is None
    assert await press(world, approve.partition("_low_")[0]) is None


async def test_a_press_on_any_card_from_before_an_edit_is_told_so(blank, secret, old_secret):
    world = await blank.start("[actions.deploy]\nquorum = 2")
    request = await world.builder.ask(editable=True)
    outdated = [await old_secret(request, "approve")]
    for app in ("api", "db"):
        outdated += [await secret(request, button) for button in ("approve", "confirm", "deny")]
        digest = (await world.second.get(request))["digest"]
        await world.second.approve(request, params={"app": app}, digest=digest)
    for button in outdated:
        assert "did not count. The request was edited" in (await press(world, button)).refusal
    assert (await press(world, await secret(request))).card.request.status == "approved"


async def test_a_button_from_before_an_upgrade_still_approves(blank, old_secret):
    world = await blank.start('[actions.deploy]\nrisk = "low"\nquorum = 2')
    request = await world.builder.ask(risk="high")
    approve = await old_secret(request, "approve")
    await world.second.approve(request)
    assert (await press(world, approve)).card.request.status == "approved"


async def test_a_button_from_before_an_upgrade_is_not_a_whole_critical_yes(world, old_secret):
    pressed = await press(
        world, await old_secret(await world.builder.ask(risk="critical"), "approve")
    )
    assert pressed.needs_second_step and pressed.card.request.status == "pending"

"""On every channel, an offer is one press away, beside all of its words."""

import pytest

from tests.contract.conftest import eventually
from tests.support.door_session import AGENTS, DoorSession
from tests.support.hooked import HookedProject


async def test_each_offer_is_taken_with_one_press_beside_its_whole_reach(unstarted):
    channel, world = unstarted, unstarted.world
    await world.start(
        AGENTS, channel.people().replace('"cap-approve"', '"cap-approve", "cap-admin"')
    )
    await channel.driver.ready(world)
    session = await DoorSession.open(world)
    for label, ask, fits in (
        ("Remember host", session.read, True),
        ("Allow branch", session.push, True),
        ("Allow search", lambda: session.search("a long talk " * 500, unseen=9000), False),
    ):
        request = await ask()
        await world.settle()
        [card] = await eventually(lambda label=label: channel.with_button(label))
        drawn = card.text if channel.driver.kind == "discord" else card.drawn
        for words in (request["offers"][0]["text"], *request["card"]["warnings"]):
            assert words in drawn
        assert ("Approve" in card.buttons) == fits and "Deny" in card.buttons
        assert len(card.buttons) <= 3 or channel.driver.kind == "discord"
        assert (await channel.press(card, label))["event"] == "grant.given"
        assert (await world.owner.get(request))["decision"]["via"] == channel.driver.kind
        assert await session.goes_out(request)
    assert (await session.push()).outcome == ("approved", "grant")


@pytest.mark.parametrize("words", [1, 200, 600])
async def test_a_hooks_offers_are_one_tap_away_however_long_its_line(
    unstarted, tmp_path, monkeypatch, words
):
    channel, world = unstarted, unstarted.world
    shop = HookedProject(world, tmp_path / "shop", monkeypatch)
    await channel.start(shop.table)
    run = await shop.connect().run("tflint -q && shfmt -d" + " --one" * words)
    await world.settle()
    if channel.driver.kind != "discord":
        [card] = await eventually(lambda: channel.with_button("Offers…"))
        await channel.driver.press("owner", card, "Offers…")
        [step] = await eventually(lambda: channel.with_button("Not now"))
        assert [*step.buttons].index("Not now") == [*card.buttons].index("Offers…")
    [card] = await eventually(lambda: channel.with_button("Allow in session"))
    drawn = card.text if channel.driver.kind == "discord" else card.drawn
    assert run.offers["session"] in drawn
    assert (await channel.press(card, "Allow in session"))["event"] == "grant.given"
    assert await run.task == await shop.outcome("shfmt -w") == "granted"

"""On every channel, an offer is one press away, beside all of its words."""

from tests.contract.conftest import eventually
from tests.support.door_session import AGENTS, DoorSession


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

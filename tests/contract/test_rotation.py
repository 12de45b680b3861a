"""After server.key is replaced, a waiting card can still be answered on every channel."""

import pytest

from tests.contract.conftest import PEOPLE, Channel, eventually
from tests.support.saysod import saysod_beside


async def rotate(world):
    assert (await saysod_beside(world, "rotate", "server", "--yes")).exit_code == 0
    await world.advance(minutes=1)  # past the real time, which the verb went by


async def test_a_waiting_card_gets_buttons_that_work(channel):
    world = channel.world
    request, old = await channel.ask()
    await rotate(world)

    async def renewed():
        await world.settle()
        cards = await channel.with_button("Approve")
        is_unsigned = channel.driver.kind == "discord"
        return [card for card in cards if is_unsigned or card.buttons != old.buttons]

    await channel.press((await eventually(renewed))[-1], "Approve")
    assert (await world.builder.redeem(await world.builder.get(request))).status == 200


@pytest.mark.real
async def test_the_request_that_has_an_iphones_buttons_gets_new_ones(ntfy_driver, blank):
    await blank.start("", f"{PEOPLE}{ntfy_driver.keys('owner', 'ios')}\n{ntfy_driver.settings}")
    channel = Channel(blank, ntfy_driver)
    await channel.ask()
    await rotate(blank)
    _, working = await ntfy_driver.on_an_iphone()
    assert (await channel.press(working, "Approve"))["event"] == "request.approved"
    await blank.stop()

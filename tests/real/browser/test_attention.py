from playwright.async_api import expect

from sayso_gate.link import inbound
from sayso_gate.principal import Kind, Principal
from tests.discord.scene import STRANGER, Scene
from tests.discord.test_messages import command
from tests.link.destination import DROP
from tests.real.browser.tabs import IN_A_BROWSER, ONLY_ON_A_PHONE, button, card, said, unknown_sends
from tests.support.discord import Discord

pytestmark = IN_A_BROWSER


async def test_a_double_tap_sends_again_once_and_a_failure_stays_in_sight(blank, tabs, destination):
    first, *_ = await unknown_sends(blank, destination, 3)
    destination.answers += [(400, {}), DROP]
    page = await tabs.sign_in("attention")
    target = button(card(page, first), "Send again")
    assert len(await tabs.press_twice(page, target, "sent again", 500)) == 1
    await blank.settle()
    await tabs.hurry()
    await expect(card(page, first)).to_contain_text("400")
    assert len(destination.received) == 4


@ONLY_ON_A_PHONE
async def test_the_last_unknown_send_shows_its_result(blank, tabs, destination):
    [request] = await unknown_sends(blank, destination, 1)
    page = await tabs.sign_in("attention")
    await button(page, "Send again").click()
    await expect(card(page, request)).to_contain_text("Sent.")
    await expect(page.get_by_text("None.")).to_be_hidden()


async def test_a_double_tap_releases_one_message(world, tabs):
    stranger = Principal("discord:9", Kind.EPHEMERAL)
    for text in ("one", "two", "three"):
        await world.service.gate.act(inbound.tell, stranger, "builder", text, "discord")
    page = await tabs.sign_in("attention")
    assert len(await tabs.press_twice(page, button(page, "Release").first, "Released", 400)) == 1
    [item] = (await world.builder.call("GET", "/v1/messages"))["items"]
    assert item["text"] == "one"


async def test_a_strangers_tell_in_discord_goes_through_triage_to_the_agent(blank, tabs):
    async with Discord(blank.clock) as discord:
        scene = await Scene(blank, discord).start()
        page = await tabs.sign_in()
        for text in ("<b>hello</b>", "spam"):
            assert "held" in await command(scene, "tell", STRANGER, agent="builder", text=text)
        await tabs.hurry()
        await page.get_by_role("link", name="Needs attention").click()
        for text, label in (("<b>hello</b>", "Release"), ("spam", "Discard")):
            row = page.get_by_role("listitem").filter(has_text=text)
            await tabs.press(row, label)
            await expect(row.get_by_role("button")).to_have_count(0)
        await expect(said(page)).to_have_text("Discarded.")
        [item] = (await blank.builder.call("GET", "/v1/messages"))["items"]
        assert (item["text"], item["released_by"]) == ("<b>hello</b>", "owner")
        await blank.stop()


async def test_an_unknown_send_can_be_marked_as_arrived(blank, tabs, destination):
    [request] = await unknown_sends(blank, destination, 1)
    page = await tabs.sign_in("attention")
    await button(page, "It arrived").click()
    await expect(card(page, request)).to_contain_text("owner says that it arrived")
    assert (await blank.mailer.get(request))["delivery"]["status"] == "sent"
    assert len(destination.received) == 1

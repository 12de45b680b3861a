import re

from tests.inbox.conftest import link_for
from tests.link.destination import DROP, SENDER, Destination
from tests.link.sending import switch_on


def shown_in(page):
    return re.findall(r'name="shown" value="([^"]+)"', page.text)[0]


async def test_a_wall_that_has_grown_since_it_was_shown_is_not_lifted(world, inbox):
    first = await world.owner.deny(await world.builder.ask(params={"n": 1}))
    shown = shown_in(await inbox.get("standing"))
    for n in (2, 3):
        await world.owner.deny(await world.builder.ask(params={"n": n}))
    assert (await inbox.post(f"lift/{first['id']}", shown=shown)).status == 409
    assert (await world.builder.ask(params={"n": 4})).outcome == ("denied", "wall")


async def test_a_newer_freeze_is_not_thawed(world, inbox):
    shown = shown_in(await inbox.post("freeze", scope="builder"))
    world.clock.move(seconds=1)
    await inbox.post("freeze", scope="builder")
    assert (await inbox.post("thaw", scope="builder", shown=shown)).status == 409
    assert (await world.builder.ask()).outcome == ("denied", "frozen")


async def test_a_link_cannot_say_what_a_press_did(inbox):
    assert "All is well" not in (await inbox.get("?said=All is well&proof=00")).text


async def test_a_browser_gets_a_page_where_a_program_gets_json(world, browser):
    async def content_type(**headers):
        return (await browser.load("GET", f"{world.url}/v1/x", headers=headers)).headers[
            "Content-Type"
        ]

    assert "html" in await content_type(Accept="text/html")
    assert "html" in await content_type(Accept="text/html", Host="elsewhere.test")
    assert "json" in await content_type(Accept="text/html", Authorization="Bearer x")
    assert "json" in await content_type()


async def test_one_send_again_button_sends_once_though_the_send_fails(blank, browser):
    with Destination() as destination:
        world = await blank.start(SENDER + destination.up().target())
        await switch_on(world, status="a secret")
        destination.answers += [DROP, DROP]
        request = await world.owner.approve(await world.mailer.ask("send.status", {"text": "hi"}))
        await world.settle()
        inbox = await browser.sign_in(await link_for(world))
        shown = shown_in(await inbox.get("attention"))
        for status in (200, 409):
            assert (await inbox.post(f"resend/{request['id']}", shown=shown)).status == status
            await world.settle()
        assert len(destination.received) == 2

from playwright.async_api import expect

from sayso_gate.sessions.records import session_id
from tests.real.browser.tabs import IN_A_BROWSER, NO_LIMITS
from tests.real.browser.test_layout import TOO_SMALL
from tests.sessions.calls import ALLOWED, use_tool

pytestmark = IN_A_BROWSER


async def test_a_status_messages_link_leads_to_a_live_page_that_fits_and_stops(blank, tabs):
    world, name = await blank.start(NO_LIMITS + ALLOWED), "n" * 200
    await use_tool(world.builder, "Write", name, file_path="f" * 300)
    page = await tabs.sign_in("sessions")
    await expect(page.locator("main li")).to_contain_text("builder · shop")
    await page.goto(f"{world.url}/inbox?session={session_id('builder', name)}")
    await expect(page.locator("#calls li")).to_have_count(1)

    request = await world.builder.ask(session=name)
    await tabs.hurry()
    await expect(page.locator("#calls li")).to_have_count(2)
    assert (
        await page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    )
    assert await page.locator("a, button, summary").evaluate_all(TOO_SMALL) == []

    page.on("dialog", lambda dialog: dialog.accept())
    await tabs.press(page, "Stop")
    await expect(page.locator("h1 .tag")).to_have_text("stopped")
    assert (await world.builder.get(request))["status"] == "cancelled"

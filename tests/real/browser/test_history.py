from datetime import timedelta

from playwright.async_api import expect

from tests.real.browser.tabs import IN_A_BROWSER

pytestmark = IN_A_BROWSER


async def test_a_search_goes_by_words_agent_outcome_and_the_readers_dates(world, tabs):
    for caller, line in (("builder", "make report"), ("builder", "make"), ("other", "make report")):
        await world.owner.deny(await world.callers[caller].ask("shell", {"command": line}))
    in_tokyo = world.clock.now + timedelta(hours=9)
    page = await tabs.sign_in(timezone_id="Asia/Tokyo")
    await page.get_by_role("link", name="History").click()
    await page.get_by_role("searchbox").fill("REPORT make")
    await page.get_by_label("Agent").select_option("builder")
    await page.get_by_label("Outcome").select_option("denied")
    for name in ("from", "to"):
        await page.locator(f"[name={name}]").fill(f"{in_tokyo:%Y-%m-%d}")
    await tabs.press(page, "Search")
    await expect(page.get_by_role("listitem")).to_have_count(1)
    await expect(page.get_by_role("listitem")).to_contain_text(f"{in_tokyo:%Y-%m-%d %H:%M:%S}")

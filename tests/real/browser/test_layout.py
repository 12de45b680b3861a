from playwright.async_api import expect

from tests.real.browser.tabs import IN_A_BROWSER, ONLY_ON_A_PHONE, card

pytestmark = IN_A_BROWSER

AGENT, PERSON = "a" * 60, "p" * 60
LONG_NAMES = f"""
[principals.{AGENT}]
kind = "agent"

[principals.{PERSON}]
kind = "human"
roles = ["approver", "admin"]
"""
TOO_SMALL = """all => all
    .filter(each => each.checkVisibility({visibilityProperty: true}) && !each.matches(".skip"))
    .filter(each => Math.min(each.offsetWidth, each.offsetHeight) < 44)
    .map(each => each.outerHTML)"""


async def test_long_names_and_large_text_fit_and_every_target_takes_a_thumb(blank, tabs):
    world = await blank.start(LONG_NAMES)
    agent, person = world.callers[AGENT], world.callers[PERSON]
    await person.deny(await agent.ask("d" * 200))
    await person.approve(await agent.ask("g" * 200), grant_seconds=60)
    await person.call("POST", "/v1/freeze", {"agent": "other"})
    await agent.ask("c" * 200, risk="critical")
    request = await agent.ask("w" * 200, {"k" * 300: "v" * 300}, "r" * 300, editable=True)
    page = await tabs.sign_in(link=await tabs.link(PERSON))
    for path in ("", "history", "standing", "attention", f"requests/{request['id']}"):
        await page.goto(tabs.base + path)
        await page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        for size in ("100%", "200%"):
            await page.evaluate("size => document.documentElement.style.fontSize = size", size)
            width = await page.evaluate("document.documentElement.scrollWidth")
            assert width <= tabs.size["viewport"]["width"], (path, size)
            targets = page.locator("a, button, input, select, summary, textarea")
            assert await targets.evaluate_all(TOO_SMALL) == []


@ONLY_ON_A_PHONE
async def test_times_are_in_the_readers_zone(world, tabs):
    request = await world.approved()
    page = await tabs.sign_in(f"requests/{request['id']}", timezone_id="Asia/Tokyo", locale="en-GB")
    hour = (world.clock.now.hour + 9) % 24
    await expect(card(page, request).locator("time")).to_contain_text(
        f"{hour:02}:{world.clock.now:%M:%S}"
    )

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.inbox.conftest import link_for

pytestmark = pytest.mark.real

HOSTILE = '</textarea></pre>"><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}\u202e'
SHOWN = HOSTILE.replace("\u202e", "⟦U+202E⟧")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
async def page(world):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET
        )
        page = await browser.new_page(viewport={"width": 390, "height": 800})
        troubles = []
        page.on("dialog", troubles.append)
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: troubles.append(message.text))
        await page.goto(await link_for(world))
        await page.get_by_role("button", name="Sign in").press("Enter")
        await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
        yield page
        await browser.close()
        assert troubles == []


async def arrives(world, page, action, **more):
    request = await world.builder.ask(action, {HOSTILE: HOSTILE, "n": 1}, HOSTILE, **more)
    card = page.locator(f"#r{request['id']}:not([inert])")
    await expect(card).to_be_visible()
    return request, card


async def test_an_approver_signs_in_and_approves_edits_and_denies_what_arrives(world, page):
    request, card = await arrives(world, page, "approve.me")
    await expect(card.locator("pre")).to_contain_text(SHOWN)
    await expect(card.locator(".claim")).to_contain_text(SHOWN)
    await expect(card.locator("time")).to_contain_text(":")
    assert await page.evaluate("document.documentElement.scrollWidth") <= 390
    await card.get_by_role("button", name="Approve", exact=True).click()
    await expect(page.get_by_role("status")).to_contain_text("Approved by owner via inbox")
    assert (await world.builder.get(request))["token"]

    request, card = await arrives(world, page, "edit.me", editable=True)
    await card.get_by_text("Edit, then approve").click()
    editor = card.get_by_label("Params, as JSON")
    await editor.fill((await editor.input_value()).replace('"n": 1', '"n": 2'))
    await card.get_by_role("button", name="Approve my edit").click()
    await expect(page.get_by_role("status")).to_contain_text("with edits")
    assert (await world.builder.get(request))["params"] == {HOSTILE: HOSTILE, "n": 2}

    request, card = await arrives(world, page, "deny.me")
    await card.get_by_label("Note for the agent").fill(HOSTILE)
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("status")).to_contain_text("Denied")
    assert (await world.builder.get(request))["decision"]["note"] == HOSTILE

    await page.goto(f"{world.url}/inbox?request={request['id']}")
    await expect(page.get_by_role("button", name="Lift wall")).to_be_visible()
    await page.get_by_role("link", name="History").click()
    await page.get_by_label("Search").fill(HOSTILE)
    await page.keyboard.press("Enter")
    await page.wait_for_url("**/history?q=*")
    await expect(page.locator(".list .tag")).to_have_count(3)
    assert await page.locator("img").count() == 0


async def test_an_agent_cannot_move_a_button_or_join_a_ticked_batch(world, page):
    first, _ = await arrives(world, page, "first")
    second, card = await arrives(world, page, "second")
    await page.get_by_role("button", name="Select all").click()
    place = await card.evaluate("card => card.offsetTop")
    await world.builder.cancel(first)
    late, _ = await arrives(world, page, "late")
    assert await card.evaluate("card => card.offsetTop") == place
    async with page.expect_navigation():
        await page.get_by_role("button", name="Approve selected").click()
    assert [(await world.builder.get(each))["status"] for each in (second, late)] == [
        "approved",
        "pending",
    ]

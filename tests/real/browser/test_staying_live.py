from playwright.async_api import expect

from tests.real.browser.tabs import (
    IN_A_BROWSER,
    ONLY_ON_A_PHONE,
    button,
    card,
    go_stale,
    said,
    statuses,
)

pytestmark = IN_A_BROWSER


async def test_an_open_page_says_how_its_request_ended(world, tabs):
    expired, denied = await world.builder.ask("a", ttl_seconds=60), await world.builder.ask("b")
    listed = await tabs.sign_in()
    own = [await tabs.another(f"requests/{each['id']}") for each in (expired, denied)]
    await world.second.deny(denied, note="not today")
    await world.advance(seconds=60)
    await tabs.hurry()
    for page in (listed, own[0]):
        await expect(card(page, expired)).to_contain_text("Expired")
    for page in (listed, own[1]):
        await expect(card(page, denied)).to_contain_text("Denied by second")
    for page in (listed, *own):
        await expect(button(page, "Approve")).to_have_count(0)
    assert (await world.builder.get(expired))["reached"]
    await tabs.press(listed, "Clear finished")
    await expect(listed.get_by_role("article")).to_have_count(0)


async def test_six_tabs_each_show_a_freeze_and_its_end_and_can_still_approve(world, tabs):
    request = await world.other.ask()
    paths = ("", "history", "standing", "attention", f"requests/{request['id']}")
    pages = [await tabs.sign_in(), *[await tabs.another(path) for path in paths]]
    await world.second.call("POST", "/v1/freeze", {"agent": "builder"})
    await tabs.hurry()
    for page in pages:
        await expect(page.get_by_text("Frozen: builder")).to_be_in_viewport()
    await tabs.press(pages[3], "Thaw")
    await expect(said(pages[3])).to_have_text("You thawed builder.")
    await tabs.hurry()
    for page in pages:
        await expect(page.get_by_text("Frozen: builder")).to_have_count(0)
    await tabs.press(pages[0], "Approve")
    await expect(said(pages[0])).to_contain_text("Approved by owner")
    await tabs.hurry()
    await expect(card(pages[-1], request)).to_contain_text("Approved by owner")


async def test_freezing_all_takes_a_confirmation_on_either_page(world, tabs):
    request = await world.builder.ask()
    pending, controls = await tabs.sign_in(), await tabs.another("standing")
    questions = []

    async def decline(dialog):
        questions.append(dialog.message)
        await dialog.dismiss()

    for page, label in ((pending, "Freeze all"), (controls, "Freeze")):
        page.once("dialog", decline)
        await button(page, label).click()
    assert (len(questions), await statuses(world, request)) == (2, ["pending"])
    controls.once("dialog", lambda dialog: dialog.accept())
    await button(controls, "Freeze").click()
    for page in (controls, pending):
        await tabs.hurry()
        await expect(page.get_by_text("Frozen: every agent")).to_be_visible()
    assert await statuses(world, request) == ["denied"]


@ONLY_ON_A_PHONE
async def test_with_no_script_a_page_asks_before_freezing_all(world, tabs):
    request = await world.builder.ask()
    page = await tabs.sign_in("standing", script=False)
    await button(page, "Freeze").click()
    await expect(page.get_by_role("heading")).to_contain_text("for every agent?")
    assert await statuses(world, request) == ["pending"]
    await button(page, "Yes, freeze all").click()
    await expect(page.get_by_text("Frozen: every agent")).to_be_visible()


async def test_a_stale_tab_does_not_lift_a_newer_wall(world, tabs):
    old = await world.owner.deny(await world.builder.ask())
    page = await tabs.sign_in("standing")
    await go_stale(tabs, page)
    await world.second.call("DELETE", f"/v1/requests/{old['id']}/wall")
    await world.second.deny(await world.builder.ask())
    await button(page, "Lift wall").click()
    await expect(page.get_by_role("alert")).to_contain_text("No wall stands for that request")
    assert (await world.builder.ask()).outcome == ("denied", "wall")
    await tabs.press(page, "Lift wall")
    await expect(said(page)).to_contain_text("The wall is lifted")
    assert (await world.builder.ask())["status"] == "pending"


@ONLY_ON_A_PHONE
async def test_a_press_that_gets_no_answer_says_so_and_keeps_the_note(world, tabs):
    await world.builder.ask()
    page = await tabs.sign_in()
    await page.get_by_label("Note for the agent").fill("careful")
    await world.stop()
    await button(page, "Approve").click()
    await expect(page.get_by_role("alert")).to_contain_text("may not have counted")
    await expect(page.get_by_text("This page is not live")).to_be_visible()
    await expect(page.get_by_label("Note for the agent")).to_have_value("careful")

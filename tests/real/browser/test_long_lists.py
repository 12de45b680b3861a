import asyncio

from msgspec.structs import replace
from playwright.async_api import expect

from sayso_gate.records import Request, new_id
from tests.real.browser.tabs import IN_A_BROWSER, NO_LIMITS, button, card, unknown_sends

pytestmark = IN_A_BROWSER


async def on_every_page(page):
    """The ids of the cards on this page and the older ones."""
    ids = set()
    while True:
        ids |= set(await page.get_by_role("article").evaluate_all("all => all.map(one => one.id)"))
        older = page.get_by_role("link", name="Show older ones")
        if not await older.count():
            return {each[1:] for each in ids}
        async with page.expect_navigation():
            await older.click()


async def ask_many(world, count):
    return await asyncio.gather(*(world.builder.ask(f"job{n}") for n in range(count)))


async def test_55_unknown_sends_are_all_reachable(blank, tabs, destination):
    requests = await unknown_sends(blank, destination, 55)
    page = await tabs.sign_in("attention")
    assert await on_every_page(page) == {each["id"] for each in requests}


async def test_70_pending_are_all_reachable_and_one_that_is_crowded_out_stays_live(world, tabs):
    first, second = await world.builder.ask("first"), await world.builder.ask("second")
    page = await tabs.sign_in()
    requests = await ask_many(world, 68)
    await world.second.deny(second)
    await tabs.hurry()
    await expect(card(page, second)).to_contain_text("Denied by second")
    assert await on_every_page(await tabs.another()) == {r["id"] for r in (first, *requests)}
    await tabs.press(card(page, first), "Approve")
    await expect(card(page, first)).to_contain_text("Approved by owner")


async def test_more_than_200_walls_are_all_listed(world, tabs):
    for start in range(3):
        asks = (world.builder.ask(f"job{start}.{n}") for n in range(70))
        items = [{"id": r["id"], "digest": r["digest"]} for r in await asyncio.gather(*asks)]
        await world.owner.call("POST", "/v1/decisions", {"verdict": "deny", "items": items})
    page = await tabs.sign_in("standing")
    await expect(page.locator("button", has_text="Lift wall")).to_have_count(210)
    assert len((await world.owner.call("GET", "/v1/walls"))["items"]) == 210


async def test_20000_allowed_calls_hide_neither_the_chart_nor_a_decision(blank, tabs):
    world = await blank.start(NO_LIMITS + '[[policies]]\naction = "routine"\nthen = "allow"')
    await world.approved("needle")
    allowed = await world.builder.ask("routine")
    stored = await world.service.store.state.get(Request, allowed["id"])

    async def copy(tx):
        for _ in range(20_001):
            tx.save(replace(stored, id=new_id(), checked_version=None))

    await world.service.gate.run(copy)
    page = await tabs.sign_in("history")
    await expect(page.get_by_role("img").first).to_be_visible()
    await expect(page.get_by_role("link", name="needle")).to_be_visible()
    await expect(button(page, "Search")).to_be_visible()

from tests.inbox.conftest import link_for
from tests.support.door_session import AGENTS, DoorSession


async def test_an_offer_is_taken_listed_and_revoked(world, browser):
    await world.reload(AGENTS)
    inbox, session = await browser.sign_in(await link_for(world)), await DoorSession.open(world)
    request = await session.push(name="refs/heads/<b>")
    words = "may push to &lt;b&gt; at github.com/acme/shop.git"
    page = (await inbox.get()).text
    assert words in page and 'value="offer branch"' in page
    await inbox.answer(request, "offer branch")
    assert words in (await inbox.get("standing")).text
    await inbox.post(f"revoke/{request['id']}")
    assert words not in (await inbox.get("standing")).text and not await session.goes_out(request)

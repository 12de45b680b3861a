import re
from datetime import UTC, datetime
from html import unescape

import pytest
from yarl import URL

from tests.store.test_search import ALLOW, copies


async def listed(inbox, query=""):
    page = (await inbox.get(f"history?{query}")).text
    return re.findall(r"act-(\w+)", page.partition('class="list')[2])


async def test_history_is_searched_and_hides_what_a_policy_allowed(world, inbox):
    await world.reload(ALLOW.replace("routine", "act-routine"))
    await world.builder.ask("act-routine")
    await world.approved("act-first", {"text": '100% "sure"'})
    await world.owner.deny(await world.other.ask("act-second", {"text": "1000 sure"}, session="s"))
    assert await listed(inbox) == ["second", "first"]
    assert await listed(inbox, "all=on&q=&agent=&status=&from=") == ["second", "first", "routine"]
    assert "1 denied" in (await inbox.get("history?q=nowhere")).text
    assert await listed(inbox, "q=100%25 %22SURE") == ["first"]
    for query in ("agent=other", "status=denied", "session=s"):
        assert await listed(inbox, query) == ["second"]
    for query in ("from=soon", "to=9999-12-31", "status=fine", f"q={'a' * 201}"):
        assert (await inbox.get(f"history?{query}")).status == 422


async def test_times_dates_and_the_chart_are_in_the_browsers_zone(world, inbox):
    world.clock.move(hours=1)
    await world.approved("act-it")
    for zone, hours in (("Etc/GMT-14", 14), ("Etc/GMT+12", -12), ("../nowhere", 0)):
        inbox.http.cookie_jar.update_cookies({"sayso_zone": zone}, URL(world.url))
        local = datetime.fromtimestamp(world.clock.now.timestamp() + hours * 3600, UTC)
        page = (await inbox.get("history")).text
        assert f"{local:%Y-%m-%d %H:%M:%S}<" in page and f"{local:%Y-%m-%d}: 1 approved" in page
        assert f">{local.day} {local:%b}</text>" in page
        assert await listed(inbox, f"from={local:%Y-%m-%d}&to={local:%Y-%m-%d}") == ["it"]


@pytest.mark.parametrize("far_behind", [0, 1000])
async def test_allowed_calls_push_nothing_off_the_list_or_the_chart(
    world, inbox, monkeypatch, far_behind
):
    monkeypatch.setattr("sayso_adapters.store.search.IN_A_BATCH", far_behind)
    await world.reload(ALLOW)
    await world.approved("act-it")
    await copies(world, await world.builder.ask("routine"), 120)
    assert await listed(inbox) == ["it"] and "1 approved" in (await inbox.get("history")).text
    seen, query = set(), ["all=on&agent=builder"]
    while query:
        page = (await inbox.get(f"history?{unescape(query[0])}")).text
        seen |= set(re.findall(r"requests/([0-9a-f-]{36})", page))
        query = re.findall(r'href="\?([^"]+)">Older', page)
    assert len(seen) == 122

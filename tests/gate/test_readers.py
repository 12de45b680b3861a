"""What a person may see and do is one answer, on every face."""

import itertools
import re

import pytest

from tests.inbox.conftest import browser, link_for  # noqa: F401
from tests.support.world import BASE

WITH_HR = BASE.replace("[roles]", '[roles]\nhr = ["cap-hr"]').replace(
    '"admin"]\n\n[p', '"admin", "hr"]\n\n[p'
)
CONFIG = """
[actions."hr.*"]
approvers = "cap-hr"
[actions."pay_*"]
humans_only = true
[actions.wipe]
risk = "critical"
"""


@pytest.fixture
async def world(blank):
    """Only owner holds cap-hr."""
    return await blank.start(CONFIG, WITH_HR)


@pytest.fixture
async def inbox(world, browser):  # noqa: F811
    return await browser.sign_in(await link_for(world, "second"))


async def listed(caller, **query):
    """Every page, of one request each."""
    pages = [await caller.call("GET", "/v1/requests", params={"limit": 1, **query})]
    while cursor := pages[-1]["next"]:
        params = {"limit": 1, "cursor": cursor, **query}
        pages.append(await caller.call("GET", "/v1/requests", params=params))
    return pages


async def test_a_list_holds_exactly_what_its_reader_can_open_and_its_pages_hint_at_no_more(blank):
    base = WITH_HR.replace("[roles]", '[roles]\nroot = ["cap-elevate"]').replace(
        'builder]\nkind = "agent"', 'builder]\nkind = "agent"\nroles = ["root"]'
    )
    world = await blank.start(CONFIG, base)
    asks = [
        ("HR.fire", {}, None),
        ("hrx", {}, None),
        ("pay_out", {}, None),
        ("payXout", {}, None),
        ("wipe", {}, None),
        ("deploy", {}, "critical"),
        ("cmd", {"argv": ["id"]}, None),
        ("cmd", {"argv": ["id"], "run_as": "root"}, None),
    ]
    made = [
        await agent.ask(action, params, risk=risk)
        for agent, (action, params, risk) in itertools.product(
            (world.builder, world.reviewer), asks
        )
    ]
    counts = {}
    for name in ("owner", "second", "reviewer", "builder", "other"):
        reader = world.callers[name]
        readable = [each["id"] for each in made if (await reader.get(each)).status == 200]
        pages = await listed(reader)
        assert [item["id"] for page in pages for item in page["items"]] == readable[::-1]
        assert len(pages) == max(len(readable), 1)
        counts[name] = len(readable)
    assert counts == {"owner": 16, "second": 14, "reviewer": 11, "builder": 8, "other": 0}


async def test_a_hidden_denial_neither_shows_on_a_card_nor_pushes_another_off(world):
    await world.owner.deny(await world.builder.ask("restart", {"command": "kill web"}))
    for name in ("hr.fire", "hr.hire", "hr.pay"):
        await world.owner.deny(await world.builder.ask(name, {"command": "kill kim"}))
    request = await world.builder.ask(params={"command": "kill db"})
    seen = (await world.second.get(request, card="true"))["card"]["text"]
    assert "Recently denied: restart" in seen and "kim" not in seen
    assert "kim" in (await world.owner.get(request, card="true"))["card"]["text"]


async def test_the_inbox_counts_charts_pages_and_searches_only_what_may_be_read(
    world, inbox, monkeypatch
):
    monkeypatch.setattr("sayso_bot.web.inbox.pages.PAGE", 1)
    await world.approved("deploy")
    await world.builder.ask("restart")

    async def pages():
        paths = ("", "history", "history?q=kim", "standing", "attention")
        return [re.sub(r"\d+\.\d+", "", (await inbox.get(path)).text) for path in paths]

    before = await pages()
    assert ">1</span> waiting" in before[0] and "1 approved" in before[1]
    for n in range(3):
        await world.owner.deny(await world.builder.ask(f"hr.fire{n}", {"who": "kim"}))
        await world.builder.ask(f"hr.hire{n}", {"who": "kim"})
    assert await pages() == before


@pytest.mark.parametrize(
    ("action", "more", "reader", "choices"),
    [
        ("deploy", {}, "owner", "approve batch deny grant snooze"),
        ("deploy", {"editable": True}, "owner", "approve batch deny edit grant snooze"),
        ("deploy", {"editable": True}, "reviewer", "approve batch deny snooze"),
        ("wipe", {}, "owner", "approve confirm deny snooze"),
        ("deploy", {}, "builder", ""),
    ],
)
async def test_a_card_says_what_its_reader_can_do(world, action, more, reader, choices):
    request = await world.builder.ask(action, **more)
    card = (await world.callers[reader].get(request, card="true"))["card"]
    assert card["choices"] == choices.split()


async def test_no_batch_approves_a_critical_request(world, inbox):
    critical, plain = await world.builder.ask("wipe"), await world.builder.ask()
    await inbox.post(
        "batch", item=f"{critical['id']} {critical['digest']}", do="approve", confirmed="on"
    )
    items = [{"id": each["id"], "digest": each["digest"]} for each in (critical, plain)]

    async def batch(verdict):
        answer = await world.owner.call(
            "POST", "/v1/decisions", {"verdict": verdict, "items": items}
        )
        return [item["status"] or item["code"] for item in answer["items"]]

    assert await batch("approve") == ["confirmation_required", "approved"]
    assert await batch("deny") == ["denied", "request_ended"]


async def test_a_note_has_one_limit(world, inbox):
    request = await world.builder.ask()
    assert (await world.owner.deny(request, note="x" * 4001)).status == 422
    assert "4,000 characters" in (await inbox.answer(request, "deny", note="x" * 4001)).text
    await inbox.answer(request, "deny", note="x\r\n" * 1999 + "xx")
    assert len((await world.builder.get(request))["decision"]["note"]) == 4000


@pytest.mark.parametrize("raised", ["high", "critical"])
async def test_a_yes_is_bound_to_the_risk_that_was_shown(blank, browser, raised):  # noqa: F811
    world = await blank.start('[actions.deploy]\nrisk = "low"')
    inbox = await browser.sign_in(await link_for(world))
    request = await world.builder.ask()
    assert 'name="risk" value="low"' in (await inbox.get()).text
    await world.builder.ask(risk=raised)
    assert (await world.owner.approve(request, risk="low")).refusal == (409, "request_changed")
    page = await inbox.answer(request, "approve", risk="low", confirmed="on")
    assert f"risen to {raised}" in page.text
    await inbox.post("batch", item=f"{request['id']} {request['digest']} low", do="approve")
    assert (await world.builder.get(request))["status"] == "pending"
    await inbox.answer(request, "approve", risk=raised, confirmed="on")
    assert (await world.builder.get(request))["status"] == "approved"


async def test_the_inbox_approves_a_critical_request_only_with_the_tick(world, inbox):
    request = await world.builder.ask("wipe")
    assert "This is critical" in (await inbox.answer(request, "approve", risk="critical")).text
    assert (await world.builder.get(request))["status"] == "pending"


async def test_approvals_toward_a_quorum_do_not_outlast_a_rise_in_risk(blank):
    world = await blank.start("[actions.deploy]\nquorum = 2")
    request = await world.builder.ask()
    await world.owner.approve(request)
    await world.builder.ask(risk="critical")
    assert (await world.second.approve(request))["approvals"] == ["second"]

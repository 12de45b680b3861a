"""The list of sessions, and the page of each."""

import html
import re

from tests.inbox.conftest import link_for
from tests.sessions.calls import ALLOWED, FOR_OPS, WITH_OPS, session_named, use_tool
from tests.support.door_session import AGENTS, DoorSession
from tests.support.questions import answer, question

PATCH = "*** Begin Patch\n*** Add File: docs/new.md\n+hi\n*** End Patch"


def section(page, name):
    return re.search(rf'id="{name}".*?</(?:details|ul)>', page.text, re.DOTALL)[0]


async def test_a_page_tells_what_a_hooks_session_did_and_who_answered(world, inbox):
    await world.reload(ALLOWED)
    builder = world.builder
    await use_tool(builder, "Bash", command="make test")
    for path in ("tax.py", "/home/ana/shop/tax.py", "/etc/<b>motd"):
        await use_tool(builder, "Write", file_path=path, content="x")
    await use_tool(builder, "apply_patch", command=PATCH)
    await use_tool(builder, "WebFetch", url="https://me:pw@Docs.example.org/a")
    await use_tool(builder, "Write", "day", file_path="elsewhere.py")
    unused = {"input": {"file_path": "never.py"}, "cwd": "/home/ana/shop"}
    await builder.ask("tool.Write", unused, session="night")
    await answer(world.second, await question(builder, session="night"), "the blue one")
    denied = await builder.ask("deploy", session="night")
    await world.owner.deny(denied, note="not tonight")

    card = await inbox.get(f"requests/{denied['id']}")
    page = await inbox.get(re.search(r'href="[^"]*/(sessions/of/[^"]+)', card.text)[1])

    files = re.findall("<code>(.*?)</code>", section(page, "files-changed"))
    assert files == ["/etc/&lt;b&gt;motd", "docs/new.md", "tax.py"]
    assert re.findall("<code>(.*?)</code>", section(page, "hosts-reached")) == ["docs.example.org"]
    for words in ("make test", "Denied by owner", "not tonight", "second", "the blue one"):
        assert words in section(page, "calls")
    assert "elsewhere.py" not in page.text
    asked = await inbox.load("GET", page.url + "?asked=on")
    assert section(asked, "calls").count("<li") == 2


async def test_a_page_lists_the_hosts_that_the_door_let_it_reach(world, inbox):
    await world.reload(AGENTS)
    sandbox = await DoorSession.open(world)
    allowed, _ = await sandbox.read("yes.example.org"), await sandbox.read("no.example.org")
    await world.owner.approve(allowed)
    assert await sandbox.goes_out(allowed)
    hosts = section(await inbox.get(f"sessions/of/{allowed['id']}"), "hosts-reached")
    assert re.findall("<code>(.*?)</code>", hosts) == ["yes.example.org"]


async def test_a_long_timeline_is_paged_without_a_gap(world, inbox):
    await world.reload(ALLOWED)
    asked = [await world.builder.ask("tool.Read", session="night") for _ in range(52)]
    first = await inbox.get(f"sessions/of/{asked[0]['id']}")
    older = re.search(r'id="older" href="[^"]*/(sessions/[^"#]+)', first.text)[1]
    both = first.text + (await inbox.get(html.unescape(older))).text
    assert re.findall(r'<li id="c(.+?)"', both) == [each["id"] for each in reversed(asked)]


async def test_a_reader_is_shown_nothing_of_the_requests_that_are_hidden_from_them(world, browser):
    await world.reload(FOR_OPS.replace("payroll.*", "tool.Write"), WITH_OPS)
    params = {"input": {"file_path": "salaries.csv"}, "cwd": "/srv"}
    for session in ("mixed", "hidden"):
        asked = await world.builder.ask("tool.Write", params, session=session)
        await world.ops.approve(asked)
        await world.builder.redeem(await world.builder.get(asked))
    shown = await world.builder.ask(session="mixed")
    hidden = await session_named(world.ops, "hidden")

    inbox = await browser.sign_in(await link_for(world, "second"))
    assert hidden["id"] not in (await inbox.get("sessions")).text
    assert (await inbox.get(f"sessions/{hidden['id']}")).status == 404
    assert (await inbox.post(f"sessions/{hidden['id']}/stop")).status == 404
    assert "salaries" not in (await inbox.get(f"sessions/of/{shown['id']}")).text
    inbox = await browser.sign_in(await link_for(world, "ops"))
    page = await inbox.get(f"sessions/of/{shown['id']}")
    assert "salaries.csv" in section(page, "files-changed")

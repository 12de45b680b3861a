import asyncio
import subprocess
from datetime import timedelta, timezone

import pytest
from msgspec.structs import replace

from sayso_adapters.store import fts5, indexing, search, tsvector
from sayso_adapters.store.full_text import terms_for
from sayso_gate.records import new_id
from tests.gate.test_card import COMMAND
from tests.store.test_erasing import PRIVATE, SECRET, erase, in_files
from tests.support.saysod import saysod_beside

ALLOW = '[[policies]]\naction = "routine"\nthen = "allow"'
RETENTION = '[retention]\nparams = "1d"'


async def found(caller, q="", **query):
    """The actions of all that is found, over every page."""
    actions, query = [], {"q": q, **query}
    while True:
        page = await caller.call("GET", "/v1/requests", params=query)
        assert page.status == 200, page.body
        actions += [item["action"] for item in page["items"]]
        if not page["next"]:
            return actions
        query["cursor"] = page["next"]


async def copies(world, request, count):
    """Stores it again that many times, which is quicker than asking."""

    async def store(tx):
        model = await tx.request(request["id"])
        for _ in range(count):
            tx.save(replace(model, id=new_id()))

    await world.service.gate.run(store)


async def test_all_words_must_be_among_the_values_that_the_card_shows(world):
    await world.builder.ask("cmd", {**COMMAND, "argv": ["make", "report"]}, "for Kim")
    await world.builder.ask("pay", {"amount": 40, "to": {"kim@example.org": True}}, "make good")
    await world.owner.deny(await world.other.ask("drop", {"table": "users"}), note="not today")
    expected = {
        "make report": ["cmd"],
        "report make": ["cmd"],
        "make": ["pay", "cmd"],
        "kim": ["pay", "cmd"],
        "40 kim@example.org": ["pay"],
        "other users today owner": ["drop"],
        "report users": [],
        "run make": ["cmd"],
        **{key: [] for key in ("token", "amount", "argv", "status", "null", "repo", "lang")},
    }
    assert {q: await found(world.owner, q) for q in expected} == expected


async def test_case_and_accents_do_not_matter_in_any_script(world):
    text = (
        "Größe ОТЧЁТ οδός İzmir \u0131l\u0131k café \uff46ull 東京都の報告書 보고서를 "
        "รายงานประจำปี हिन्दी un\u200bseen 🚀"
    )
    await world.builder.ask("it", {"text": text})
    there = "GRÖSSE отчёт ΟΔΟΣ izmir ILIK cafe\u0301 FULL 報告 京 보고서 ประจำ हिन्दी unseen 🚀"
    assert [q for q in there.split() if not await found(world.owner, q)] == []
    assert [q for q in ("отчёты", "東都", "हि", "🔥") if await found(world.owner, q)] == []


async def test_what_is_typed_is_never_query_syntax(world):
    await world.builder.ask("it", {"text": "near or not"})
    await world.builder.ask("else", {"text": "plain"})
    for q in ('"near', "NEAR(or not)", "not*", "-near", "!near & 'or':*", "near\0\\"):
        assert await found(world.owner, q) == ["it"]
    for q in ("near OR plain", "%", "_", "*", '"', "agent:builder", "ne*"):
        assert await found(world.owner, q) == []


async def test_a_word_is_found_at_the_end_of_a_large_request(world):
    await world.builder.ask("it", {"text": "filler " * 30_000 + "x" * 5000 + " needle"})
    assert await found(world.owner, "needle") == ["it"]


async def test_filters_go_together_and_follow_each_change(world):
    times, asks = [], [("builder", "a", "s1"), ("other", "b", "s1"), ("builder", "c", "s2")]
    for caller, action, session in asks:
        world.clock.move(minutes=1)
        times.append(world.clock.now)
        last = await getattr(world, caller).ask(action, session=session)
    assert await found(world.owner, "web", status="denied") == []
    await world.owner.deny(last)
    second, in_berlin = times[1].isoformat(), times[1].astimezone(timezone(timedelta(hours=1)))
    for q in ("", "web"):
        for query, actions in [
            ({"agent": "builder"}, "ca"),
            ({"agent": "nobody"}, ""),
            ({"session": "s1"}, "ba"),
            ({"session": "s1", "agent": "other"}, "b"),
            ({"agent": "builder", "status": "denied"}, "c"),
            ({"agent": "builder", "status": "pending"}, "a"),
            ({"since": second}, "cb"),
            ({"since": in_berlin.isoformat().replace("+", " ")}, "cb"),
            ({"until": second}, "a"),
            ({"since": second, "until": times[2].isoformat()}, "b"),
            ({"since": "0001-01-01T00:00:00Z", "until": "9999-12-31T23:59:59Z"}, "cba"),
        ]:
            assert await found(world.owner, q, limit=1, **query) == list(actions), query


@pytest.mark.parametrize(
    "query", [{"since": "yesterday"}, {"until": "2027-01-31T10:00:00"}, {"q": "a" * 201}]
)
async def test_a_bad_filter_is_refused_by_name(world, query):
    reply = await world.owner.call("GET", "/v1/requests", params=query)
    assert reply.refusal == (422, "invalid") and reply["detail"].startswith(*query)


async def test_nobody_finds_what_they_may_not_read(world):
    await world.builder.ask("plain")
    await world.builder.ask("grave", risk="critical")
    assert await found(world.owner, "web") == ["grave", "plain"]
    assert await found(world.other, "web") == await found(world.other, agent="builder") == []
    page = await world.reviewer.call("GET", "/v1/requests", params={"q": "web", "limit": 1})
    assert ([item["action"] for item in page["items"]], page["next"]) == (["plain"], None)


@pytest.fixture
def idle(monkeypatch):
    """However slow the machine is, one turn of the indexer does all of its work."""
    monkeypatch.setattr(indexing, "_SECONDS_IN_A_TURN", 600)
    monkeypatch.setattr(indexing, "_REST_FOR_EACH_ENTRY", 0)
    monkeypatch.setattr("sayso_adapters.store.store._BUSY", 600)


async def holds(world, word):
    """Whether the index has the word's term, in use or not."""
    [term] = terms_for([word])
    if world.service.store.engine.is_shared:
        sql = "SELECT 1 FROM search_entries WHERE terms @@ ?::text::tsquery"
        return bool(await world.service.store.engine.scans.fetch(sql, term))
    # Another process reads them. FTS5 leaves out what a term shares with the one before it.
    stored = subprocess.check_output(["cat", *world.home.path.glob("sayso.db*")])
    return term[3:].encode() in stored or bytes.fromhex(term) in stored


async def test_a_secret_is_never_found_or_indexed_even_while_its_request_waits(world):
    params = {"line": f"GH={SECRET} git push", "file": {"path": ".env", "content": PRIVATE}}
    request = await world.builder.ask("it", params | {"password": "hunter2"}, "it is hunter2")
    for _ in range(2):
        assert await found(world.owner, "git push") == ["it"]
        for word in (SECRET.removeprefix("ghp_").lower(), PRIVATE, "hunter2", "erased"):
            assert not await found(world.owner, word) and not await holds(world, word)
        await world.owner.deny(request)
        await erase(world)


async def test_a_word_that_a_note_shows_to_be_a_secret_leaves_the_index(idle, world):
    request = await world.builder.ask("it", reason="use hunter2")
    assert await found(world.owner, "hunter2") == ["it"] and await holds(world, "hunter2")
    await world.owner.deny(request, note="do not write password=hunter2")
    assert await found(world.owner, "hunter2") == []
    await erase(world)
    await world.service.tidy()
    await erase(world)
    assert not await holds(world, "hunter2")


@pytest.mark.parametrize("most_merges", [fts5.MOST_MERGES, 0])
async def test_old_text_is_not_found_and_leaves_no_trace(idle, blank, monkeypatch, most_merges):
    monkeypatch.setattr(fts5, "MOST_MERGES", most_merges)
    monkeypatch.setattr(fts5, "_PAGES_IN_A_STEP", 1)
    world = await blank.start(RETENTION)
    many = " ".join(f"w{number}" for number in range(2000))
    await world.owner.deny(await world.builder.ask("old", {"text": f"{PRIVATE} {many}"}))
    world.clock.move(days=2)
    await world.builder.ask("new", {"text": many})
    assert await found(world.owner, PRIVATE) == ["old"] and await holds(world, PRIVATE)
    await world.service.erase_old()
    assert await found(world.owner, PRIVATE) == []
    await world.restart()
    await world.service.tidy()
    await erase(world)
    assert not await holds(world, PRIVATE) and not in_files(world.home.path, PRIVATE)
    assert await found(world.owner, "w7") == ["new"]
    assert await found(world.owner, "builder") == ["new", "old"]


async def test_a_busy_gate_leaves_most_of_the_indexing_for_later(world, monkeypatch):
    monkeypatch.setattr("sayso_adapters.store.store._BUSY", -1)
    monkeypatch.setattr(indexing, "IN_A_TURN", 0)
    await world.builder.ask("it")
    await world.service.tidy()
    assert not await holds(world, "web") and await found(world.owner, "web") == ["it"]


async def test_a_change_made_during_the_indexing_is_not_lost(world, monkeypatch):
    request, entry = await world.builder.ask("it"), indexing._entry

    async def overtaken(*stored):
        await world.owner.deny(request, note="late")
        return await entry(*stored)

    monkeypatch.setattr(indexing, "_entry", overtaken)
    assert await found(world.owner, "late") == ["it"]


async def test_paging_misses_nothing_while_the_index_is_far_behind(blank, monkeypatch):
    async def one_batch(self, before, seconds):
        await self._batch(before, "DESC", 7)
        return await self._newest_queued(before)

    async def never(*_):
        pass

    monkeypatch.setattr(indexing.Indexer, "catch_up", one_batch)
    monkeypatch.setattr(indexing.Indexer, "take_turn", never)
    monkeypatch.setattr(search, "PATIENCE", 0)
    monkeypatch.setattr(tsvector, "AT_ONCE", 3)
    world = await blank.start(ALLOW)
    await world.builder.ask("first", {"text": "needle"})
    await copies(world, await world.builder.ask("routine"), 60)
    page = await world.owner.call("GET", "/v1/requests", params={"q": "needle"})
    assert page["items"] == [] and page["next"]
    assert len(await found(world.owner, "builder", limit=9)) == 62
    assert await found(world.owner, "needle") == ["first"]


async def test_a_search_that_runs_out_of_time_says_where_to_go_on(world, monkeypatch):
    released, entry = asyncio.Event(), indexing._entry

    async def slow(*stored):
        await released.wait()
        return await entry(*stored)

    monkeypatch.setattr(indexing, "_entry", slow)
    monkeypatch.setattr(search, "PATIENCE", 0)
    monkeypatch.setattr(search, "_SECONDS_BETWEEN_LOOKS", 0)
    await world.builder.ask("it")
    page = await world.owner.call("GET", "/v1/requests", params={"q": "web"})
    released.set()
    assert page["items"] == []
    assert await found(world.owner, "web", cursor=page["next"]) == ["it"]


async def test_requests_whose_ids_hold_the_same_time_are_all_found(world):
    async def twin(tx):
        tx.save(replace(await tx.request(request["id"]), id=request["id"][:19] + "f" * 17))

    await world.builder.cancel(request := await world.builder.ask("it"))
    await world.service.gate.run(twin)
    assert await found(world.owner, "web", limit=1) == ["it", "it"]


async def test_a_damaged_request_holds_up_no_search(world):
    damaged, _ = await world.builder.ask("damaged"), await world.builder.ask("whole")
    async with world.service.store.engine.transaction() as writer:
        await writer.run("UPDATE requests SET body = '{' WHERE id = ?", [(damaged["id"],)])
    assert await found(world.owner, "web") == ["whole"]


async def test_a_restored_backup_is_searchable(world, tmp_path, store_url):
    if store_url:
        pytest.skip("a restore needs an empty database")
    await world.approved("it")
    assert await found(world.owner, "web") == ["it"]
    await world.stop()
    for verb in ("backup", "restore"):
        assert (await saysod_beside(world, verb, str(tmp_path / "backup"))).exit_code == 0
    assert await found((await world.restart()).owner, "web") == ["it"]

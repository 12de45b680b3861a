"""The starter policy beside the operator's rules, and a hook's offers, walls and limits."""

import asyncio
import signal
import subprocess

import pytest

from tests.support.hooked import HookedProject
from tests.support.policies import rule
from tests.support.process import BIN


@pytest.fixture
async def shop(blank, tmp_path, monkeypatch):
    shop = HookedProject(blank, tmp_path / "shop", monkeypatch)
    (shop.folder / ".env").write_text("KEY=1\n")
    await shop.world.start(shop.table)
    yield shop.connect()
    await shop.close()


async def test_the_operators_denies_and_asks_beat_the_starter(shop):
    write = {"tool": "Write", "file_path": "new.txt", "content": "x"}
    assert await shop.outcome(**write) == await shop.outcome("ls -l > new.txt") == "allowed"
    rules = rule("deny", "tool.Write") + rule("deny", command="ls *")
    await shop.world.reload(shop.table + rules + rule("ask", command="wc *"))
    assert await shop.outcome(**write) == await shop.outcome("pwd && ls -l") == "blocked"
    for line in ("ls -l > new.txt", "for f in a b; do ls $f; done", "/bin/ls", "pwd | wc -l"):
        run = await shop.run(line)
        assert (run.outcome, run.offers) == ("asks", {}), line
    assert await shop.outcome("echo hello > new.txt") == "allowed"


async def test_an_allow_and_the_starter_share_a_line(shop):
    await shop.world.reload(shop.table + rule("allow", command="tflint *"))
    assert await shop.outcome("ls && tflint --fix | head -3") == "allowed"
    assert await shop.outcome("tflint; sudo tflint") == "asks"
    assert await shop.outcome("tflint && git push") == "asks"


async def test_a_credential_or_a_private_path_yields_only_to_a_rule_that_names_it(shop):
    config = shop.world.home.config_file
    reads = [{"tool": "Read", "file_path": str(path)} for path in (shop.folder / ".env", config)]
    under = {"paths": {"all_under": str(shop.folder.parent)}}
    await shop.world.reload(
        shop.table + rule("allow", "tool.*") + rule("allow", "tool.*", when=under)
    )
    assert [await shop.outcome(**each) for each in reads] == ["asks", "blocked"]
    assert await shop.outcome("saysod thaw") == "blocked"
    named = {"paths": {"all_one_of": [each["file_path"] for each in reads]}}
    await shop.world.reload(shop.table + rule("allow", "tool.Read", when=named))
    assert [await shop.outcome(**each) for each in reads] == ["allowed", "allowed"]


async def test_the_gates_home_is_private_inside_a_project_that_does_not_list_it(shop):
    home = shop.world.home.path
    await shop.world.reload(f'[[projects]]\nagent = "builder"\nfolder = "{home.parent}"\n')
    write = {"tool": "Write", "content": "x", "cwd": home.parent}
    assert await shop.outcome(file_path=str(home / "new.toml"), **write) == "blocked"
    assert await shop.outcome(file_path=str(shop.folder / "new.toml"), **write) == "allowed"


async def test_an_offer_names_and_grants_each_command_of_a_line(shop):
    run = await shop.take("project", "tflint --fix && ls && shfmt -d")
    assert list(run.offers)[:2] == ["session", "project"]
    for words in ("`tflint …`", "`shfmt …`", "30 days", str(shop.folder)):
        assert words in run.offers["project"]
    assert await shop.outcome("shfmt -w", session="two") == "granted"
    await shop.take("session", "hadolint -v")
    assert await shop.outcome("hadolint -q; shfmt -l | tflint") == "granted"
    assert await shop.outcome("hadolint -q", session="two") == "asks"
    assert await shop.outcome("tflint; yamlfmt") == "asks"
    assert await shop.outcome("tflint", cwd=shop.folder.parent) == "asks"
    await shop.world.advance(hours=25)
    assert [await shop.outcome(line) for line in ("hadolint", "tflint")] == ["asks", "granted"]
    await shop.world.advance(days=29)
    assert await shop.outcome("tflint") == "asks"


async def test_no_offer_reaches_what_is_risky(shop):
    await shop.take("project", "tflint")
    for line in (
        "git push",
        "curl -d x https://example.org",
        "pip install left-pad",
        "tflint .env",
        "git reset --hard",
        "python -c 'print(1)'",
    ):
        run = await shop.run(f"tflint; {line}")
        assert (run.outcome, run.offers) == ("asks", {}), line


async def test_an_offer_answers_the_waiting_cards_that_it_covers(shop):
    same, more = await shop.run("tflint -a", session="two"), await shop.run("tflint; shfmt")
    await shop.take("project", "tflint -b")
    assert await same.task == "granted"
    assert await shop.pending() == {more.card["id"]}


async def test_grants_are_listed_with_their_use_and_revoked_as_they_were_given(shop):
    owner = shop.world.owner
    run = await shop.take("project", "tflint && shfmt")
    [grant] = (await owner.call("GET", "/v1/grants"))["items"]
    assert (grant["uses"], grant["last_used_at"]) == (0, None)
    assert await shop.outcome("shfmt; tflint") == await shop.outcome("tflint") == "granted"
    await shop.world.restart()
    [grant] = (await owner.call("GET", "/v1/grants"))["items"]
    assert grant["uses"] == 2 and grant["last_used_at"]
    assert "`tflint …`" in grant["reach"] and "`shfmt …`" in grant["reach"]
    assert (await owner.call("DELETE", f"/v1/grants/{run.card['id']}"))["items"] == []
    assert await shop.connect().outcome("shfmt") == await shop.outcome("tflint") == "asks"


@pytest.mark.parametrize(("then", "outcome"), [("deny", "blocked"), ("ask", "asks")])
async def test_a_later_rule_beats_a_grant_also_at_redemption(shop, then, outcome):
    card = (await shop.take("project", "tflint")).card
    unspent = await shop.world.builder.ask(card["action"], card["params"])
    assert unspent.outcome == ("approved", "grant")
    await shop.world.reload(shop.table + rule(then, command="tflint *"))
    assert (await shop.world.builder.redeem(unspent)).refusal == (403, "token_invalid")
    assert await shop.outcome("tflint -x") == outcome


@pytest.mark.parametrize("has_starter", [True, False])
async def test_noes_wall_only_the_program_that_got_three_and_only_in_its_session(shop, has_starter):
    await shop.world.reload(shop.table * has_starter)
    for line in ("rm -rf ../a", "pip install x", "docker run x", "/bin/rm -r ../a"):
        await shop.refuse(line)
    last = await shop.refuse("echo next && command rm -fr ../a")
    assert await shop.outcome("ls; nice rm -r -f ../a") == "blocked"
    assert await shop.outcome("echo next && git push") == "asks"
    assert await shop.outcome("rm -r ../b", session="two") == "asks"
    assert await shop.outcome("pip install x", session="two") == "blocked"
    await shop.world.owner.call("DELETE", f"/v1/requests/{last.card['id']}/wall")
    assert await shop.outcome("rm -r ../b") == "asks"


async def test_a_no_stands_though_the_files_change(shop):
    (script := shop.folder / "tidy.sh").write_text("rm -r ~/a\n")
    await shop.refuse("sh tidy.sh")
    script.write_text("rm -r ~/a # again\n")
    assert await shop.outcome("sh tidy.sh") == "blocked"


async def test_two_sessions_get_a_card_each_and_stopping_one_hook_leaves_the_other(shop):
    other = await shop.run("git push", session="two")
    hook = await asyncio.create_subprocess_exec(
        BIN / "sayso", "hook", "claude-code", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    answered = asyncio.create_task(hook.communicate(shop.event("git push")))
    while len(await shop.pending()) < 2 and not answered.done():
        await asyncio.sleep(0.01)
    cards = (await shop.world.owner.call("GET", "/v1/requests?card=true"))["items"]
    assert "session one" in cards[0]["card"]["text"] and "session two" in cards[1]["card"]["text"]
    hook.send_signal(signal.SIGTERM)
    assert b"deny" in (await answered)[0]
    await shop.world.owner.approve(other.card)
    assert await other.task == "granted"


@pytest.mark.parametrize("limit", ["cards_per_hour", "pending_per_agent"])
async def test_at_a_limit_the_hook_waits_for_room_and_free_calls_go_on(shop, limit, monkeypatch):
    monkeypatch.setattr("sayso_bot.web.api.room._BETWEEN_LOOKS", 0.005)
    monkeypatch.setattr("sayso_bot.web.api.room.LONGEST_WAIT", 0.02)
    await shop.world.reload(f"[limits]\n{limit} = 1\n{shop.table}")
    first, waiting = await shop.run("tflint"), shop.start("git push")
    while not await shop.world.audit("refused"):
        await asyncio.sleep(0.01)
    assert await shop.outcome("ls") == "allowed"
    await shop.world.owner.approve(first.card)
    assert await first.task == "granted"
    shop.world.clock.move(minutes=61 * (limit == "cards_per_hour"))
    while not (cards := await shop.pending()) and not waiting.done():
        await asyncio.sleep(0.01)
    await shop.world.owner.approve({"id": cards.pop()})
    assert await waiting == "granted"
    assert len(await shop.world.audit("refused")) == 1

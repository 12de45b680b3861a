import random
import sqlite3
import subprocess
from contextlib import aclosing, closing
from hashlib import sha256

import pytest
from agentapprovalprotocol import AsyncClient, AsyncGate, Call
from msgspec.structs import replace

from sayso_adapters.store.compression import as_text
from sayso_bot.home.erasing import ANY_SIZE
from sayso_gate import erasing
from tests.agents.test_aap import aap
from tests.gate.test_card import COMMAND
from tests.link.destination import DROP, SENDER, Destination
from tests.link.sending import switch_on
from tests.support.process import Saysod, eventually
from tests.support.saysod import saysod_beside

SECRET = "ghp_" + "Planted7" * 5
PRIVATE = "unremarkable"  # nothing but its place shows that it is private
PUSH = {"command": f"GH={SECRET} git push"}
ALLOW = '[[policies]]\naction = "tool.*"\nthen = "allow"'


async def erase(world):
    await world.settle()
    for _ in range(2):
        await world.service.erase_secrets()
        await world.service.erase_secrets_of_large_requests()


def in_files(folder, text):
    # Another process reads them: closing a file here would drop this one's SQLite locks.
    found = subprocess.run(["grep", "-rlaF", text, folder], capture_output=True, text=True)
    return found.stdout.split()


async def is_kept(world, text=SECRET):
    fetch = world.service.store.engine.scans.fetch
    rows = await fetch("SELECT body FROM requests UNION ALL SELECT body FROM aliases")
    return text in str([as_text(body) for (body,) in rows]) or bool(in_files(world.home.path, text))


async def end(world, request, how):
    if how in ("redeemed", "voided", "ran out"):
        await world.owner.approve(request)
        await erase(world)
        request = await world.builder.get(request)
        assert request["params"] == PUSH
    match how:
        case "denied":
            await world.owner.deny(request)
        case "cancelled" | "voided":
            await world.builder.cancel(request)
        case "redeemed":
            assert (await world.builder.redeem(request))["params"] == PUSH
        case "expired" | "ran out":
            world.clock.move(hours=2)


@pytest.mark.parametrize("how", ["denied", "expired", "cancelled", "redeemed", "voided", "ran out"])
async def test_a_secret_goes_once_its_request_cannot_be_spent_and_the_rest_stays(world, how):
    request = await world.builder.ask("push", PUSH, f"with {SECRET}, as agreed")
    await erase(world)
    assert await is_kept(world)
    await end(world, request, how)
    await erase(world)
    assert not await is_kept(world)
    after = await world.owner.get(request, card="true")
    assert after["params"] == {"command": "GH=[erased] git push"}
    assert (after["reason"], after["digest"]) == ("with [erased], as agreed", request["digest"])
    assert (after["secrets_erased"], after["erased"]) == (True, False)
    assert "Its secrets were erased." in after["card"]["text"]


def bound(path, text):
    return {"path": path, "sha256": sha256(text.encode()).hexdigest(), "size": 1, "text": text}


def bash(line):
    return "tool.Bash", {"input": {"command": f"{line}\nmake stays"}}


EDIT = {"old_string": PRIVATE, "new_string": f"{PRIVATE}2"}
OTHER_FILE = {"path": "a.txt", "content": "stays"}
STAYS = {**COMMAND, "cwd": "/stays"}


@pytest.mark.parametrize(
    ("action", "params"),
    [
        ("tool.Write", {"input": {"file_path": "/stays/.env", "content": f"A={PRIVATE}"}}),
        ("tool.Write", {"input": {"file_path": "stays", "content": PRIVATE}, "paths": ["/.env"]}),
        ("tool.Edit", {"input": {"file_path": "/stays/.aws/config", **EDIT}}),
        ("tool.MultiEdit", {"input": {"file_path": "/stays/.ENV.local", "edits": [EDIT]}}),
        ("mcp.git.push", {"files": [{"path": "tls.key", "content": PRIVATE}, OTHER_FILE]}),
        bash(f"*** Begin Patch\n*** Add File: .env\n+A={PRIVATE}\n*** Add File: a\n+b"),
        bash(f"--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-A={PRIVATE}\n+A=b\n--- a/x\n+++ b/x"),
        bash(f"cat > .env <<'EOF'\nA={PRIVATE}\nEOF"),
        bash(f'cat <<-END | sudo tee -a "$HOME/.netrc"\n\t{PRIVATE}\n\tEND'),
        bash(f"echo 'A={PRIVATE}' >> .env"),
        bash(f'printf "A=1\\nB={PRIVATE}\\n" | tee app/.env.production'),
        bash(f"sed -i 's/^A=.*/A={PRIVATE}/' .env"),
        bash(f"{{ echo A={PRIVATE}; echo B=2; }} > .env"),
        bash(f"(echo A={PRIVATE} && echo B=2) >> .env"),
        bash(f'echo "A={PRIVATE} B=$(date)" > .env'),
        ("x", {"files": {".env": f"A={PRIVATE}", "a.txt": "stays"}}),
        ("x", {"path": "/stays/.config/gh/hosts.yml", "code": PRIVATE}),
        bash(f"tee .env <<< A={PRIVATE}"),
        bash(f"echo {PRIVATE} | docker login --password-stdin"),
        ("cmd", {**STAYS, "env": {"PATH": "/bin", "COLOUR": PRIVATE}}),
        ("cmd", {**STAYS, "files": [bound("/srv/.env", PRIVATE)]}),
        ("cmd", {**STAYS, "argv": ["tee", ".env"], "stdin": {"text": PRIVATE}}),
        ("cmd", {**STAYS, "stdin": {"text": f"# settings\nA={PRIVATE}\n"}}),
        ("cmd", {**STAYS, "argv": ["login", "--password", PRIVATE]}),
        ("x", {"password": PRIVATE, "note": "stays"}),
        ("x", {f"ghp_{PRIVATE * 3}": "stays"}),
        ("x", {"text": "stays " * 30_000 + f"DB_PASS={PRIVATE}"}),
    ],
)
async def test_what_is_private_by_its_place_goes_and_what_is_beside_it_stays(world, action, params):
    request = await world.builder.ask(action, params)
    await world.owner.deny(request)
    await erase(world)
    assert not await is_kept(world, PRIVATE)
    assert "stays" in str((await world.owner.get(request))["params"])


@pytest.mark.parametrize(
    ("action", "params"),
    [
        ("tool.Write", {"input": {"file_path": "/a/.env.example", "content": "A=b"}}),
        ("tool.Write", {"input": {"file_path": "/a/big.py", "content": "x = 1\n" * 9000}}),
        ("tool.Bash", {"input": {"command": "wc -c .env"}, "paths": ["/a/.env"]}),
        bash("python3 - .env <<EOF\nprint(1)\nEOF"),
        bash('TOKEN="rm -rf ~"; echo done > log'),
        ("cmd", {**COMMAND, "env": {"PATH": "/bin"}, "stdin": {"text": "print(1)"}}),
    ],
)
async def test_a_request_with_no_secret_stays_whole(world, action, params):
    request = await world.builder.ask(action, params)
    await world.owner.deny(request)
    await erase(world)
    after = await world.owner.get(request)
    assert (after["params"], after["secrets_erased"]) == (params, False)
    assert await world.service.store.state.secrets_due(world.clock.now, ANY_SIZE) == []


async def test_a_small_request_with_no_secret_costs_no_further_commit(world):
    await world.builder.redeem(await world.approved())
    await world.settle()
    commits = []
    world.service.store.listeners.append(commits.append)
    await erase(world)
    assert commits == []


async def test_an_erased_command_still_reads_as_one(world):
    request = await world.builder.ask("cmd", {**COMMAND, "files": [bound("/a.sh", f"x {SECRET}")]})
    await world.owner.deny(request)
    await erase(world)
    text = (await world.owner.get(request, card="true"))["card"]["text"]
    assert "$ sh tidy.sh" in text and "│ x [erased]" in text


async def test_edits_notes_and_bare_copies_lose_it_too(world):
    params = {"password": "hunter2", "line": "login ana hunter2"}
    request = await world.builder.ask("x", params, "it is hunter2", editable=True)
    await world.owner.approve(request, params={"key": SECRET}, note="not hunter2")
    await world.builder.redeem(await world.builder.get(request))
    await erase(world)
    assert not await is_kept(world) and not await is_kept(world, "hunter2")
    outcome = {"status": "failed", "note": f"{SECRET} was refused"}
    for _ in range(2):
        path = f"/v1/requests/{request['id']}/outcome"
        assert (await world.builder.call("POST", path, outcome)).status == 200
        await erase(world)
        assert not await is_kept(world)


async def test_a_send_keeps_its_secret_while_it_can_be_sent_again(blank):
    with Destination().up() as destination:
        world = await blank.start(SENDER + destination.target())
        await switch_on(world, status="token")
        destination.answers = [DROP, (200, {"echo": SECRET})]
        request = await world.mailer.ask("send.status", {"text": f"use {SECRET}"})
        await world.owner.approve(request)
        await world.settle()
        world.clock.move(days=30)
        await erase(world)
        await world.owner.call("POST", f"/v1/requests/{request['id']}/resend")
        await erase(world)
        assert [SECRET.encode() in each.body for each in destination.received] == [True, True]
        assert (await world.mailer.get(request))["delivery"]["status"] == "sent"
        assert not await is_kept(world)


async def test_params_that_were_erased_once_are_erased_again(world):
    for _ in range(2):
        request = await world.approved("twice", PUSH)
        await world.builder.redeem(request)
        await erase(world)
        assert not await is_kept(world)
        path = f"/v1/requests/{request['id']}/outcome"
        assert (await world.builder.call("POST", path, {"status": "succeeded"})).status == 200


async def test_a_token_that_a_target_gave_is_kept_a_day_for_the_agent(blank):
    minted = "ghp_" + "Minted88" * 5
    with Destination().up() as destination:
        world = await blank.start(SENDER + destination.target())
        await switch_on(world, status="token")
        destination.answers = [(200, {"access_token": minted, "echo": SECRET})]
        request = await world.mailer.ask("send.status", {"text": f"use {SECRET}"})
        await world.owner.approve(request)
        await world.settle()
        for hours in (0, 23):
            world.clock.move(hours=hours)
            await erase(world)
            assert minted in str((await world.mailer.get(request))["delivery"]["result"])
            assert not await is_kept(world)
        world.clock.move(days=1)
        await erase(world)
        assert not await is_kept(world, minted)


async def test_walls_grants_and_suggestions_outlast_the_secret(world):
    await world.owner.deny(await world.builder.ask("denied", PUSH))
    for _ in range(5):
        await world.builder.redeem(await world.approved("usual", PUSH))
    await world.owner.approve(await world.builder.ask("granted", PUSH), grant_seconds=3000)
    world.clock.move(minutes=11)
    await erase(world)
    assert not await is_kept(world)
    assert (await world.builder.ask("denied", PUSH)).outcome == ("denied", "wall")
    assert (await world.builder.redeem(await world.builder.ask("granted", PUSH))).status == 200
    assert 'action = "usual"' in (await saysod_beside(world, "policy", "suggest")).stdout


async def test_a_repeated_redemption_is_answered_and_judged_by_the_whole_params(world):
    approved, key = await world.approved("push", PUSH), {"Idempotency-Key": "k"}
    await world.builder.redeem(approved, key)
    await erase(world)
    assert (await world.builder.redeem(approved, key))["params"] == PUSH
    deny = '[[policies]]\naction = "push"\nwhen = { command = { glob = "*ghp_*" } }\nthen = "deny"'
    await world.reload(deny)
    assert (await world.builder.redeem(approved, key)).status == 403


async def test_the_approval_protocol_gets_its_call_back_though_the_store_has_lost_it(world):
    sent = {"arguments": PUSH, "agent_reasoning": f"use {SECRET}", "context": {"a": SECRET}}
    body = {"tool": "push", "timeout": "10m", **sent}
    request = await aap(world.builder, "POST", body=body)
    joined = await aap(world.builder, "POST", body=body, key="other")
    await world.owner.approve(request)
    calls = [("consume", None), ("consume", None), ("outcome", {"status": "succeeded"})]
    for verb, content in calls:
        await erase(world)
        reply = await aap(world.builder, "POST", f"/{joined['id']}/{verb}", content)
        assert {field: reply[field] for field in sent} == sent
    assert not await is_kept(world)


async def test_a_repeated_consumption_still_meets_the_rule_that_allowed_it(blank):
    rule = 'action = "push"\nwhen = { command = { glob = "GH=ghp_*" } }\nthen = "allow"'
    world = await blank.start(f"[[policies]]\n{rule}")
    body = {"tool": "push", "timeout": "10m", "arguments": PUSH}
    request = await aap(world.builder, "POST", body=body)
    for _ in range(2):
        assert (await aap(world.builder, "POST", f"/{request['id']}/consume")).status == 200
        await erase(world)


async def test_the_published_client_hears_a_denial_after_the_secret_has_gone(world):
    async with aclosing(AsyncClient(f"{world.url}/aap", world.builder.key)) as client:
        gate = AsyncGate(client, mode="async")
        call = Call(key="k", tool="push", arguments=PUSH, reasoning=SECRET)
        await world.owner.deny({"id": (await gate.check(call)).request_id}, note="not today")
        for again in (call, Call(key="walled", tool="push", arguments=PUSH, reasoning=SECRET)):
            await erase(world)
            assert "not today" in str(await gate.check(again))
    await erase(world)
    assert not await is_kept(world)


async def test_a_request_from_an_earlier_release_keeps_its_text(world):
    async def as_it_was_stored(tx):
        tx.save(replace(await tx.request(request["id"]), checked_version=None))

    request = await world.builder.ask("push", PUSH)
    await world.service.gate.run(as_it_was_stored)
    await world.owner.deny(request)
    await erase(world)
    assert (await world.owner.get(request))["params"] == PUSH


async def test_a_change_made_during_the_scan_is_not_lost(world):
    await world.builder.redeem(approved := await world.approved("push", PUSH))
    read = erasing.Copies(await world.service.gate.read_only().request(approved["id"]), [])
    await world.builder.call("POST", f"/v1/requests/{approved['id']}/outcome", {"status": "failed"})
    await world.service.gate.run(erasing.store_erased, [(read, erasing.without_secrets(read))])
    await erase(world)
    after = await world.owner.get(approved)
    assert after["outcome"] and after["secrets_erased"]


async def test_a_backup_holds_no_secret_that_the_service_has_yet_to_erase(blank, tmp_path):
    blank.clock.move(hours=-2)
    world = await blank.start(ALLOW)
    await world.builder.ask("tool.Bash", PUSH)
    await world.builder.ask("unanswered", PUSH)
    await world.stop()
    assert (await saysod_beside(world, "backup", str(tmp_path / "backup"))).exit_code == 0
    assert in_files(tmp_path / "backup", "git push") and not in_files(tmp_path / "backup", SECRET)


async def test_a_reader_only_delays_the_clearing_of_the_log(world, store_url):
    if store_url:
        pytest.skip("the log is SQLite's")
    await world.owner.deny(await world.builder.ask("push", PUSH))
    with closing(sqlite3.connect(world.home.path / "sayso.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM requests").fetchall()
        await erase(world)
        assert (await world.builder.ask()).status == 201
    await erase(world)
    assert not await is_kept(world)


async def test_no_page_keeps_a_copy_of_a_row_that_was_moved(world):
    async def churn(tx):
        """Rows of many sizes grow and shrink, so that SQLite moves them between pages."""
        dice, waiting = random.Random(0), []
        for number in range(1500):
            action = replace(model.action, params={"key": SECRET, "x": "x" * dice.randrange(200)})
            waiting.append(tx.save(replace(model, id=f"{number:036}", action=action)))
            grown = dice.randrange(len(waiting))
            waiting[grown] = tx.save(replace(waiting[grown], reason="y" * dice.randrange(500)))
            while len(waiting) > (20 if number < 1499 else 0):
                request = waiting.pop(dice.randrange(len(waiting)))
                tx.save(erasing.without_secrets(erasing.Copies(request, [])).request)

    cancelled = await world.builder.cancel(await world.builder.ask())
    model = await world.service.gate.read_only().request(cancelled["id"])
    await world.service.gate.run(churn)
    world.service.store.engine.note_erasure()
    await erase(world)
    assert not await is_kept(world)


@pytest.mark.real
def test_the_service_erases_by_itself_what_a_kill_left_behind(tmp_path):
    with Saysod(tmp_path / "home") as gate:
        gate.decide(gate.ask("push", PUSH)["id"], "deny")
        gate.kill()
        assert in_files(gate.home, SECRET)
        gate.start()
        eventually(lambda: not in_files(gate.home, SECRET))

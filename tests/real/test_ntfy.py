"""sayso against a real ntfy server, with a fake phone."""

import asyncio
import json
import re
from asyncio import create_task, to_thread
from datetime import UTC, datetime

import pytest

from sayso_adapters.ntfy.wire import BadToken, Ntfy, messages
from tests.contract.conftest import PEOPLE, SECOND, eventually
from tests.support.ntfy import TOKENS, NtfyServer
from tests.support.process import BIN, Process, Saysod, clean_env
from tests.support.saysod import saysod_beside

pytestmark = pytest.mark.real


@pytest.fixture
def ntfy(tmp_path):
    with NtfyServer(tmp_path / "ntfy") as server:
        yield server


@pytest.fixture
def start(ntfy, blank):
    blank.clock.now = datetime.now(UTC).replace(hour=12)  # far from the quota's midnight

    async def start(settings="", people="", platform="android"):
        base = f"{PEOPLE}{ntfy.keys('owner', platform)}{people}\n{ntfy.settings}"
        return await blank.start(settings, base)

    return start


async def ask(world, ntfy, action="deploy", **more):
    request = await world.builder.ask(action, **more)
    await world.settle()
    return request, await ntfy.notification(f"builder · {action}")


async def status(world, request, wait=0):
    return (await world.builder.get(request, wait=wait))["status"]


async def doctor(world):
    return (await saysod_beside(world, "doctor")).output


async def test_the_main_job_survives_a_server_restart_and_a_press_while_down(ntfy, tmp_path):
    script = tmp_path / "deploy.sh"
    script.write_text("#!/bin/sh\necho deployed >> runs\n")
    script.chmod(0o755)
    with Saysod(tmp_path / "home", f"{PEOPLE}{ntfy.keys('owner')}\n{ntfy.settings}") as gate:
        arguments = ("run", "--reason", "ship it", "--", "./deploy.sh")
        agent = gate.spawn(*arguments, cwd=tmp_path, env={"PATH": "/usr/bin:/bin"})
        card = await ntfy.notification("./deploy.sh")
        ntfy.start()
        gate.kill()
        await ntfy.press("owner", card, "Approve")
        assert not (tmp_path / "runs").exists()
        await to_thread(gate.start)

        assert (await to_thread(agent.finish)).returncode == 0
        assert (tmp_path / "runs").read_text() == "deployed\n"
        assert not (await ntfy.notification("Approved by owner via ntfy.")).buttons
        assert await to_thread(gate.stop) == 0
        assert "SAYSO_approve" not in gate.log.read_text()
        assert TOKENS["sayso"] not in gate.log.read_text() + json.dumps(await ntfy.events())


async def test_a_press_counts_after_the_server_restarts(ntfy, start):
    world = await start()
    request, card = await ask(world, ntfy)
    ntfy.start()
    await ntfy.press("owner", card, "Approve")
    assert await status(world, request, wait=20) == "approved"


async def test_sayso_starts_without_the_server_and_sends_the_card_later(ntfy, start):
    ntfy.stop()
    world = await start()
    request = await world.builder.ask()
    await world.settle()
    assert not (await world.builder.get(request))["reached"]
    ntfy.start()
    await world.advance(seconds=30)
    assert "Approve" in (await ntfy.notification("deploy")).buttons


async def test_a_press_made_while_down_does_not_count_after_the_deadline(ntfy, start):
    world = await start()
    request, card = await ask(world, ntfy)
    await world.stop()
    await ntfy.press("owner", card, "Approve")
    world.clock.move(hours=2)
    await world.restart()
    await ntfy.notification("Your Approve came too late. Expired")
    assert await status(world, request) == "expired"


async def test_a_second_press_is_told_what_won_and_only_once(ntfy, start):
    world = await start()
    _, card = await ask(world, ntfy)
    await ntfy.press("owner", card, "Approve")
    await ntfy.press("owner", card, "Deny")
    await ntfy.notification("Your Deny came too late. Approved by owner")
    for action in ("before", "after"):
        request, card = await ask(world, ntfy, action)
        await ntfy.press("owner", card, "Deny")
        assert await status(world, request, wait=20) == "denied"
        await world.restart()
    assert json.dumps(await ntfy.events()).count("Deny came too late. Approved") == 1


async def test_swapped_and_forged_presses_and_noise_change_nothing(ntfy, start):
    world = await start(people=SECOND + ntfy.keys("second"))
    request, card = await ask(world, ntfy)
    other, other_card = await ask(world, ntfy, "other")
    theirs = await ntfy.notification("deploy", "second")
    for body in (
        theirs.buttons["Approve"]["body"],
        card.buttons["Deny"]["body"].replace("deny", "approve"),
        other_card.buttons["Approve"]["body"].replace(other["id"], request["id"]),
        re.sub("[0-9a-f]{32}", "0" * 32, card.buttons["Approve"]["body"]),
        "<" * 4000,
        '{"event": "message"}\nhello',
    ):
        await ntfy.reply(body)
    await ntfy.press("owner", other_card, "Deny")
    assert await status(world, other, wait=20) == "denied"
    assert await status(world, request) == "pending"
    assert "Your " not in json.dumps(await ntfy.events())


async def test_an_endless_or_broken_line_does_not_hide_the_next_message():
    async def chunks():
        yield b'{"event": "message", "id": "a", "message": "'
        for _ in range(100):
            yield b"x" * 50_000
        yield b'"}\n[]\n\xff\n{"event": "message"}\n{"event": "message", "id": "b",'
        yield b' "message": "press"}\n'

    assert [message["id"] async for message in messages(chunks())] == ["b"]


@pytest.mark.parametrize(
    ("platform", "events"),
    [("android", ["message", "message_clear", "message", "message"]), ("ios", ["message"] * 3)],
)
async def test_a_nudge_rings_and_an_ending_confirms_under_one_id(ntfy, start, platform, events):
    world = await start(platform=platform)
    request, _ = await ask(world, ntfy)
    await world.advance(minutes=10)
    assert (await ntfy.notification("Still waiting")).event["priority"] == 4
    await world.owner.deny(request)
    await world.settle()
    sent = await ntfy.events()
    assert [event["event"] for event in sent] == events
    assert {event["sequence_id"] for event in sent} == {request["id"]}
    assert "Denied by owner" in sent[-1]["message"] and "deploy" in sent[-1]["message"]


async def test_nudges_that_fall_together_merge_and_replace_the_last(ntfy, start):
    world = await start()
    for action in ("one", "two"):
        await ask(world, ntfy, action)
    for _ in range(2):
        await world.advance(minutes=10)
    assert [bool(shown.buttons) for shown in await ntfy.showing()] == [True, True, False]


@pytest.mark.parametrize(("risk", "priority"), [("low", 3), ("high", 4), ("critical", 5)])
async def test_priority_follows_risk(ntfy, start, risk, priority):
    _, card = await ask(await start(f'[actions.deploy]\nrisk = "{risk}"'), ntfy)
    assert card.event["priority"] == priority


@pytest.mark.parametrize("text", ["é" * 1500, '"' * 1500, "<" * 1500, "**x** =?UTF-8?B?aGk=?="])
async def test_any_text_arrives_plain_and_small_enough_to_push(ntfy, start, text):
    _, card = await ask(await start(), ntfy, params={"text": text}, reason=text[:900])
    assert len(json.dumps(card.event, ensure_ascii=False).encode()) < 4000
    assert ("Approve" in card.buttons) == (len(text) < 100)
    assert "content_type" not in card.event
    assert card.event["title"].startswith(f'builder · deploy: text: "{text[:7]}')


async def test_buttons_can_use_another_url(ntfy, start):
    _, card = await ask(await start('button_url = "https://127.0.0.1:9/ntfy/"'), ntfy)
    assert card.buttons["Approve"]["url"] == "https://127.0.0.1:9/ntfy/owner-replies"


async def test_an_open_topic_never_gets_params_or_buttons(ntfy, start):
    ntfy.start({"owner-asks": "read-write"})
    world = await start()
    for action in ("deploy", "deploy.more"):
        request = await world.builder.ask(action, {"host": "nas-seven"})
        await world.settle()
        await world.advance(minutes=10)
    await ntfy.notification("Anyone can read this topic")
    await world.owner.deny(request)
    await world.settle()
    sent = json.dumps(await ntfy.events())
    assert not any(word in sent for word in ("nas-seven", "deploy", "SAYSO_", "actions"))
    assert "ntfy access everyone owner-asks deny" in await doctor(world)


@pytest.mark.parametrize("access", ["read-write", "deny"])
async def test_a_reply_topic_that_is_not_write_only_gets_no_buttons(ntfy, start, access):
    ntfy.start({"owner-replies": access})
    world = await start()
    _, card = await ask(world, ntfy)
    assert not card.buttons and "reply topic" in card.text
    assert "ntfy access everyone owner-replies write-only" in await doctor(world)


async def test_a_press_does_not_count_once_the_topic_has_been_opened(ntfy, start, caplog):
    world = await start()
    request, card = await ask(world, ntfy)
    ntfy.start({"owner-asks": "read-only"})
    await world.advance(minutes=2)
    await ntfy.press("owner", card, "Approve")

    async def warned():
        return "did not count" in caplog.text

    await eventually(warned)
    assert await status(world, request) == "pending"


async def test_the_servers_quota_leaves_a_request_unreached_and_shows_in_doctor(ntfy, start):
    ntfy.start(visitor_message_daily_limit=1, visitor_request_limit_exempt_hosts="")
    world = await start()
    await ask(world, ntfy)
    request = await world.builder.ask("more")
    await world.settle()
    assert not (await world.builder.get(request))["reached"]
    assert "daily quota is used up" in await doctor(world)


async def test_a_rate_limit_during_the_access_check_sends_nothing(ntfy, start):
    ntfy.start(visitor_request_limit_burst=1, visitor_request_limit_exempt_hosts="")
    world = await start()
    request = await world.builder.ask()
    await world.settle()
    assert not (await world.builder.get(request))["reached"]
    assert "rate limiting" in await doctor(world)
    ntfy.start()
    await world.advance(minutes=1)
    assert "Approve" in (await ntfy.notification("deploy")).buttons


async def test_a_stock_server_takes_a_burst_of_twenty_five_requests(ntfy, start):
    ntfy.start(visitor_request_limit_exempt_hosts="")
    world = await start()
    for number in range(25):
        request, _ = await ask(world, ntfy, f"job{number}")
        await world.owner.deny(request)
    await world.settle()
    assert json.dumps(await ntfy.events()).count("Denied by owner") == 25


async def test_doctor_names_a_stock_rate_limit_and_leaves_the_gate_its_calls(ntfy, start):
    ntfy.start(visitor_request_limit_exempt_hosts="")
    crowd = [SECOND.replace("second", f"p{n}") + ntfy.keys(f"p{n}") for n in range(15)]
    world = await start('[[routes]]\nto = ["ntfy:owner"]', people="".join(crowd))
    assert "visitor-request-limit-exempt-hosts" in await doctor(world)
    request, card = await ask(world, ntfy)
    await ntfy.press("owner", card, "Approve")
    assert await status(world, request, wait=20) == "approved"
    ntfy.start()
    assert "this machine is exempt from the rate limit" in await doctor(world)


async def test_on_an_iphone_each_pending_request_gets_working_buttons_in_turn(ntfy, start):
    world = await start(platform="ios")
    asked = [await ask(world, ntfy, action) for action in ("one", "two", "three")]
    assert "Buttons follow" in asked[1][1].text
    await world.advance(minutes=10)
    for turn, (request, _) in enumerate(asked, 1):
        await world.restart()
        await world.advance(minutes=10)
        with_buttons, working = await ntfy.on_an_iphone()
        assert len(with_buttons) == turn
        await ntfy.press("owner", working, "Approve")
        assert await status(world, request, wait=20) == "approved"
        await world.settle()


async def test_on_an_iphone_a_raised_request_and_its_second_step_get_the_buttons(ntfy, start):
    world = await start(platform="ios")
    request, _ = await ask(world, ntfy)
    await ask(world, ntfy, "other")
    await ask(world, ntfy, risk="critical")
    await ntfy.press("owner", (await ntfy.on_an_iphone())[1], "Approve")
    await ntfy.notification("Confirm to approve")
    await world.advance(minutes=4)
    await ntfy.press("owner", (await ntfy.on_an_iphone())[1], "Confirm")
    assert await status(world, request, wait=20) == "approved"
    await world.settle()
    assert "builder · other" in (await ntfy.on_an_iphone())[1].text


async def test_a_daily_limit_holds_back_nudges_before_cards(ntfy, start):
    world = await start("daily_limit = 4")
    await ask(world, ntfy)
    await world.advance(minutes=10)
    await ask(world, ntfy, "more")
    assert [event["title"] for event in await ntfy.events()] == [
        f'builder · {action}: app: "web"' for action in ("deploy", "more")
    ]


async def test_a_refused_token_is_not_tried_again(ntfy, world):
    client = Ntfy(world.http, ntfy.url, "tk_" + "x" * 29)
    with pytest.raises(BadToken):
        await client.can_read("owner-replies")
    ntfy.stop()  # a second call would now fail in another way
    with pytest.raises(BadToken):
        await client.can_read("owner-replies")


async def set_up(ntfy, home, token=TOKENS["sayso"]):
    setup = Process([BIN / "saysod", "setup", "ntfy"], env=clean_env(SAYSO_HOME=home))
    return await to_thread(setup.finish, f"{ntfy.url}\n{token}\n")


async def test_setup_goes_from_a_token_to_an_approval(ntfy, tmp_path):
    setup = create_task(set_up(ntfy, tmp_path / "home"))
    await ntfy.press("owner", await ntfy.notification("sayso.trial"), "Approve")
    done = await setup
    assert done.returncode == 0 and "It works." in done.stderr
    assert "ntfy access everyone owner-replies write-only" in done.stderr
    assert "iPhone" in done.stderr and "Still to do" not in done.stderr
    assert TOKENS["sayso"] not in (tmp_path / "home/sayso.toml").read_text()


async def test_setup_names_a_stock_rate_limit_and_its_trial_still_arrives(ntfy, tmp_path):
    ntfy.start(visitor_request_limit_exempt_hosts="")
    setup = create_task(set_up(ntfy, tmp_path / "home"))
    await ntfy.press("owner", await ntfy.notification("sayso.trial"), "Approve")
    done = await setup
    assert re.search("Still to do: .*rate-limits.*visitor-request-limit-exempt-hosts", done.stderr)
    assert "It works." in done.stderr


async def test_setup_saves_nothing_while_a_topic_is_open(ntfy, tmp_path):
    ntfy.start({"owner-asks": "read-only"})
    done = await set_up(ntfy, tmp_path / "home")
    assert done.returncode == 1 and "ntfy access everyone owner-asks deny" in done.stderr
    assert not (tmp_path / "home/ntfy.key").exists()


async def test_calls_with_and_without_the_token_are_not_taken_for_each_other(ntfy, world):
    stranger, gate = Ntfy(world.http, ntfy.url), Ntfy(world.http, ntfy.url, TOKENS["sayso"])

    async def answers(client):
        return {await client.can_read("owner-replies") for _ in range(300)}

    seen = await asyncio.gather(*(answers(client) for client in [stranger, gate] * 4))
    assert seen == [{False}, {True}] * 4

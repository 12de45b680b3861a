"""Against the real Home Assistant. What every channel promises is in tests/contract."""

import json
import re
from asyncio import to_thread
from urllib.error import HTTPError

import aiohttp
import pytest

from sayso_adapters.home_assistant.wire import BadToken, HomeAssistant
from sayso_gate.outbox.progress import post_pending_again
from tests.contract.conftest import Channel, eventually
from tests.contract.home_assistant import home_assistant_driver  # noqa: F401
from tests.support.home_assistant import PRESS
from tests.support.process import BIN, Process, Saysod, clean_env
from tests.support.saysod import saysod_beside

pytestmark = pytest.mark.real


@pytest.fixture
async def unstarted(home_assistant_driver, blank):  # noqa: F811
    return Channel(blank, home_assistant_driver)


@pytest.fixture
async def channel(unstarted):
    return await unstarted.start()


@pytest.fixture
def android(unstarted):
    return unstarted.driver.phones["owner"]


@pytest.fixture
def iphone(unstarted):
    return unstarted.driver.phones["second"]


async def is_untouched(channel, request):
    """Presses arrive in order, so once a later one has counted, the earlier were all judged."""
    await channel.world.builder.ask("later")
    await channel.press(await channel.driver.phones["second"].sees("later"), "Deny", "second")
    return (await channel.world.builder.get(request))["status"] == "pending"


async def problem(world):
    async def known():
        return world.service.outbox.channels["home_assistant"].problem

    return await eventually(known)


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_tap_runs_the_script_once(home_assistant, unstarted, android, tmp_path, restarts):
    script = tmp_path / "deploy.sh"
    script.write_text("#!/bin/sh\necho deployed >> runs\n")
    script.chmod(0o755)
    with Saysod(tmp_path / "served", unstarted.people()) as gate:
        arguments = ("run", "--reason", "ship it", "--", "./deploy.sh")
        agent = gate.spawn(*arguments, cwd=tmp_path, env={"PATH": "/usr/bin:/bin"})
        card = await android.sees("./deploy.sh")
        if restarts:
            await to_thread(home_assistant.stop)
            android.pushes.clear()
            await to_thread(home_assistant.start)
            card = await android.sees("./deploy.sh")
        assert not (tmp_path / "runs").exists()

        await android.press(card, "Approve")

        assert (await to_thread(agent.finish)).returncode == 0
        assert (tmp_path / "runs").read_text() == "deployed\n"
        await android.sees("Approved by owner via home_assistant.")
        assert not any(shown.buttons for shown in android.showing())
        assert await to_thread(gate.stop) == 0
        for secret in (home_assistant.accounts["sayso"].token, "SAYSO_approve", android.webhook_id):
            assert secret not in gate.log.read_text()


async def test_a_press_lost_while_sayso_was_down_is_asked_for_again(channel, android):
    request, card = await channel.ask()
    await channel.world.stop()
    await android.press(card, "Approve")
    android.pushes.clear()
    await channel.world.restart()
    await channel.press(await android.sees("deploy"), "Approve")
    assert (await channel.world.builder.get(request))["status"] == "approved"


async def test_a_card_that_ends_before_it_is_sent_again_is_cleared(channel, android):
    request, _ = await channel.ask()
    service = channel.world.service
    await service.outbox.stop(patience=1, sends_too=False)
    await service.gate.run(post_pending_again, "home_assistant")
    await channel.world.owner.deny(request)
    await channel.driver.ready(await channel.world.restart())
    await channel.world.settle()
    assert android.showing() == []


async def test_sayso_starts_without_home_assistant_and_catches_up(
    home_assistant, unstarted, android
):
    await to_thread(home_assistant.stop)
    world = await unstarted.world.start(base=unstarted.people())
    assert "check that it is running" in await problem(world)
    request = await world.builder.ask()
    await world.settle()
    assert not (await world.builder.get(request))["reached"]
    await to_thread(home_assistant.start)
    await unstarted.driver.ready(world)
    await world.advance(minutes=1)
    assert "Approve" in (await android.sees("deploy")).buttons


async def test_swapped_and_forged_buttons_change_nothing(channel, android, iphone):
    request, card = await channel.ask()
    other = await channel.world.builder.ask("other")
    approve, deny = (card.buttons[label]["action"] for label in ("Approve", "Deny"))
    await iphone.fire(action=approve)
    await android.fire(action=deny.replace("deny", "approve"))
    await android.fire(action=approve.replace(request["id"], other["id"]))
    await android.fire(action=re.sub("[0-9a-f]{32}", "0" * 32, approve))
    await android.fire(action="OPEN_GARAGE", action_1_key=approve)
    await android.fire(action=[approve])
    assert await is_untouched(channel, request)
    assert (await channel.world.builder.get(other))["status"] == "pending"


@pytest.mark.parametrize("admin", ["sayso", "founder"])
async def test_an_administrator_who_read_the_secret_cannot_use_it(home_assistant, channel, admin):
    request, card = await channel.ask()
    data = {"action": card.buttons["Approve"]["action"]}
    await to_thread(home_assistant.http, f"/api/events/{PRESS}", data, admin)
    assert await is_untouched(channel, request)


async def test_an_event_from_inside_does_not_count_even_with_the_approvers_id(
    home_assistant, unstarted
):
    unstarted.driver.phones["owner"] = home_assistant.phone("founder")
    channel = await unstarted.start()
    request, card = await channel.ask()
    data = {"action": card.buttons["Approve"]["action"]}
    await home_assistant.ask("founder", "fire_event", event_type=PRESS, event_data=data)
    assert await is_untouched(channel, request)


async def test_saysos_own_user_gets_no_card_and_cannot_press(home_assistant, unstarted):
    own = unstarted.driver.phones["owner"] = home_assistant.phone("sayso")
    channel = await unstarted.start()
    request, _ = await channel.ask(person="second")
    assert own.pushes == []
    assert "a user of its own" in (await saysod_beside(channel.world, "doctor")).output

    channel.driver.settings = home_assistant.settings(channel.world.home.path / "a", "founder")
    await channel.world.reload(base=channel.people())
    card = await own.sees("deploy")
    channel.driver.settings = home_assistant.settings(channel.world.home.path / "b")
    await channel.world.reload(base=channel.people())
    await channel.driver.ready(channel.world)
    await own.press(card, "Approve")
    assert await is_untouched(channel, request)


async def test_deny_carries_a_note_and_retires_the_approve_that_it_reveals(channel, android):
    request, card = await channel.ask()
    await android.press(card, "Deny with note", reply_text="not on a Friday")
    await android.press(card, "Approve")
    await android.sees("Your Approve came too late.")
    denied = await channel.world.builder.get(request)
    assert (denied["status"], denied["decision"]["note"]) == ("denied", "not on a Friday")


async def test_approve_needs_an_unlocked_phone_in_each_platforms_terms(channel, android, iphone):
    await channel.ask()
    assert (await android.sees("deploy")).buttons["Approve"]["authenticationRequired"] == "true"
    assert (await iphone.sees("deploy")).buttons["Approve"]["authenticationRequired"] is True


async def test_an_agents_text_stays_text(channel, android, iphone):
    await channel.ask(params={"line": "<!-- rm -->  {{ 6 * 7 }}"}, reason="<b>safe</b>")
    message = (await android.sees("deploy")).push["message"]
    assert "<" not in message and "·{{ 6 * 7 }}" in message
    assert "<!-- rm --> ·{{ 6 * 7 }}" in (await iphone.sees("deploy")).push["message"]


@pytest.mark.parametrize("filler", ["&", "語", "a", ":", "\\"])
async def test_a_push_stays_under_four_kilobytes(channel, filler):
    _, card = await channel.ask(params={"line": filler * 250}, reason=filler * 900)
    assert len(json.dumps(card.push)) < 4096


async def test_an_iphone_draws_more_lines_than_android(channel, android, iphone):
    await channel.ask(params={"script": "step\n" * 14 + "last"})
    assert "Approve" not in (await android.sees("deploy")).buttons
    card = await iphone.sees("deploy")
    assert "Approve" in card.buttons and "last" in card.drawn


async def test_several_nudges_merge_and_each_replaces_the_last(channel, android):
    await channel.ask("one")
    await channel.ask("two")
    for _ in range(3):
        await channel.world.advance(minutes=10)
    assert [bool(shown.buttons) for shown in android.showing()] == [True, True, False]


async def test_a_spent_allowance_holds_nudges_but_not_cards_or_clears(unstarted, android):
    channel = await unstarted.start("daily_limit = 2")
    channel.world.clock.move(days=1)  # so that noon is not a step back
    channel.world.clock.now = channel.world.clock.now.replace(hour=12)
    first, _ = await channel.ask("one")
    await channel.world.advance(minutes=10)
    await channel.ask("two")
    await channel.world.owner.deny(first)
    await channel.world.settle()
    [shown] = android.showing()
    assert "two" in shown.text and len(android.pushes) == 3


async def test_a_phone_that_fails_escalates_at_once(unstarted, android, iphone):
    android.notify = "mobile_app_sold"
    channel = await unstarted.start(
        '[[routes]]\nto = ["home_assistant:owner"]\n'
        '[[routes]]\nto = ["home_assistant:second"]\nafter = "20m"\n'
    )
    await channel.world.builder.ask()
    assert "Approve" in (await iphone.sees("deploy")).buttons
    doctor = await saysod_beside(channel.world, "doctor")
    assert "there is no service notify.mobile_app_sold" in doctor.output


async def test_a_refused_token_is_tried_once(home_assistant):
    def failed_logins():
        return home_assistant.log.read_text().count("invalid authentication")

    before = failed_logins()
    async with aiohttp.ClientSession() as http:
        client = HomeAssistant(http, home_assistant.url, "not-a-token")
        for _ in range(3):
            with pytest.raises(BadToken):
                await client.call("notify", "anyone", {})
        with pytest.raises(BadToken):
            async with client.connect():
                pass
    # It writes its log a little after it answers.
    assert await eventually(lambda: to_thread(lambda: failed_logins() - before)) == 1


async def test_an_error_body_reaches_neither_agent_nor_log(home_assistant, unstarted, caplog):
    offline = unstarted.driver.phones["owner"] = home_assistant.phone("owner", local_push=True)
    with pytest.raises(HTTPError) as raised:
        home_assistant.http(f"/api/services/notify/{offline.notify}", {"message": "x"}, "sayso")
    assert offline.webhook_id in raised.value.read().decode()

    channel = await unstarted.start()
    request, _ = await channel.ask(person="second")
    seen = await channel.world.builder.get(request)
    doctor = await saysod_beside(channel.world, "doctor")
    assert "answered 500" in doctor.output and "answered 500" in caplog.text
    assert offline.webhook_id not in f"{seen.body} {doctor.output} {caplog.text}"


@pytest.mark.parametrize(
    ("user", "cause"), [(None, "refused the token"), ("second", "not an administrator")]
)
async def test_a_token_that_cannot_hear_presses_sends_nothing_and_is_named(
    home_assistant, unstarted, android, tmp_path, user, cause
):
    unstarted.driver.settings = home_assistant.settings(tmp_path / "token", user)
    world = await unstarted.world.start(base=unstarted.people())
    assert cause in await problem(world)
    await world.builder.ask()
    await world.settle()
    assert android.pushes == []
    assert cause in (await saysod_beside(world, "doctor")).output


def setup(server, home, typed):
    argv = [BIN / "saysod", "setup", "home-assistant", "--url", server.url]
    process = Process(argv, env=clean_env(SAYSO_HOME=home))
    process.stdin.write(typed)
    process.stdin.flush()
    return process


async def test_setup_goes_from_a_token_to_an_approval(home_assistant, android, tmp_path):
    token, home = home_assistant.accounts["sayso"].token, tmp_path / "new"
    number = list(home_assistant.relay.phones.values()).index(android) + 1
    with setup(home_assistant, home, f"{token}\n2\n{number}\nandroid\n") as process:
        await android.press(await android.sees("sayso.trial"), "Approve")
        done = await to_thread(process.finish)
    assert done.returncode == 0 and "It works." in done.stderr
    assert token not in (home / "sayso.toml").read_text() + done.stderr


def test_setup_saves_nothing_for_a_token_that_cannot_hear_presses(home_assistant, tmp_path):
    done = setup(home_assistant, tmp_path, f"{home_assistant.accounts['owner'].token}\n").finish()
    assert done.returncode == 1 and "not an administrator" in done.stderr
    assert not (tmp_path / "home_assistant.key").exists()

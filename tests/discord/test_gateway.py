"""Gateway mode, with the real discord.py, and settings that contradict Discord's."""

import threading

import pytest

from sayso_adapters.discord.wire import gateway
from tests.discord.scene import OWNER, PEOPLE, STRANGER
from tests.support.discord import CHANNEL
from tests.support.discord.gateway import RESUME_FAULTS
from tests.support.process import free_port
from tests.support.saysod import saysod_beside


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(gateway, "FIRST_PAUSE", 0.01)


async def test_a_tier_can_demand_a_signed_press(stage, discord):
    scene = await stage.start("[tiers.high]\nrequire_signed = true\n", mode="gateway")
    await discord.until(lambda: discord.gateway.connected)
    _, card = await scene.ask()
    assert "needs a signed press" in (await scene.press(card, "Approve")).text
    await discord.submit(await discord.press(card, "Deny with a note", OWNER), "no", OWNER)
    [denial] = await scene.world.audit("request.denied")
    assert denial["via"] == "discord-gateway"


async def test_a_gateway_that_refuses_at_first_is_tried_again(stage, discord):
    discord.gateway.refusing = True
    scene = await stage.start(mode="gateway")
    await discord.until(lambda: discord.gateway.attempts >= 2)
    assert "reconnecting" in scene.channel.problem
    discord.gateway.refusing = False
    await discord.until(lambda: scene.channel.problem is None)
    _, card = await scene.ask()
    assert "Approved" in (await scene.press(card, "Approve")).text


async def test_a_session_that_cannot_be_resumed_is_replaced(stage, discord):
    scene = await stage.start(mode="gateway")
    await discord.until(lambda: discord.gateway.connected)
    await discord.gateway.end_session()
    await discord.until(lambda: discord.gateway.identifies == 2)
    _, card = await scene.ask()
    assert "Approved" in (await scene.press(card, "Approve")).text


async def test_a_dropped_session_is_resumed_and_spends_no_new_one(stage, discord):
    scene = await stage.start(mode="gateway")
    await discord.until(lambda: discord.gateway.connected)
    _, card = await scene.ask()
    await discord.gateway.disconnect()
    assert "Approved" in (await scene.press(card, "Approve")).text
    assert (discord.gateway.identifies, discord.gateway.resumes) == (1, 1)
    assert await discord.until(lambda: scene.channel.problem is None)


async def test_no_reload_loses_a_press_or_spends_a_session(stage, discord):
    scene = await stage.start(mode="gateway")
    request, card = await scene.ask()
    await discord.until(lambda: scene.channel.problem is None and discord.gateway.connected)
    await scene.press(card, "Approve", STRANGER)
    for _ in range(2):
        await scene.world.reload(scene.settings, base=PEOPLE)
    await scene.press(card, "Approve")
    assert await scene.status(request) == "approved"
    assert discord.gateway.identifies == 1
    await scene.world.stop()
    await discord.until(lambda: not discord.gateway.has_session)


async def test_a_reload_to_another_token_leaves_the_old_session(stage, discord):
    scene = await stage.start(mode="gateway")
    _, card = await scene.ask()
    await discord.until(lambda: discord.gateway.connected)
    await scene.press(card, "Approve", STRANGER)
    discord.token = "another.token"
    scene.world.home.path.with_name("token").write_text(discord.token)
    await scene.world.reload(scene.settings, base=PEOPLE)
    await discord.until(lambda: discord.gateway.identifies == 2)
    assert discord.gateway.resume_attempts == 0


def heartbeats():
    return [thread for thread in threading.enumerate() if thread.name.startswith("keep-alive")]


@pytest.mark.parametrize("fault", ["refuses", *RESUME_FAULTS])
async def test_a_resume_url_that_fails_gives_way_to_a_new_session(
    stage, discord, monkeypatch, fault
):
    if fault == "refuses":
        discord.gateway.resume_url = f"ws://127.0.0.1:{free_port()}/resume"
    scene = await stage.start(mode="gateway")
    request, card = await scene.ask()
    await discord.until(lambda: discord.gateway.connected)
    monkeypatch.setattr(gateway, "CONNECT_SECONDS", 0.5, raising=False)
    discord.gateway.resume_fault = fault
    await discord.gateway.disconnect()
    await discord.until(lambda: discord.gateway.identifies == 2 and not scene.channel.problem)
    await scene.press(card, "Approve")
    assert await scene.status(request) == "approved"
    assert discord.gateway.resume_attempts <= (6 if fault == "flaps" else 1)
    await discord.until(lambda: len(heartbeats()) == 1)


async def test_a_failed_resume_does_not_spend_the_last_sessions_of_the_day(stage, discord):
    scene = await stage.start(mode="gateway")
    await discord.until(lambda: discord.gateway.connected)
    discord.gateway.resume_fault, discord.gateway.identifies_left = "closes", 3
    await discord.gateway.disconnect()
    await discord.until(lambda: "used up" in (scene.channel.problem or ""))
    assert discord.gateway.identifies == 1


async def test_no_heartbeat_outlives_the_service(stage, discord):
    scene = await stage.start(mode="gateway")
    await discord.until(lambda: discord.gateway.connected)
    await discord.gateway.end_session()
    await discord.until(lambda: discord.gateway.identifies == 2)
    assert heartbeats()
    await scene.world.stop()
    await discord.until(lambda: not heartbeats() and not discord.gateway.connected)


async def test_the_last_sessions_of_the_day_are_not_spent(stage, discord):
    discord.gateway.identifies_left = 3
    scene = await stage.start(mode="gateway")
    assert "used up" in await discord.until(lambda: scene.channel.problem)
    assert discord.gateway.attempts == 0


async def test_a_token_that_the_gateway_refuses_is_reported(stage, discord):
    scene = await stage.start(mode="gateway")
    await discord.until(lambda: discord.gateway.connected)
    await discord.gateway.disconnect(4004)
    await discord.until(lambda: "refused the bot token" in (scene.channel.problem or ""))
    assert discord.gateway.attempts == 1


@pytest.mark.parametrize(
    ("mode", "endpoint", "fix"),
    [("gateway", "http://127.0.0.1/elsewhere", "clear that URL"), ("http", None, "public address")],
)
async def test_an_endpoint_that_contradicts_the_mode_is_found(stage, discord, mode, endpoint, fix):
    scene = await stage.start(mode=mode)
    assert not any(finding.is_failure for finding in await scene.channel.examine())
    discord.endpoint = endpoint
    await scene.world.restart()
    assert fix in await discord.until(lambda: scene.channel.problem)
    assert fix in (await scene.channel.examine())[0].fix


async def test_doctor_names_a_wrong_key_and_a_lost_channel(scene, discord):
    discord.public_key = "ab" * 32
    discord.public_bot = False
    discord.channels.clear()
    key, channel = [finding.fix for finding in await scene.channel.examine()]
    assert discord.public_key in key and "oauth2/authorize" in channel


async def test_doctor_tells_of_a_public_bot_and_channel_but_passes_them(scene, discord):
    discord.public_channels.add(CHANNEL)
    doctor = await saysod_beside(scene.world, "doctor")
    assert doctor.exit_code == 0 and "warn  discord application: Public Bot is on" in doctor.stdout
    assert "so can everyone in the server" in doctor.stdout
    discord.public_bot, discord.public_channels = False, set()
    doctor = await saysod_beside(scene.world, "doctor")
    assert "Public Bot" not in doctor.stdout and "everyone" not in doctor.stdout

"""Gateway mode, with the real discord.py, and settings that contradict Discord's."""

import pytest

from sayso_adapters.discord.wire import gateway
from tests.discord.scene import OWNER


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
    assert not any(finding.fix for finding in await scene.channel.examine())
    discord.endpoint = endpoint
    await scene.world.restart()
    assert fix in await discord.until(lambda: scene.channel.problem)
    assert fix in (await scene.channel.examine())[0].fix


async def test_doctor_names_a_wrong_key_and_a_lost_channel(scene, discord):
    discord.public_key = "ab" * 32
    discord.channels.clear()
    key, channel = [finding.fix for finding in await scene.channel.examine()]
    assert discord.public_key in key and "oauth2/authorize" in channel

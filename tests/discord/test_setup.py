"""From a bot token to a first approval, with the real saysod."""

from asyncio import to_thread

import pytest

from sayso_adapters.discord.pairing import first_sender
from tests.discord.scene import OWNER, PEOPLE, STRANGER, settings
from tests.support.discord import APPLICATION, TOKEN, Discord
from tests.support.process import BIN, Process, Saysod, clean_env


@pytest.fixture
async def discord():
    async with Discord() as simulator:
        yield simulator


def saysod(home, *args, typed):
    process = Process([BIN / "saysod", *args], env=clean_env(SAYSO_HOME=home))
    process.stdin.write(typed)
    process.stdin.flush()
    return process


async def send_code(discord, process, user):
    line = await to_thread(next, (line for line in process.stderr if "> pair " in line), "")
    discord.say(line.strip(), user)


async def test_setup_goes_from_a_token_to_an_approval(discord, tmp_path):
    arguments = ("setup", "discord", "--api-url", discord.api_url)
    with saysod(tmp_path, *arguments, typed=f"{TOKEN}\n1\ny\n") as setup:
        await send_code(discord, setup, OWNER)
        card = await discord.card("sayso.trial")
        await discord.until(lambda: discord.gateway.connected)
        await discord.press(card, "Approve", OWNER)
        done = await to_thread(setup.finish)
    assert done.returncode == 0 and "It works." in done.stderr
    config = (tmp_path / "sayso.toml").read_text()
    assert "# Whoever can write this file" in config and TOKEN not in config
    assert (tmp_path / "discord.key").stat().st_mode & 0o077 == 0


async def test_setup_with_a_wrong_token_saves_nothing(discord, tmp_path):
    setup = saysod(tmp_path, "setup", "discord", "--api-url", discord.api_url, typed="wrong\n")
    done = await to_thread(setup.finish)
    assert done.returncode == 1 and "refused the bot token" in done.stderr
    assert not (tmp_path / "discord.key").exists()


async def test_a_teammate_is_paired_while_the_service_runs(discord, tmp_path):
    with Saysod(tmp_path / "home", PEOPLE + settings(discord, tmp_path / "token")) as gate:
        with saysod(gate.home, "pair", "sam", typed="y\n") as pair:
            await send_code(discord, pair, "333")
            assert (await to_thread(pair.finish)).returncode == 0
        gate.ask("deploy")
        press = await discord.press(await discord.card("deploy"), "Approve", "333")
        assert "Approved by sam" in press.reply.text


async def test_a_copied_code_pairs_nobody_else(discord):
    line = f"<@{APPLICATION}> pair c0de"
    older = discord.say("hello", STRANGER)
    discord.say(line, OWNER)
    discord.say(line, STRANGER)
    older.edit({"content": line})
    history = [message.payload() for message in reversed(discord.messages())]
    assert first_sender(history, "c0de")["id"] == OWNER

"""From a bot token to a first approval, with the real saysod."""

from asyncio import to_thread

import pytest

from sayso_adapters.discord.pairing import first_sender
from tests.discord.scene import OWNER, PEOPLE, STRANGER, settings
from tests.support.discord import APPLICATION, CHANNEL, TOKEN, Discord
from tests.support.discord.state import CREATE_THREADS, GUILD
from tests.support.process import BIN, Process, Saysod, clean_env

GENERAL, THREAD = "900000000000000004", "900000000000000005"


@pytest.fixture
async def discord():
    async with Discord() as simulator:
        yield simulator


def saysod(home, *args, typed):
    process = Process([BIN / "saysod", *args], env=clean_env(SAYSO_HOME=home))
    type_into(process, typed)
    return process


def type_into(process, text):
    process.stdin.write(text)
    process.stdin.flush()


async def read_up_to(process, words):
    def read():
        said = ""
        while words not in said:
            said += (line := process.stderr.readline())
            assert line, said
        return said

    return await to_thread(read)


def add_public_channel(discord):
    discord.channels = {GENERAL: "general"} | discord.channels
    discord.public_channels.add(GENERAL)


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


async def test_enter_lists_the_channels_again_and_never_picks_one(discord, tmp_path):
    add_public_channel(discord)
    discord.closed_channels.add(CHANNEL)
    arguments = ("setup", "discord", "--api-url", discord.api_url)
    with saysod(tmp_path, *arguments, typed=f"{TOKEN}\n") as setup:
        said = await read_up_to(setup, "1. #general in Home (PUBLIC: everyone")
        assert "Add members or roles" in said and "Public Bot is on" in said
        type_into(setup, f"2\n²\n{CHANNEL}\n")
        said = await read_up_to(setup, "The bot cannot see that channel")
        assert said.count("not a number in the list") == 2 and "approvals" not in said
        discord.closed_channels.clear()
        type_into(setup, "\n2\ny\n")
        await read_up_to(setup, "2. #approvals in Home (private)")
        await send_code(discord, setup, OWNER)
        await discord.card("sayso.trial")
    assert discord.messages(GENERAL) == []


@pytest.mark.parametrize(
    ("parent", "readers", "answer"),
    [
        (CHANNEL, "private", THREAD),
        (GENERAL, "PUBLIC", f"https://discord.com/channels/{GUILD}/{THREAD}"),
    ],
)
async def test_the_invite_lets_cards_go_to_a_thread(discord, tmp_path, parent, readers, answer):
    add_public_channel(discord)
    discord.threads[THREAD], discord.public_bot = parent, False
    arguments = ("setup", "discord", "--api-url", discord.api_url)
    with saysod(tmp_path, *arguments, typed=f"{TOKEN}\n{answer}\ny\n") as setup:
        said = await read_up_to(setup, "oauth2/authorize")
        assert "turn Public Bot off" in said and "Public Bot is on" not in said
        discord.accept_invite(said.split()[-1])
        await read_up_to(setup, f"Cards will go to #a thread ({readers}")
        discord.say((await read_up_to(setup, "> pair ")).splitlines()[-1].strip(), OWNER, THREAD)
        await discord.card("sayso.trial", THREAD)
    assert discord.permissions & CREATE_THREADS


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

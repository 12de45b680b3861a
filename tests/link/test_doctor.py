"""`saysod doctor` finds what would stop a send, and sends nothing. Names come from a stub."""

import socket

import pytest

from sayso_adapters.network import resolving
from tests.link.destination import SENDER, Destination
from tests.link.sending import send, start, switch_on
from tests.link.test_senders import table
from tests.support.discord import CHANNEL, TOKEN, Discord
from tests.support.saysod import saysod_beside

AGENT = SENDER[SENDER.index("[principals") :]
HTTP = 'type = "http"\ntoken = "secret:out"\n'
OAUTH = """
type = "http"
url = "{0}"
oauth.token_url = "{1}/token"
oauth.client_id = "sayso"
oauth.client_secret = "secret:out"
oauth.refresh_token = "secret:out"
"""
CHOICES = HTTP + 'url = {{ param = "to", choices = {{ a = "{0}/a", b = "{1}/b" }} }}'


@pytest.fixture(autouse=True)
def names(monkeypatch):
    def look_up(name):
        if name not in (known := {"one.test": "127.0.0.1", "two.test": "127.0.0.2"}):
            raise socket.gaierror(name)
        return [known[name]]

    monkeypatch.setattr(resolving, "look_up", look_up)


@pytest.fixture
def server():
    with Destination() as destination:
        yield destination.up()


async def failures(world):
    doctor = await saysod_beside(world, "doctor")
    assert doctor.exit_code == 1, doctor.stdout
    return doctor.stdout


async def test_the_line_that_doctor_gives_lets_a_blocked_target_through(blank, server):
    config = f'{AGENT}[targets.out]\n{HTTP}url = "http://one.test:{server.server_port}"\n'
    await blank.start(config)
    await switch_on(blank, out="hush")
    line = (await failures(blank)).partition("[network]: ")[2].splitlines()[0]
    assert (await send(blank))["status"] == "blocked"
    await blank.reload(f"{config}[network]\n{line}")
    assert (await saysod_beside(blank, "doctor")).exit_code == 0
    assert server.received == []
    assert (await send(blank, again=True))["status"] == "sent"


@pytest.mark.parametrize("target", [CHOICES, OAUTH], ids=["choice", "token_url"])
@pytest.mark.parametrize(
    ("host", "words"),
    [
        ("two.test", 'allow_private = ["127.0.0.1/32", "127.0.0.2/32"]'),
        ("127.1", "not written in the standard way"),
        ("nowhere.test", "nowhere.test:{} does not resolve"),
    ],
)
async def test_each_of_a_targets_urls_is_checked(blank, server, target, host, words):
    await start(blank, target.format(server.url, server.url.replace("127.0.0.1", host)), "hush")
    assert words.format(server.server_port) in await failures(blank)
    assert server.received == []


async def test_a_denied_address_is_not_sent_to_allow_private(blank, server):
    await blank.start(f'[network]\ndeny = ["127.0.0.1/32"]\n{server.target()}')
    said = await failures(blank)
    assert "network.deny" in said and "allow_private" not in said
    assert all(each in said for each in ("saysod consent", "saysod secret set", "holds cap-link"))


@pytest.mark.parametrize(("text", "cause"), [(None, "No such file"), ("junk", "no PEM")])
async def test_a_ca_file_that_cannot_be_used_blocks_a_send_and_is_named(blank, server, text, cause):
    await start(blank, f'{HTTP}url = "{server.url}"\nca_file = "ca.pem"', "hush")
    if text:
        (blank.home.path / "ca.pem").write_text(text)
    assert f"{blank.home.path}/ca.pem cannot be used" in (said := await failures(blank))
    delivery = await send(blank)
    assert cause in said and delivery["status"] == "blocked" and "ca_file" in delivery["detail"]


@pytest.mark.parametrize("kind", ["http", "discord", "ntfy", "home_assistant"])
async def test_a_token_of_two_lines_is_named_and_not_shown(blank, server, kind):
    own = f'{HTTP}url = "{server.url}"' if kind == "http" else table(kind, server.url)
    await start(blank, own, "hush\nhush")
    said = await failures(blank)
    assert "secret:out is not one line" in said and "hush" not in said


async def test_a_server_that_is_down_is_only_a_warning(blank):
    with Destination() as down:
        await start(blank, f'{HTTP}url = "{down.url}"', "hush")
        doctor = await saysod_beside(blank, "doctor")
    assert doctor.exit_code == 0 and f"warn  target out: {down.url} does not" in doctor.stdout


async def test_a_discord_targets_token_and_channels_are_tried_only_with_consent(blank):
    async with Discord(blank.clock) as discord:
        channels = f'{{ param = "to", choices = {{ a = "{CHANNEL}", b = "9" }} }}'
        own = table("discord", discord.api_url).replace('"9"', channels)
        await blank.start(f"{SENDER}\n[targets.out]\n{own}")
        await saysod_beside(blank, "secret", "set", "out", stdin=TOKEN)
        assert "saysod consent" in await failures(blank) and discord.calls == []
        await switch_on(blank)
        said = await failures(blank)
        assert "cannot see channel 9" in said and CHANNEL not in said
        discord.token = "reset"
        assert "Discord refused its token" in await failures(blank)
        assert {method for method, _, _ in discord.calls} == {"GET"}

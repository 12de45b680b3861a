"""A CA file works as named, and each TLS failure says what it is, wherever it shows."""

import asyncio
from contextlib import ExitStack

import pytest
from aiohttp import connector

from sayso.errors import Unreachable
from sayso.tls import trusting
from sayso.transport import Transport
from sayso_adapters.discord.wire import gateway
from tests.discord.scene import Scene
from tests.link.destination import Destination
from tests.link.sending import send, start
from tests.link.test_senders import TABLES, table
from tests.support.certificates import FLAWS, server_context
from tests.support.discord import Discord
from tests.support.saysod import saysod, saysod_beside

HTTP = 'type = "http"\nurl = "{url}"\nca_file = "{ca}"\n'
TOKEN = 'token = "secret:out"\n'
OAUTH = """
oauth.token_url = "{url}/token"
oauth.client_id = "sayso"
oauth.client_secret = "secret:out"
oauth.refresh_token = "secret:out"
"""
CHANNELS = {
    "discord": (
        '"1"',
        'mode = "gateway"\napplication_id = "2"\nchannel = "3"\napi_url = "{}"',
        "--api-url",
    ),
    "ntfy": ('{ topic = "a", reply_topic = "b" }', 'url = "{}"', "--url"),
    "home_assistant": (
        '{ user_id = "' + "a" * 32 + '", notify = "mobile_app_a", platform = "android" }',
        'url = "{}"',
        "--url",
    ),
}


@pytest.fixture
def ca(tmp_path):
    return tmp_path / "ca.pem"


@pytest.fixture
def serve(ca, monkeypatch):
    """Starts a server at an https URL. With `by_system`, the system trusts the CA file too."""
    with ExitStack() as stack:

        def up(flaw=None, by_system=False):
            server = stack.enter_context(Destination(server_context(ca, flaw))).up()
            server.url = server.url.replace("http:", "https:")
            if by_system:
                monkeypatch.setenv("SSL_CERT_FILE", str(ca))
                monkeypatch.setattr(connector, "_SSL_CONTEXT_VERIFIED", trusting(ca))
                lenient = trusting(ca)  # the test's CA is one that only a named file may be
                monkeypatch.setattr("sayso_adapters.targets.checks.trusting", lambda _: lenient)
            return server

        yield up


@pytest.mark.parametrize("credential", [TOKEN, OAUTH], ids=["token", "oauth"])
async def test_a_ca_with_no_key_usage_serves_a_target(blank, serve, ca, strict_python, credential):
    server = serve()
    server.answers.append((200, {"access_token": "fresh"}))
    await start(blank, (HTTP + credential).format(url=server.url, ca=ca), "hush")
    assert (await saysod_beside(blank, "doctor")).exit_code == 0
    assert server.received == []
    assert (await send(blank))["status"] == "sent"


def test_a_ca_with_no_key_usage_serves_the_client(serve, ca, strict_python):
    assert Transport(serve().url, "key", str(ca)).call("POST", "/", {}).body == {"id": 7}


def test_the_systems_authorities_are_held_to_pythons_own_rules(strict_python):
    assert "VERIFY_X509_STRICT" in repr(trusting(None).verify_flags)


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("kind", ["http", "oauth", *TABLES])
async def test_a_send_stops_at_once_and_it_and_doctor_name_the_cause(blank, serve, ca, kind, flaw):
    server = serve(flaw, by_system=kind in TABLES)
    own = (HTTP + (OAUTH if kind == "oauth" else TOKEN)).format(url=server.url, ca=ca)
    await start(blank, table(kind, server.url) if kind in TABLES else own, "hush")
    delivery, doctor = await send(blank, text="done"), await saysod_beside(blank, "doctor")
    assert delivery["status"] == "blocked" and FLAWS[flaw] in delivery["detail"]
    assert ("the token server" in delivery["detail"]) == (kind == "oauth")
    assert "127.0" not in delivery["detail"] and "hush" not in delivery["detail"]
    assert doctor.exit_code == 1 and FLAWS[flaw] in doctor.stdout
    assert server.received == []


async def test_a_certificate_that_is_not_valid_yet_is_waited_for(blank, serve, ca):
    await start(blank, (HTTP + TOKEN).format(url=serve("not valid yet").url, ca=ca), "hush")
    delivery = await send(blank)
    assert delivery["status"] == "queued" and "not valid yet" in delivery["detail"]


@pytest.mark.parametrize("flaw", ["expired", "no TLS"])
@pytest.mark.parametrize("kind", CHANNELS)
async def test_a_channel_its_doctor_and_its_set_up_name_the_cause(
    blank, serve, tmp_path, monkeypatch, kind, flaw
):
    url, (account, settings, option) = serve(flaw, by_system=True).url, CHANNELS[kind]
    monkeypatch.setenv("TOKEN", "hush")
    await blank.start(
        f'[principals.sam]\nkind = "human"\nroles = ["approver"]\n{kind} = {account}\n'
        f'[channels.{kind}]\ntoken = "env:TOKEN"\n{settings.format(url)}'
    )
    channel = blank.service.outbox.channels[kind]
    async with asyncio.timeout(15):
        while FLAWS[flaw] not in (channel.problem or ""):
            await asyncio.sleep(0.01)
    assert FLAWS[flaw] in (await saysod_beside(blank, "doctor")).stdout
    words = ("setup", kind.replace("_", "-"), option, url)
    setup = await asyncio.to_thread(saysod, tmp_path / "new", *words, stdin="hush\n")
    assert setup.exit_code == 1 and FLAWS[flaw] in setup.output


async def test_discords_gateway_names_the_cause(blank, serve, monkeypatch):
    monkeypatch.setattr(gateway, "FIRST_PAUSE", 60)
    async with Discord(blank.clock) as discord:
        discord.gateway.url = serve("untrusted").url.replace("https:", "wss:")
        scene = await Scene(blank, discord).start(mode="gateway")
        assert FLAWS["untrusted"] in await discord.until(lambda: scene.channel.problem)
        await blank.stop()


@pytest.mark.parametrize("flaw", FLAWS)
def test_the_client_names_the_cause_and_does_not_try_again(serve, ca, flaw):
    pauses = []
    transport = Transport(serve(flaw).url, "key", str(ca), lambda *pause: pauses.append(pause))
    with pytest.raises(Unreachable, match=FLAWS[flaw]) as failure:
        transport.call("POST", "/", {})
    assert failure.value.code == ("bad_tls" if flaw == "no TLS" else "bad_certificate")
    assert pauses == []

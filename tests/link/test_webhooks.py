"""The operator's programs are told when a request ends."""

import asyncio
import base64
import json

import pytest
from standardwebhooks import Webhook

from sayso_config.errors import ConfigError
from tests.link.destination import DROP, SENDER, Destination
from tests.link.sending import switch_on
from tests.support.certificates import server_context
from tests.support.questions import answer, notice, question
from tests.support.saysod import saysod_beside

SECRET = "whsec_" + base64.b64encode(b"only for the tests of webhooks").decode()
RULES = (
    '[[policies]]\naction = "free"\nthen = "allow"\n[[policies]]\naction = "bad"\nthen = "deny"\n'
)


def table(url, more="", name="n8n"):
    return f'[webhooks.{name}]\nurl = "{url}/hook/"\nsecret = "env:HOOK_SECRET"\n{more}\n'


def heard(receiver):
    """The requests that it was told of. Each webhook must pass the library's own check."""
    events = [Webhook(SECRET).verify(each.body, dict(each.headers)) for each in receiver.received]
    assert {event["type"] for event in events} <= {"request.ended"}
    return [event["data"] for event in events]


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)


@pytest.fixture
def receiver():
    with Destination() as receiver:
        yield receiver.up()


@pytest.fixture
async def world(blank, receiver):
    return await blank.start(SENDER + RULES + table(receiver.url))


async def test_a_webhook_holds_the_request_as_the_api_gives_it_but_no_token(world, receiver):
    approved = await world.approved()
    await world.settle()
    assert approved["token"] and heard(receiver) == [approved.body | {"token": None}]
    [posted] = receiver.received
    assert posted.path == "/hook/"
    assert json.loads(posted.body)["timestamp"] == approved["decision"]["at"]


async def test_every_ending_is_told_once(world, receiver):
    async def ask(action):
        return await world.builder.ask(action, ttl_seconds=5 if action == "late" else 600)

    asks = {name: await ask(name) for name in ("free", "bad", "no", "gone", "late", "frozen")}
    await world.owner.deny(asks["no"])
    await ask("no")  # it meets the wall
    await world.builder.cancel(asks["gone"])
    await world.advance(seconds=6)
    await world.owner.call("POST", "/v1/freeze", {})
    await world.advance(minutes=10)
    assert sorted((each["action"], each["status"]) for each in heard(receiver)) == [
        *[("bad", "denied"), ("free", "approved"), ("frozen", "denied")],
        *[("gone", "cancelled"), ("late", "expired"), ("no", "denied")],
    ]


async def test_a_secret_stays_out_while_its_approval_can_still_be_redeemed(world, receiver):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    params = {"password": "tr0ub4dor&3x", "command": f"push --with {key}"}
    request = await world.builder.ask("deploy", params, f"use {key}", session=key)
    await world.owner.approve(request, note="tr0ub4dor&3x is fine")
    await world.settle()
    [posted] = receiver.received
    assert key.encode() not in posted.body and b"tr0ub4dor" not in posted.body
    assert heard(receiver)[0]["secrets_erased"]
    assert (await world.builder.redeem(await world.builder.get(request))).status == 200


async def test_it_is_retried_with_one_id_through_a_restart_and_later_changes(world, receiver):
    receiver.answers = [(500, {}), DROP, (307, {}), (404, {})]
    approved = await world.approved()
    await world.settle()
    await world.builder.cancel(approved)
    await world.restart()
    for _ in range(6):
        await world.advance(seconds=10)
    assert [each["id"] for each in heard(receiver)] == [approved["id"]] * 5
    assert len({(each.path, each.headers["webhook-id"]) for each in receiver.received}) == 1


async def test_a_receiver_that_fails_is_named_and_at_last_given_up(world, receiver):
    receiver.answers = [(503, {})] * 9
    request = await world.builder.ask("free")
    await world.settle()
    doctor, metrics = (
        await saysod_beside(world, "doctor"),
        await world.owner.call("GET", "/metrics"),
    )
    assert doctor.exit_code == 1 and "webhook n8n" in doctor.stdout and "HTTP 503" in doctor.stdout
    assert 'sayso_place_up{place="webhook:n8n"} 0.0' in metrics["text"]
    assert 'sayso_outbox_depth{place="webhook:n8n"} 1.0' in metrics["text"]
    for _ in range(3):
        await world.advance(days=2)
    assert len(receiver.received) == 3
    assert [each["request"] for each in await world.audit("webhook.abandoned")] == [request["id"]]
    receiver.answers = []
    await world.builder.ask("free")
    await world.settle()
    assert "HTTP 503" not in (await saysod_beside(world, "doctor")).stdout


async def test_a_receiver_that_hangs_holds_up_no_other_and_no_send(blank, receiver):
    held = asyncio.Queue()
    async with await asyncio.start_server(lambda _, w: held.put_nowait(w), "127.0.0.1") as server:
        stuck = table(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", name="stuck")
        world = await blank.start(SENDER + stuck + table(receiver.url) + receiver.target())
        await switch_on(world, status="token")
        request = await world.mailer.ask("send.status", {"text": "hi"})
        await world.owner.approve(request)
        connection = await held.get()
        sent = await world.mailer.get(request, wait=5, delivery="true")
        async with asyncio.timeout(5):
            while len(receiver.received) < 2:
                await asyncio.sleep(0.01)
        connection.close()
    assert sent["delivery"]["status"] == "sent"
    assert {each.path for each in receiver.received} == {"/hook/", "/notes"}


async def test_the_guard_holds_a_webhook_until_the_operator_allows_its_address(blank, receiver):
    world = await blank.start(RULES + table(receiver.url))
    await world.builder.ask("free")
    await world.settle()
    assert receiver.received == []
    assert 'allow_private = ["127.0.0.1/32"]' in (await saysod_beside(world, "doctor")).stdout
    await world.reload(SENDER + RULES + table(receiver.url))
    await world.advance(seconds=2)
    assert len(heard(receiver)) == 1


@pytest.mark.parametrize("value", ["", "whsec_", "whsec_a", "whsec_é", f'"{SECRET}"', "changeme"])
async def test_nothing_goes_out_unsigned(world, receiver, monkeypatch, value):
    monkeypatch.setenv("HOOK_SECRET", value)
    await world.builder.ask("free")
    await world.settle()
    assert receiver.received == []
    assert "env:HOOK_SECRET" in (await saysod_beside(world, "doctor")).stdout


async def test_a_2xx_status_is_enough_though_its_body_never_ends(blank):
    calls = []

    async def receive(reader, writer):
        calls.append(await reader.readline())
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
        await reader.read()
        writer.close()

    async with await asyncio.start_server(receive, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        world = await blank.start(SENDER + RULES + table(url))
        await world.builder.ask("free")
        await world.settle()
        await world.advance(minutes=5)
    assert len(calls) == 1


async def test_a_private_ca_is_trusted_only_where_it_is_named(blank, tmp_path):
    with Destination(server_context(tmp_path / "ca.pem")) as receiver:
        trusting = table(receiver.up().url, f'ca_file = "{tmp_path / "ca.pem"}"', name="private")
        world = await blank.start(SENDER + RULES + trusting + table(receiver.url))
        await world.builder.ask("free")
        await world.settle()
    assert len(heard(receiver)) == 1


async def test_it_is_told_only_of_its_agent_and_its_action(blank, receiver):
    world = await blank.start(SENDER + RULES + table(receiver.url, 'agent = "b*"\naction = "FREE"'))
    await world.other.ask("free")
    await world.builder.ask("bad")
    wanted = await world.builder.ask("free")
    await world.settle()
    assert [each["id"] for each in heard(receiver)] == [wanted["id"]]


@pytest.mark.parametrize("kinds", [[], ["notice", "question"]])
async def test_questions_and_notices_are_left_out_unless_asked_for(blank, receiver, kinds):
    world = await blank.start(SENDER + table(receiver.url, f"kinds = {kinds}" if kinds else ""))
    await answer(world.owner, await question(world.builder), "neither")
    await notice(world.builder)
    await world.settle()
    assert sorted(each["kind"] for each in heard(receiver)) == kinds


async def test_what_waits_for_a_removed_webhook_is_dropped(world, receiver):
    receiver.answers = [(500, {})]
    await world.builder.ask("free")
    await world.settle()
    await world.reload(SENDER)
    await world.advance(minutes=1)
    assert len(receiver.received) == 1
    assert await world.service.store.history.backlog(world.clock.now) == {}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (table("https://{host}"), "webhooks.n8n.url"),
        (table("ftp://hooks.test"), "webhooks.n8n.url"),
        (table("https://hooks.test").replace("env:HOOK_SECRET", SECRET), "inline secret"),
        (table("https://hooks.test", 'agent = "bilder"'), "the nearest is `builder`"),
    ],
)
async def test_a_mistaken_webhook_stops_the_start(blank, written, cause):
    with pytest.raises(ConfigError, match=cause) as refused:
        await blank.start(written)
    assert SECRET not in str(refused.value)

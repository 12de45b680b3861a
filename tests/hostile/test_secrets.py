import asyncio
import json

import aiohttp
import pytest

from sayso_adapters.store.compression import as_text
from tests.discord.scene import OWNER, settings
from tests.hostile.raw import PEOPLE, Clients, head, heard
from tests.inbox.conftest import Browser
from tests.link.destination import SENDER, Destination
from tests.support.discord import TOKEN, Discord
from tests.support.homes import sql
from tests.support.process import Saysod

TARGET_SECRET = "planted-7f3a9c1e5b"


def carrying(secret):
    """Each way in which an agent might hand one over in an ask."""
    good = {"action": "deploy", "params": {}, "reason": "r"}
    changes = [{"action": secret}, {"reason": f"x{secret}"}, {secret: 1}]
    changes += [{"params": {"a": [f"curl -d {secret}"]}}, {"params": {secret: 1}}]
    return [good | change for change in changes]


async def test_an_ask_or_a_note_that_holds_a_key_or_a_token_is_refused(world, inbox):
    request, token = await world.other.ask(), (await world.approved())["token"]
    for secret in (world.builder.key, token):
        answers = [await world.builder.call("POST", "/v1/requests", b) for b in carrying(secret)]
        answers.append(await world.builder.ask(headers={"Idempotency-Key": secret}))
        answers.append(await world.owner.deny(request, note=secret))
        for answer in answers:
            assert answer.status == 422 and "Leave it out" in answer["detail"]
        assert (await inbox.answer(request, "deny", note=secret)).status == 422


@pytest.mark.real
async def test_planted_secrets_turn_up_nowhere(tmp_path):
    jar = aiohttp.CookieJar(unsafe=True)
    async with Discord() as discord, aiohttp.ClientSession(cookie_jar=jar) as http:
        with Destination().up() as target:
            config = PEOPLE + SENDER + target.target() + settings(discord, tmp_path / "token")
            gate = Saysod(tmp_path / "home", config)
            stored = gate.spawn(
                "secret", "set", "status", command=[gate.bin / "saysod"], env=gate.env
            )
            assert stored.finish(TARGET_SECRET).returncode == 0
            seen = [gate.saysod("consent", "--yes")]
            with gate:
                secrets = await exercise(gate, discord, target, Browser(http), seen)
                assert gate.stop() == 0
    assert TARGET_SECRET in target.received[0].headers["Authorization"]
    gate.saysod("backup", tmp_path / "backup")
    data = [path for path in (tmp_path / "backup/data").rglob("*") if path.is_file()]
    everything = "\n".join([*map(str, seen), gate.log.read_text()]).encode()
    everything += b"".join(path.read_bytes() for path in data)
    bodies = sql(tmp_path / "backup/data/sayso.db", "SELECT body FROM requests")
    everything += "".join(as_text(body) for (body,) in bodies).encode()  # some are compressed
    print(f"{len(seen)} outputs and {len(data)} backup files: {len(everything):,} bytes")
    assert data and b"[redacted]" in everything
    # The end of each, so that one whose prefix is masked or cut off is found too.
    assert [secret for secret in secrets if secret[-16:].encode() in everything] == []


async def exercise(gate, discord, target, browser, seen):
    """Adds all that anyone is shown to `seen`, and returns the secrets that were in play."""

    async def api(name, method, path, body=None):
        seen.append(await asyncio.to_thread(gate.api, name, method, path, body))
        return seen[-1]

    request = gate.ask("deploy", {"app": "web"})
    await discord.press(await discord.card(request["id"]), "Approve", OWNER)
    token, key = gate.get(request["id"])["token"], gate.key("builder")

    for status in (200, 401, 500):
        target.answers.append((status, {"echo": f"Bearer {TARGET_SECRET}"}))
        ask = {"action": "send.status", "params": {"text": f"{status}"}, "reason": "r"}
        sent = await api("mailer", "POST", "/v1/requests", ask)
        gate.decide(sent["id"])
        await api("mailer", "GET", f"/v1/requests/{sent['id']}?wait=10&delivery=true&card=true")

    claim = {"token": token, "action": "deploy", "params": {"app": "web"}}
    for secret in (key, token):
        for body in carrying(secret):
            await api("builder", "POST", "/v1/requests", body)
        for field in ("token", "action", "requester", "os_user"):
            await api("reviewer", "POST", "/v1/redeem", claim | {field: secret})
        await api("builder", "GET", f"/v1/requests/{secret}?wait={secret}")
        await api("builder", "GET", f"/v1/requests?status={secret}")
        done = gate.sayso("run", "--reason", "r", "--", "echo", secret)
        seen += [done.stdout, done.stderr]
        for url in (gate.url, discord.endpoint):
            with Clients(url) as clients:
                for call in (head("GET", "/", secret + "\x00"), head("GET", f"/{secret} x")):
                    seen.append(await heard(await clients.send(call)))
    assert (await api("builder", "POST", "/v1/redeem", claim))["redeemed_at"]
    outcome = {"status": "failed", "note": token}
    await api("builder", "POST", f"/v1/requests/{request['id']}/outcome", outcome)

    # A channel that is refused is the likeliest to log its token.
    discord.token = "another"
    gate.ask("deploy", {"app": "refused"})
    await discord.until(lambda: any(status == 401 for *_, status in discord.calls))
    doctor = gate.spawn("doctor", command=[gate.bin / "saysod"], env=gate.env)
    seen.append(await asyncio.to_thread(doctor.finish))

    link = gate.saysod("login", "owner").strip()
    await browser.sign_in(link)
    for page in ("", "history?all", "standing", "attention", f"requests/{sent['id']}"):
        seen.append((await browser.get(page)).text)
    await api("owner", "GET", "/v1/requests?card=true")
    as_owner = {"Authorization": f"Bearer {gate.key('owner')}"}
    seen.append((await browser.load("GET", f"{gate.url}/metrics", headers=as_owner)).text)
    for verb in ("audit export", "audit show", "key list", "secret list", "check", "reload"):
        seen.append(await asyncio.to_thread(gate.saysod, *verb.split()))
    seen += [json.dumps(message.payload()) for message in discord.messages()]
    return [TARGET_SECRET, TOKEN, key, gate.key("owner"), token]

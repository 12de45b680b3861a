"""What people and agents do with a gate. A release records it, and all later code is held to it.

So it goes through the front doors: the API, the channels, the inbox and `saysod`.
"""

import re
from collections import defaultdict
from datetime import UTC, datetime

import aiohttp

from tests.support.saysod import saysod_beside
from tests.upgrade.scene import OWNER, SECOND, SECRET, STRANGER, TARGETS, until

NOBODY = "00000000-0000-7000-8000-000000000000"
COMMAND = {
    "argv": ["id"],
    "program": "/usr/bin/id",
    "cwd": "/",
    "user": "builder",
    "env": {"RUN_AS": "only a variable"},
    "files": [],
}
TOOL_CALL = {"tool": "ship", "arguments": {"order": 7}, "timeout": "1h", "context": {"run": "a"}}
READS = {
    "owner": ("requests", "grants", "walls", "triage"),
    "builder": ("requests?status=approved", "walls", "messages"),
}


def once(key):
    return {"Idempotency-Key": key}


async def fill(scene, backup):
    """Leaves something of every kind in the store. Returns what its users would still hold."""
    world, asked = scene.world, {}
    scene.create_home()
    world.clock.move(days=-40)
    await world.restart()
    asked["erased"] = await world.builder.ask("old", {"private": "forget me"})
    await world.owner.deny(asked["erased"], note="forget this too")
    asked["expired"] = await world.builder.ask("unanswered")
    await world.advance(days=39)

    # A verb goes by the real clock, so the gate's must not be far behind it afterwards.
    await scene.saysod("secret", "set", "status", stdin=SECRET)
    await scene.saysod("consent", "--yes")
    revoked_key = (await scene.saysod("key", "issue", "builder")).strip()
    await scene.saysod("key", "revoke", (await world.audit("key.issued"))[-1]["key"])
    session = await _sign_in(scene)
    world.clock.now = datetime.now(UTC)
    await world.service.erase_old()

    asked |= await _leave_open(scene)
    await scene.saysod("backup", backup)
    asked |= await _leave_pending(scene) | await _leave_ended(world)
    call = await world.builder.call("POST", "/aap/v1/requests", TOOL_CALL, once("call"))
    await scene.slash("tell", OWNER, agent="builder", text="Grüße from the owner")
    await scene.slash("tell", STRANGER, agent="builder", text="from a stranger")
    await world.owner.call("POST", "/v1/freeze", {"agent": "night-shift"})
    await world.settle()

    async def phones_have_cards():
        await world.settle()
        phones = {"ntfy": scene.ntfy, "home_assistant": scene.home_assistant}
        cards = {name: phone.buttons(asked["phone"]["id"]) for name, phone in phones.items()}
        return all(cards.values()) and cards

    return {
        "keys": {name: caller.key for name, caller in world.callers.items()},
        "revoked_key": revoked_key,
        "session": session,
        "spent": asked["spent"].body,  # with its token, which the API no longer shows
        "requests": {name: (await world.builder.get(each)).body for name, each in asked.items()},
        "tool_call": call.body,
        "phone_buttons": await until(phones_have_cards),
    }


async def _sign_in(scene):
    link = scene.world.url + re.search(r"/inbox\S+", await scene.saysod("login", "owner"))[0]
    async with aiohttp.request("POST", link, allow_redirects=False) as response:
        cookies = {name: cookie.value for name, cookie in response.cookies.items()}
        return {"path": response.headers["Location"], "cookies": cookies}


async def _leave_open(scene):
    world, asked = scene.world, {}
    for name, status in (("sent", 200), ("unknown", 502), ("queued", 429)):
        scene.http.answers.append((status, {"id": 7}))
        asked[name] = await world.approved("send.status", {"text": name})
        await world.settle()
    asked["pending"] = await world.builder.ask(params={"app": "wéb", "n": [1.5, None, {"a": "\n"}]})
    asked["unspent"] = await world.approved("deploy.unspent")
    asked["granted"] = await world.builder.ask("restart")
    await world.owner.approve(asked["granted"], grant_seconds=3600)
    await world.settle()
    return asked


async def _leave_pending(scene):
    ask = scene.world.builder.ask
    asked = {
        "phone": await ask("deploy.phone"),
        "critical": await ask("deploy.critical", risk="critical"),
        "keyed": await ask("deploy.keyed", headers=once("ask")),
        "edited": await ask("refund", {"amount": 90}, editable=True),
        "restricted": await ask("HR.Fire", {"who": "sam"}),
        "command": await ask("cmd", COMMAND),
        "elevated": await ask("cmd", COMMAND | {"run_as": "root"}),
        **{f"send.{name}": await ask(f"send.{name}", {"text": "a *b*"}) for name in TARGETS},
    }
    await scene.world.owner.approve(asked["edited"], params={"amount": 40})
    return asked


async def _leave_ended(world):
    builder = world.builder
    asked = {
        "spent": await world.approved("deploy.spent"),
        "allowed": await builder.ask("docs.build", {"pages": 3}),
        "forbidden": await builder.ask("wipe"),
        "cancelled": await builder.ask("deploy.cancelled"),
    }
    await builder.redeem(asked["spent"], headers=once("redeem"))
    outcome = {"status": "failed", "note": "no disk", "exit_status": 3}
    await builder.call("POST", f"/v1/requests/{asked['spent']['id']}/outcome", outcome)
    await builder.cancel(asked["cancelled"])
    for n in range(3):
        asked[f"denied {n}"] = await builder.ask("drop", {"table": n})
        await world.owner.deny(asked[f"denied {n}"], note="not that one")
    return asked


async def answers(world):
    """What each of the lists shows."""
    return {
        f"{name} {path}": (await world.callers[name].call("GET", f"/v1/{path}")).body
        for name, paths in READS.items()
        for path in paths
    }


async def names(scene, held, backup):
    """Goes on to cause every kind of audit entry. Returns the names that users search by."""
    world = scene.world
    metrics = (await world.owner.call("GET", "/metrics"))["text"]
    document = (await world.owner.call("GET", "/openapi.json")).body
    await _be_refused(scene, held)
    await _do_the_rest(scene, held["requests"])
    await scene.saysod("login", "owner", "--end")
    await scene.saysod("secret", "set", "spare", stdin=SECRET)
    await scene.saysod("secret", "remove", "spare")
    await world.advance(hours=-1)
    entries = await world.audit()
    await world.stop()
    await scene.saysod("restore", backup)
    world.clock.now = datetime.now(UTC)
    await world.restart()
    entries += await world.audit()
    return {
        "audit": _grouped((entry["event"], entry) for entry in entries),
        "calls": sorted({entry["call"] for entry in entries if "call" in entry}),
        "metrics": _grouped(
            (name, re.findall(r'(\w+)="', labels))
            for name, labels in re.findall(r"^(\w+)(\S*) ", metrics, re.MULTILINE)
        ),
        "operations": {
            f"{method} {path}": operation.get("operationId")
            for path, methods in document["paths"].items()
            for method, operation in methods.items()
        },
        "schemas": _grouped(
            (name, schema.get("properties") or schema.get("enum", ()))
            for name, schema in document["components"]["schemas"].items()
        ),
    }


def _grouped(pairs):
    groups = defaultdict(set)
    for name, members in pairs:
        groups[name].update(members)
    return {name: sorted(groups[name]) for name in sorted(groups)}


async def _be_refused(scene, held):
    world, discord, asked = scene.world, scene.discord, held["requests"]
    builder, missing = world.builder, f"/v1/requests/{NOBODY}"
    await builder.ask("send.nowhere")
    await builder.redeem(asked["unspent"], params={})
    await saysod_beside(world, "login", "builder")
    for method, path, body in (
        ("POST", f"{missing}/decision", {"verdict": "approve"}),
        ("POST", f"{missing}/cancel", None),
        ("POST", f"{missing}/outcome", {"status": "failed"}),
        ("POST", f"{missing}/resend", None),
        ("DELETE", f"{missing}/wall", None),
        ("DELETE", f"/v1/grants/{NOBODY}", None),
        ("POST", "/v1/freeze", {}),
        ("DELETE", "/v1/freeze", {}),
        ("POST", f"/v1/triage/{NOBODY}/release", None),
        ("DELETE", f"/v1/triage/{NOBODY}", None),
        ("POST", "/aap/v1/requests", TOOL_CALL | {"tool": "another"}),
        ("POST", f"/aap/v1/requests/{NOBODY}/consume", None),
        ("DELETE", f"/aap/v1/requests/{NOBODY}", None),
    ):
        await builder.call(method, path, body, once("call"))
    await scene.slash("pending", STRANGER)
    await scene.slash("show", SECOND, id=NOBODY)
    await scene.slash("tell", OWNER, agent="nobody", text="hello")
    await discord.press(await discord.card(asked["pending"]["id"]), "Approve", STRANGER)
    late = discord.pressing(await discord.card(asked["phone"]["id"]), "Snooze", OWNER)
    await builder.cancel(asked["phone"])
    await discord.deliver(late)
    scene.ntfy.presses.put_nowait(held["phone_buttons"]["ntfy"]["Approve"])

    async def the_press_is_logged():
        return [each for each in await world.audit("refused") if each["call"] == "phone_press"]

    await until(the_press_is_logged)


async def _do_the_rest(scene, asked):
    world, discord = scene.world, scene.discord
    builder, owner = world.builder, world.owner
    await discord.press(await discord.card(asked["pending"]["id"]), "Snooze", OWNER)
    await builder.ask("deploy.keyed")
    await builder.ask("drop", {"table": 0})
    await builder.cancel(asked["unspent"])
    await owner.call("DELETE", f"/v1/requests/{asked['denied 0']['id']}/wall")
    await owner.call("DELETE", f"/v1/grants/{asked['granted']['id']}")
    await owner.call("DELETE", "/v1/freeze", {"agent": "night-shift"})
    await scene.slash("tell", STRANGER, agent="builder", text="again")
    first, second = (await owner.call("GET", "/v1/triage"))["items"]
    await owner.call("POST", f"/v1/triage/{first['id']}/release")
    await owner.call("DELETE", f"/v1/triage/{second['id']}")
    await builder.cancel(asked["queued"])
    await owner.call("POST", f"/v1/requests/{asked['unknown']['id']}/resend")
    await scene.ended(asked["unknown"])
    scene.http.answers.append((400, {}))
    await owner.approve(asked["send.status"])
    await scene.ended(asked["send.status"])
    await world.service.reload()

"""Sends that a rule or a grant approved."""

import pytest

from tests.link import test_door
from tests.link.destination import DROP, SENDER
from tests.support.policies import rule
from tests.support.saysod import saysod_beside

link = test_door.link

LAMP = """
[targets.lamp]
type = "home_assistant"
url = "http://127.0.0.1:9"
token = "env:PATH"
service = { param = "turn", choices = { on = "light.turn_on", off = "light.turn_off" } }
data.entity_id = { param = "room", choices = { hall = "light.hall", desk = "light.desk" } }
"""


@pytest.mark.parametrize(
    ("when", "untested"),
    [({}, ["room", "turn"]), ({"room": "hall"}, ["turn"]), ({"room": "hall", "turn": "on"}, [])],
)
async def test_an_allow_must_test_each_param_that_chooses(blank, when, untested):
    world = await blank.start(SENDER + LAMP + rule("allow", "send.lamp", when=when))
    explain = ("policy", "explain", "send.lamp", "--agent", "mailer")
    explained = await saysod_beside(world, *explain, "--params", '{"room": "hall", "turn": "on"}')
    assert ("Result: ask" if untested else "Result: allow") in explained.stdout
    for said in (explained.stdout, (await saysod_beside(world, "check")).stderr):
        assert [name for name in ("room", "turn") if f"`{name}`" in said] == untested
    await saysod_beside(world, "consent", "--yes")
    asked = await world.mailer.ask("send.lamp", {"room": "desk", "turn": "on"})
    assert asked["status"] == "pending"


@pytest.mark.parametrize("ending", ["revoked", "ran out"])
async def test_a_send_that_a_grant_queued_is_blocked_once_the_grant_ends(link, ending):
    world = await link.start(up=False)
    given = await world.owner.approve(await link.ask(), grant_seconds=30)
    queued = await link.ask()
    assert (await link.delivery(queued))["status"] == "queued"
    if ending == "revoked":
        await world.owner.call("DELETE", f"/v1/grants/{given['id']}")
    link.destination.up()
    assert await link.outcome(queued) == ("blocked", 1)  # the one that a person approved


async def test_a_send_that_a_rule_queued_is_blocked_once_the_rule_is_gone(link):
    world = await link.start(up=False, before=SENDER + rule("allow", "send.status"))
    queued = await link.ask()
    await world.settle()
    await world.reload(SENDER + link.destination.target(""))
    link.destination.up()
    assert (await link.outcome(queued), (await link.delivery(queued))["detail"]) == (
        ("blocked", 0),
        "No policy allows it any more.",
    )


async def test_a_person_can_send_again_what_a_removed_rule_allowed(link):
    world = await link.start(before=SENDER + rule("allow", "send.status"))
    link.destination.answers.append(DROP)
    request = await link.ask()
    assert await link.outcome(request) == ("unknown", 1)
    await world.reload(SENDER + link.destination.target(""))
    await world.owner.call("POST", f"/v1/requests/{request['id']}/resend")
    assert await link.outcome(request) == ("sent", 2)

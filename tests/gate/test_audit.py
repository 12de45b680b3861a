"""What the audit log must tell."""

import pytest

from sayso_gate import audit
from tests.support.saysod import saysod_beside
from tests.support.world import BASE


async def story(world, request):
    entries = [entry for entry in await world.audit() if entry.get("request") == request["id"]]
    return [f"{entry['actor']} {entry['event']}" for entry in entries]


async def test_joins_walls_and_lifts_are_audited(world):
    request = await world.builder.ask()
    await world.builder.ask()
    await world.owner.deny(request)
    await world.builder.ask()
    await world.second.call("DELETE", f"/v1/requests/{request['id']}/wall")
    assert await story(world, request) == [
        *("builder request.asked", "builder request.joined", "owner request.denied"),
        *("builder request.walled", "second wall.lifted"),
    ]


async def test_an_ask_that_finds_its_twin_expired_is_audited_as_walled(world):
    request = await world.builder.ask()
    world.clock.move(hours=1)
    await world.builder.ask()
    assert (await story(world, request))[1:] == ["sayso request.expired", "builder request.walled"]


async def test_withdrawals_are_audited_in_the_name_of_whoever_made_them(world):
    pending, approved, overruled = [
        await world.builder.ask("a"),
        *[await world.approved(n) for n in "bc"],
    ]
    await world.builder.cancel(pending)
    await world.builder.cancel(approved)
    await world.reload('[[policies]]\nthen = "deny"')
    await world.builder.redeem(overruled)
    assert (await story(world, pending))[-1] == "builder request.cancelled"
    assert (await story(world, approved))[-1] == "builder token.voided"
    assert "sayso token.voided" in await story(world, overruled)


async def test_a_grant_is_audited_when_it_is_given_used_and_ended(world):
    given = [await world.builder.ask(name) for name in "ab"]
    for request in given:
        await world.second.approve(request, grant_seconds=86400)
    used = await world.builder.ask("a")
    await world.owner.call("DELETE", f"/v1/grants/{given[0]['id']}")
    await world.reload(base=BASE.replace('roles = ["approver"]', ""))
    assert (used.status, await story(world, used)) == (
        201,
        ["builder request.asked", "second request.approved", "owner token.voided"],
    )
    assert [entry["actor"] for entry in await world.audit("grant.given")] == ["second"] * 2
    assert [entry["actor"] for entry in await world.audit("grant.revoked")] == ["owner", "sayso"]


async def test_freezes_and_keys_are_audited_and_entries_are_numbered_from_one(world):
    await world.second.call("POST", "/v1/freeze")
    await world.owner.call("DELETE", "/v1/freeze")
    await saysod_beside(world, "key", "revoke", "guest")
    entries = await world.audit()
    events = ["key.issued", "gate.frozen", "gate.thawed", "key.revoked"]
    assert [entry["event"] for entry in entries[-4:]] == events
    assert [entry["seq"] for entry in entries] == list(range(1, len(entries) + 1))


@pytest.mark.parametrize("is_true", [True, False])
async def test_a_checkpoint_shows_whether_the_log_was_rewritten(world, is_true):
    checkpoint = (await saysod_beside(world, "audit", "verify")).stdout.split()[-1]
    await world.builder.ask()
    checkpoint = checkpoint if is_true else checkpoint[:-64] + "0" * 64
    result = await saysod_beside(world, "audit", "verify", "--checkpoint", checkpoint)
    assert (result.exit_code == 0, "rewritten" not in result.stderr) == (is_true, is_true)


async def test_a_log_that_was_cut_off_says_how_far_it_should_reach(world):
    with pytest.raises(audit.BrokenChain, match=r"the checkpoint is at 99$"):
        await audit.verify(world.service.store.history.audit(), (99, "0" * 64))

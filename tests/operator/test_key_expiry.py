"""API keys that expire, and the record of their last use."""

import asyncio

import pytest

from tests.support.saysod import saysod, saysod_beside
from tests.support.world import Caller


async def issued(world, *options):
    key = (await saysod_beside(world, "key", "issue", "other", *options)).stdout.strip()
    return Caller(world, key)


async def newest_line(world):
    return (await saysod_beside(world, "key", "list")).stdout.splitlines()[-1]


async def test_a_key_stops_when_it_expires_and_a_clock_set_back_does_not_revive_it(world):
    caller = await issued(world, "--expires", "2h")
    await world.advance(minutes=110)
    assert (await caller.call("GET", "/v1/whoami")).status == 200
    await world.advance(minutes=20)
    refused = await caller.call("GET", "/v1/whoami")
    assert refused.status == 401
    assert "expired on" in refused["detail"]
    await world.advance(minutes=-130)
    assert (await caller.call("GET", "/v1/whoami")).status == 401
    assert "expired  other" in (await saysod_beside(world, "key", "list")).stdout
    assert (await world.other.call("GET", "/v1/whoami")).status == 200


async def test_a_wait_that_outlasts_its_key_gets_no_token(world):
    caller = await issued(world, "--expires", "5m")
    request = await caller.ask(ttl_seconds=900)
    waiting = asyncio.create_task(caller.call("GET", f"/v1/requests/{request['id']}?wait=20"))
    await world.advance(minutes=6)
    await world.owner.approve(request)
    assert (await waiting).status == 401


async def test_the_list_shows_when_a_key_was_last_used(world):
    caller = await issued(world)
    assert (await newest_line(world)).endswith("no use on record")
    for _ in range(2):
        await world.advance(hours=3)
        await caller.ask()
        used = f"last used {world.service.store.now():%Y-%m-%d %H:%M}"
        assert used in (await saysod_beside(world, "key", "list")).stdout


def test_the_doctor_warns_of_a_key_that_is_about_to_expire_until_it_has_a_successor(tmp_path):
    saysod(tmp_path, "init")
    saysod(tmp_path, "agent", "add", "ci", "--expires", "3d")
    assert "`saysod key issue ci`" in saysod(tmp_path, "doctor").stdout
    saysod(tmp_path, "key", "issue", "ci", "--expires", "90d")
    assert "`saysod key issue ci`" not in saysod(tmp_path, "doctor").stdout


@pytest.mark.parametrize("length", ["0s", "-1d", "soon", "99999d"])
def test_a_bad_length_issues_no_key(tmp_path, length):
    saysod(tmp_path, "init")
    result = saysod(tmp_path, "key", "issue", "owner", "--expires", length)
    assert result.exit_code == 2
    assert "--expires" in result.stderr
    assert saysod(tmp_path, "key", "list").stdout == ""

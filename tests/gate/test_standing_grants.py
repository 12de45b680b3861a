import pytest


async def granted(world):
    return await world.owner.approve(await world.builder.ask(), grant_seconds=3600)


async def listed(world):
    page = await world.owner.call("GET", "/v1/grants")
    return [[each["reach"] for each in page[part]] for part in ("items", "paused")]


@pytest.mark.parametrize(
    ("config", "why"),
    [
        ('[[policies]]\naction = "deploy"\nthen = "deny"', "A policy forbids this."),
        ("[actions.deploy]\nquorum = 2", "Under the present config, no grant covers this action."),
    ],
)
async def test_a_grant_that_would_approve_nothing_is_listed_as_paused(world, config, why):
    await granted(world)
    await world.reload(config)
    assert await listed(world) == [[], [why]]
    assert (await world.builder.ask())["status"] != "approved"


async def test_a_wall_pauses_a_grant_until_it_is_lifted(world):
    await granted(world)
    denied = await world.owner.deny(await world.builder.ask(risk="critical"))
    assert await listed(world) == [[], ["The same request was denied later, and its wall stands."]]
    await world.owner.call("DELETE", f"/v1/requests/{denied['id']}/wall")
    [[reach], []] = await listed(world)
    assert reach.startswith("builder may repeat this")


async def test_a_second_revocation_leaves_a_newer_grant(world):
    path = f"/v1/grants/{(await granted(world))['id']}"
    await world.owner.call("DELETE", path)
    await granted(world)
    assert (await world.owner.call("DELETE", path)).status == 404
    assert (await world.builder.ask()).outcome == ("approved", "grant")


async def test_a_batch_says_what_it_did(blank):
    world = await blank.start("[actions.pair]\nquorum = 2")
    requests = [await world.builder.ask(name) for name in ("plain", "pair", "gone")]
    await world.builder.cancel(requests[-1])
    items = [{"id": each["id"], "digest": each["digest"]} for each in requests]
    done = await world.owner.call("POST", "/v1/decisions", {"verdict": "approve", "items": items})
    assert done["summary"].startswith(
        "Approved 1 of 3. Your approval counted for 1, where another is still needed. "
        "1 of 3 did not count. Too late"
    )

from datetime import timedelta

from sayso_gate import retention
from sayso_gate.records import Alias, Message
from tests.link.test_inbound import tell

DAY = timedelta(days=1)


async def erase(world):
    return await world.service.gate.run(retention.erase_older_than, DAY)


async def test_requests_echoes_and_messages_are_kept_for_just_the_age_that_is_set(world):
    async def alias(tx):
        tx.save(Alias("a", request["id"], {"note": "old"}, tx.now))

    async def kept():
        state = world.service.store.state
        echo, messages = (await state.get(Alias, "a")).echo, await state.all(Message)
        return [bool(each) for each in ((await world.owner.get(request))["params"], echo, messages)]

    request = await world.builder.ask()
    world.clock.move(minutes=1)
    await world.owner.deny(request)
    await erase(world)
    await world.service.gate.run(alias)
    await tell(world, "owner")
    for step, expected in ((DAY, True), (timedelta(seconds=1), False)):
        world.clock.now += step
        await erase(world)
        assert await kept() == [expected] * 3
    assert "erased: true" in (await world.owner.get(request, card="true"))["card"]["text"]


async def test_erasing_goes_on_in_audited_steps_from_where_it_stopped(world, monkeypatch):
    monkeypatch.setattr(retention, "_AT_ONCE", 2)
    ids = [(await world.approved(name))["id"] for name in "abc"]
    world.clock.move(days=2)
    assert [await erase(world) for _ in range(3)] == [True, False, False]
    steps = [(entry["count"], entry["through"]) for entry in await world.audit("params.erased")]
    assert steps == [(2, ids[1]), (1, ids[2])]


async def test_an_old_request_that_is_still_pending_is_not_erased(blank):
    world = await blank.start('[actions.deploy]\nttl = "3d"')
    request = await world.builder.ask()
    world.clock.move(days=2)
    await erase(world)
    assert not (await world.owner.get(request))["erased"]

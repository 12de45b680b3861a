import tomllib
from datetime import timedelta

from sayso_gate import retention
from sayso_gate.records import Alias, Grant, IdempotencyRecord, Message, OutboxRow, SignIn, Wall
from sayso_gate.risk import Risk
from tests.inbox.conftest import link_for
from tests.link.test_inbound import tell
from tests.support.saysod import saysod_beside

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


async def test_retention_passes_over_what_is_open_and_comes_back_to_it(blank):
    world = await blank.start('[actions.slow]\nttl = "5d"')
    slow, later = await world.builder.ask("slow"), await world.approved()

    async def erased():
        world.clock.move(days=2)
        await erase(world)
        return [(await world.owner.get(each))["erased"] for each in (slow, later)]

    assert await erased() == [False, True]
    await world.owner.deny(slow)
    assert await erased() == [True, True]


async def test_one_step_takes_few_large_requests(world):
    for name in "ab":
        await world.owner.deny(await world.builder.ask(name, {"text": "x" * 2**20}))
    world.clock.move(days=2)
    while await erase(world):
        pass
    assert [entry["count"] for entry in await world.audit("params.erased")] == [1, 1]


def test_a_new_home_has_retention_on(blank):
    blank.home.create()
    assert tomllib.loads(blank.home.config_file.read_text())["retention"] == {"params": "90d"}


async def count_after(world, kind, **step):
    await world.advance(**step)
    await world.service.erase_old()
    return len(await world.service.store.state.all(kind))


async def test_an_idempotency_key_holds_for_a_week_past_its_requests_deadline(blank):
    world = await blank.start('[actions.deploy]\nttl = "10d"')
    key = {"Idempotency-Key": "k"}
    first = await world.builder.ask(headers=key)
    assert await count_after(world, IdempotencyRecord, days=17) == 1
    assert (await world.builder.ask(headers=key))["id"] == first["id"]
    assert await count_after(world, IdempotencyRecord, seconds=1) == 0


async def test_a_key_from_an_earlier_release_gets_its_week_from_the_upgrade(world):
    body = '{"caller":"a","operation":"ask","key":"k","fingerprint":"f","request_id":"r"}'
    async with world.service.store.engine.transaction() as writer:
        insert = "INSERT INTO receipts (caller, operation, key, body) VALUES ('a', 'ask', 'k', ?)"
        await writer.run(insert, [(body,)])
    world.clock.move(days=100)
    await world.restart()
    counts = [await count_after(world, IdempotencyRecord, days=days) for days in (0, 7, 1)]
    assert counts == [1, 1, 0]


async def test_ended_walls_grants_sign_ins_and_cards_go_after_a_week(world):
    async def card(tx):
        tx.save(OutboxRow(denied["id"], "gone", Risk.HIGH, None))

    for number in range(3):
        denied = await world.builder.ask("run", {"n": number})
        await world.owner.deny(denied)
    await world.owner.approve(await world.builder.ask(), grant_seconds=60)
    await link_for(world)
    await world.service.gate.run(card)
    kinds = Wall, Grant, SignIn, OutboxRow
    assert [await count_after(world, kind, days=1) for kind in kinds] == [4, 1, 1, 1]
    assert [await count_after(world, kind, days=4) for kind in kinds] == [1, 0, 0, 0]
    # The one wall that is left is the run of denials, which only a yes ends.
    await world.owner.deny(await world.builder.ask("run", {"n": 3}))
    assert (await world.builder.ask("run", {"n": 4})).outcome == ("denied", "wall")


async def test_doctor_names_an_old_copy_of_the_store(world):
    (world.home.path / "sayso.db.format-2.backup").touch()
    assert "format-2.backup is an old copy" in (await saysod_beside(world, "doctor")).stdout

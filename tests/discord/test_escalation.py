from datetime import timedelta

import pytest

from sayso_adapters.channels.base import NudgesHeld, Undelivered
from sayso_adapters.channels.quota import Quota
from sayso_gate.outbox.queueing import queue_pending_cards
from sayso_gate.records import OutboxRow
from sayso_gate.risk import Risk
from tests.discord.scene import OWNER, SECOND
from tests.support.discord import CHANNEL
from tests.support.saysod import saysod_beside

LOST = "404"  # a channel that the simulator does not have
STEPS = """
[[routes]]
to = ["discord:{first}"]

[[routes]]
to = ["discord:owner"]
after = "5m"

[[routes]]
to = ["discord:second"]
after = "20m"
"""


def reached(scene):
    places = (CHANNEL, *map(scene.discord.dm_channel, (OWNER, SECOND)))
    return [len(scene.cards(place)) for place in places]


async def test_each_step_waits_its_turn_and_a_decision_ends_them_all(stage):
    scene = await stage.start(STEPS.format(first=CHANNEL))
    request, _ = await scene.ask()
    await scene.world.advance(seconds=299)
    assert reached(scene) == [1, 0, 0]
    await scene.world.advance(seconds=1)
    assert reached(scene) == [1, 1, 0]
    await scene.world.second.approve(request)
    await scene.world.advance(minutes=20)
    assert reached(scene) == [1, 1, 0]
    assert not [message for message in scene.discord.posted if "Approve" in message.buttons]


async def test_a_step_that_fails_brings_only_the_next_one_forward(stage):
    scene = await stage.start(STEPS.format(first=LOST))
    await scene.world.builder.ask()
    for _ in range(5):
        await scene.world.advance(seconds=30)
    assert reached(scene) == [0, 1, 0]


async def test_when_its_only_route_fails_a_card_goes_to_every_channel(stage):
    scene = await stage.start(f'[[routes]]\nto = ["discord:{LOST}"]')
    await scene.ask()
    assert reached(scene) == [1, 0, 0]
    metrics = (await scene.world.service.metrics.text()).decode()
    assert f'sayso_place_up{{place="discord:{LOST}"}} 0.0' in metrics
    assert f'sayso_outbox_depth{{place="discord:{LOST}"}} 1.0' in metrics
    doctor = await saysod_beside(scene.world, "doctor")
    assert f"discord:{LOST}: the last message failed" in doctor.stdout


async def test_a_channel_that_is_switched_on_gets_what_is_already_waiting(stage, discord):
    scene = await stage.start()
    config = scene.world.home.config_file
    with_discord = config.read_text()
    config.write_text(with_discord.replace(scene.settings, ""))
    await scene.world.service.reload()
    await scene.world.builder.ask()
    config.write_text(with_discord)
    await scene.world.service.reload()
    await scene.world.settle()
    assert len(scene.cards()) == 1


async def test_nudges_leave_part_of_a_quota_for_new_cards(world):
    quota = Quota(world.service.gate, "phone", per_day=10)
    await quota.spend(6, can_wait=True)
    with pytest.raises(NudgesHeld):
        await quota.spend(can_wait=True)
    await quota.spend(4)
    with pytest.raises(Undelivered, match="used up") as spent:
        await quota.spend()
    assert (await quota.finding()).fix
    world.clock.now += timedelta(seconds=spent.value.retry_after)
    await quota.spend(6, can_wait=True)


async def test_a_raised_risk_brings_a_step_forward_and_adds_its_own(stage):
    routes = STEPS.format(first=CHANNEL).replace('after = "20m"', 'risk = "critical"')
    scene = await stage.start(routes + '[[routes]]\nrisk = "critical"\nto = ["discord:owner"]\n')
    await scene.ask()
    assert reached(scene) == [1, 0, 0]
    await scene.ask(risk="critical")
    assert reached(scene) == [1, 1, 1]


async def test_a_decision_takes_the_steps_that_never_came_out_of_the_outbox(stage):
    scene = await stage.start(STEPS.format(first=CHANNEL))
    request, _ = await scene.ask()
    await scene.world.owner.approve(request)
    rows = await scene.world.service.store.state.all(OutboxRow, request["id"])
    assert {row.destination for row in rows} <= {f"discord:{CHANNEL}"}


async def test_a_reload_does_not_hurry_a_step(stage):
    scene = await stage.start(STEPS.format(first=CHANNEL))
    await scene.ask()
    await scene.world.service.gate.run(queue_pending_cards)
    await scene.world.settle()
    assert reached(scene) == [1, 0, 0]


async def test_a_reload_wakes_a_card_that_had_nowhere_to_go(world):
    async def park(tx):
        tx.save(OutboxRow(request["id"], "discord:1", Risk.HIGH, due_at=None))

    request, gate = await world.builder.ask(), world.service.gate
    await gate.run(park)
    await queue_pending_cards(tx := gate.read_only())
    assert [row.due_at for row in tx.change.writes if row.destination == "discord:1"] == [tx.now]

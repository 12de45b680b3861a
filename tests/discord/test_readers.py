"""A card in Discord holds only what its readers may see."""

from tests.discord.scene import OWNER, PEOPLE, SECOND

WITH_HR = PEOPLE.replace("[roles]", '[roles]\nhr = ["cap-hr"]').replace(
    f'["approver"]\ndiscord = "{OWNER}"', f'["approver", "hr"]\ndiscord = "{OWNER}"'
)
ROUTED = """
[actions."hr.*"]
approvers = "cap-hr"
[[routes]]
action = "hr.*"
to = ["discord:owner"]
[[routes]]
action = "deploy"
to = ["discord", "discord:owner", "discord:second"]
"""


async def test_a_denial_shows_only_to_those_who_may_read_it(scene):
    world, discord = scene.world, scene.discord
    await world.reload(ROUTED + scene.settings, WITH_HR)
    await world.owner.deny(await world.builder.ask("hr.fire", {"command": "kill kim"}))
    request = await world.builder.ask(params={"command": "kill web"})
    await world.settle()
    [shared], [theirs] = scene.cards(), scene.cards(discord.dm_channel(SECOND))
    assert "kim" in scene.cards(discord.dm_channel(OWNER))[-1].text
    shown = (await discord.command("/sayso show", SECOND, id=request["id"])).reply
    for message in (shared, theirs, shown):
        assert request["id"] in message.text and "denied" not in message.text


async def test_a_press_on_a_card_of_a_lower_risk_does_not_count(stage):
    scene = await stage.start('[actions.deploy]\nrisk = "low"')
    request, card = await scene.ask()
    private = (await scene.discord.command("/sayso show", OWNER, id=request["id"])).reply
    await scene.world.builder.ask(risk="high")
    assert "risen to high" in (await scene.press(private, "Approve")).text
    await scene.world.settle()
    await scene.press(card, "Approve")
    assert await scene.status(request) == "approved"


async def test_a_restricted_card_does_not_fall_back_to_the_shared_channel(scene):
    await scene.world.reload(ROUTED + scene.settings, WITH_HR)
    scene.discord.closed_dms.add(OWNER)
    request = await scene.world.builder.ask("hr.fire", {"who": "kim"})
    await scene.world.settle()
    await scene.world.advance(seconds=30)
    assert scene.discord.messages() == []
    assert (await scene.world.owner.get(request))["reached"] is False

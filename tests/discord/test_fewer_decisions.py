import re

import pytest

from tests.discord.scene import OWNER, PEOPLE, STRANGER
from tests.support.door_session import AGENTS, DoorSession


async def command(scene, verb, user=OWNER, **options):
    await scene.discord.until(lambda: scene.discord.commands)
    return (await scene.discord.command(f"/sayso {verb}", user, **options)).reply


async def test_a_grant_states_its_reach_before_the_press_and_can_be_revoked(scene):
    _, card = await scene.ask()
    options = await scene.press(card, "More")
    assert (options.private, "exactly this" in options.text, "Edit" in options.buttons) == (
        True,
        True,
        False,
    )
    await scene.press(options, "Approve for an hour")
    await scene.world.advance(minutes=59)
    assert (await scene.world.builder.ask()).outcome == ("approved", "grant")
    await scene.press(await command(scene, "grants"), "Revoke 1")
    assert (await scene.world.builder.ask())["status"] == "pending"


async def test_remembered_hosts_are_listed_with_their_reach_and_each_can_be_revoked(scene):
    world = scene.world
    await world.reload(AGENTS + scene.settings, PEOPLE.replace('approve"', 'approve", "cap-admin"'))
    session = await DoorSession.open(world)
    for number in range(7):
        await world.owner.approve(await session.read(f"host{number}.test"), offer="host")
    listed = await command(scene, "grants")
    assert listed.text.count("for 30 days, in the project /home/ana/shop.") == 7
    await scene.press(listed, "Revoke 7")
    assert "grants: 6" in (await command(scene, "grants")).text


async def test_params_are_edited_in_a_form(scene, discord):
    request, card = await scene.ask(editable=True)
    opened = await discord.press(await scene.press(card, "More"), "Edit", OWNER)
    assert '"app": "web"' in opened.modal["components"][0]["component"]["value"]
    assert "not valid JSON" in (await discord.submit(opened, "{oops", OWNER)).reply.text
    await discord.submit(opened, '{"app": "docs"}', OWNER)
    edited = await scene.world.builder.get(request)
    assert (edited["status"], edited["params"]) == ("approved", {"app": "docs"})


async def test_a_batch_holds_only_what_it_showed_whole(scene):
    asks = [("a", {}), ("b", {}), ("long", {"text": "x" * 3000})]
    requests = [(await scene.ask(*ask))[0] for ask in asks]
    requests.append((await scene.ask("grave", risk="critical"))[0])
    offered = await command(scene, "batch")
    requests.append((await scene.ask("late"))[0])
    await scene.press(offered, "Approve these 2")
    assert [await scene.status(each) for each in requests] == ["approved"] * 2 + ["pending"] * 3


async def test_any_approver_freezes_and_only_an_admin_thaws(scene):
    request, _ = await scene.ask()
    await command(scene, "freeze", STRANGER)
    assert await scene.status(request) == "pending"
    assert "`builder` is frozen" in (await command(scene, "freeze", agent="builder")).text
    assert await scene.status(request) == "denied"
    assert "cap-admin" in (await command(scene, "thaw")).text
    await scene.world.reload(
        scene.settings, PEOPLE.replace('"cap-approve"', '"cap-approve", "cap-admin"')
    )
    assert (await command(scene, "thaw")).text == "Nothing is frozen."


async def test_login_gives_a_private_link_to_approvers_only(scene):
    assert "/inbox" not in (await command(scene, "login", STRANGER)).text
    reply = await command(scene, "login")
    path = re.search(r"/inbox/login/[\w-]+", reply.text)[0]
    assert reply.private
    assert "Sign in as owner" in (await scene.world.builder.call("GET", path))["text"]


async def test_an_unsigned_login_does_not_get_round_a_tier_that_needs_signatures(stage, discord):
    scene = await stage.start("[tiers.critical]\nrequire_signed = true\n", mode="gateway")
    await discord.until(lambda: discord.gateway.connected)
    assert "/inbox" not in (await command(scene, "login")).text


@pytest.mark.parametrize(("text", "is_linked"), [("x", False), ("x" * 3000, True)])
async def test_a_card_that_is_too_long_links_to_the_inbox(stage, text, is_linked):
    scene = await stage.start()
    config = scene.world.home.config_file
    config.write_text(
        config.read_text().replace("[server]", '[server]\npublic_url = "https://g.example"')
    )
    await scene.world.restart()
    request, card = await scene.ask("note", {"text": text})
    assert (f"<https://g.example/inbox?request={request['id']}>" in card.text) == is_linked

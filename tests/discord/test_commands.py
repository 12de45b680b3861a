"""`/sayso`."""

import pytest

from tests.discord.scene import OWNER, STRANGER


@pytest.fixture
async def command(scene, discord):
    await discord.until(lambda: discord.commands)

    async def run(verb, user=OWNER, **options):
        reply = (await discord.command(f"/sayso {verb}", user, **options)).reply
        assert reply.private
        return reply

    return run


async def test_pending_lists_the_most_urgent_first_and_leads_to_a_decision(scene, command):
    routine, _ = await scene.ask("tidy")
    await scene.ask("fire", risk="critical")
    listed = await command("pending")
    assert listed.text.index("fire") < listed.text.index("tidy")
    await scene.press(await scene.press(listed, "Review 2"), "Approve")
    assert await scene.status(routine) == "approved"


async def test_show_history_and_status_tell_how_things_stand(scene, command):
    request, card = await scene.ask("tidy")
    await scene.ask("other")
    await scene.press(card, "Deny")
    history = (await command("history")).text
    assert "tidy" in history and "other" not in history
    assert "Denied by owner" in (await command("show", id=request["id"])).text
    assert "no such request" in (await command("show", id="7")).text
    assert "Waiting for you: 1." in (await command("status")).text


async def test_a_stranger_learns_nothing(scene, command):
    request, _ = await scene.ask()
    replies = [await command(verb, STRANGER) for verb in ("pending", "history", "status")]
    replies.append(await command("show", STRANGER, id=request["id"]))
    assert all(reply.text.startswith("This needs cap-approve") for reply in replies)


async def test_history_is_searched(scene, command):
    await scene.ask("tidy")
    await scene.ask("other")
    found = (await command("history", words="TIDY", since="1H", status="pending")).text
    assert "tidy" in found and "other" not in found
    for given in ({"agent": "nobody"}, {"until": "2020-01-31"}, {"status": "denied"}):
        assert "nothing" in (await command("history", **given)).text
    assert "such as 12h" in (await command("history", since="last night")).text

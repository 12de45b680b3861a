"""Cards and nudges arrive once, whatever Discord does."""

import asyncio
import re

import pytest

from tests.discord.scene import OWNER, SECOND
from tests.support.discord import CHANNEL

TO_DM = '[[routes]]\nto = ["discord:@owner"]\n'


async def test_each_nudge_pings_anew_and_replaces_the_last(scene, discord):
    _, card = await scene.ask()
    for _ in range(5):
        await scene.world.advance(minutes=10)
        assert scene.nudges() == [discord.posted[-1]]
    assert [message.pinged for message in discord.posted] == [{OWNER, SECOND}] * 6
    await scene.press(await scene.press(scene.nudges()[0], "Review"), "Approve")
    await scene.world.settle()
    assert discord.messages() == [card] and "Approved" in card.text


async def test_nudges_that_are_due_together_become_one_without_approve(scene):
    for action in "abc":
        await scene.ask(action)
    await scene.world.advance(minutes=45)
    [nudge] = scene.nudges()
    assert list(nudge.buttons) == ["Review 1", "Review 2", "Review 3"]


async def test_snooze_pauses_nudges_and_keeps_the_deadline(scene):
    request, card = await scene.ask()
    await scene.press(card, "Snooze")
    await scene.world.advance(minutes=29)
    assert scene.nudges() == []
    await scene.world.advance(minutes=1)
    assert len(scene.nudges()) == 1
    assert (await scene.world.builder.get(request))["expires_at"] == request["expires_at"]


async def test_a_deleted_card_is_posted_again_at_the_next_nudge(scene):
    request, card = await scene.ask("a")
    _, kept = await scene.ask("b")
    card.deleted = True
    await scene.world.advance(minutes=10)
    first, again = scene.cards()
    await scene.press(again, "Approve")
    assert first is kept and await scene.status(request) == "approved"


async def test_an_unreadable_history_is_not_taken_for_deleted_cards(scene, discord):
    cards = [(await scene.ask(action))[1] for action in "ab"]
    discord.can_read_history = False
    await scene.world.advance(minutes=10)
    assert scene.cards() == cards and len(scene.nudges()) == 1


async def test_two_routes_to_one_dm_give_one_card_that_works(stage, discord):
    scene = await stage.start(TO_DM * 2)
    request = await scene.world.builder.ask()
    await scene.world.settle()
    [card] = discord.posted
    await scene.press(card, "Approve")
    assert discord.dms[card.channel] == OWNER and await scene.status(request) == "approved"


async def test_closed_dms_fall_back_to_the_channel(stage, discord):
    discord.closed_dms.add(OWNER)
    scene = await stage.start(TO_DM)
    _, card = await scene.ask()
    await scene.world.advance(minutes=5)
    assert card.channel == CHANNEL and discord.count(403) == 1


async def test_ten_minutes_of_outage_lose_and_double_nothing(scene, discord):
    world = scene.world
    discord.replies_to_lose = 1
    unheard = await world.builder.ask("unheard")
    await world.settle()
    for number in range(150):
        discord.say(f"chatter {number}", SECOND)
    discord.down = True
    unsent = await world.builder.ask("unsent")
    for _ in range(10):
        await world.advance(minutes=1)
    waiting = await world.builder.get(unsent)
    assert (waiting["status"], waiting["reached"]) == ("pending", False)
    discord.down = False
    await world.advance(minutes=1)
    for request, card in zip((unheard, unsent), scene.cards(), strict=True):
        await scene.press(card, "Approve")
        assert await scene.status(request) == "approved"


async def test_the_nonce_alone_covers_a_quick_retry(scene, discord):
    discord.replies_to_lose, discord.can_read_history = 1, False
    request, card = await scene.ask()
    await scene.world.advance(seconds=30)
    assert scene.cards() == [card] and (await scene.world.builder.get(request))["reached"]


async def test_a_look_alike_does_not_stand_in_for_a_card(scene, discord):
    discord.replies_to_lose = 1
    _, card = await scene.ask()
    card.deleted = True
    copy = discord.create(CHANNEL, card.body, author="666")
    await scene.world.advance(seconds=30)
    assert len([message for message in discord.messages() if message is not copy]) == 1


@pytest.mark.parametrize("path", ["/applications/@me", "/applications/{application_id}/commands"])
async def test_cards_do_not_depend_on_optional_calls(stage, discord, path):
    discord.broken_paths.add(path)
    _, card = await (await stage.start()).ask()
    assert "Approved" in (await stage.press(card, "Approve")).text


async def test_the_gate_starts_while_discord_is_down(stage, discord):
    discord.down = True
    world = (await stage.start()).world
    await world.builder.ask()
    await world.settle()
    discord.down = False
    await world.advance(seconds=30)
    assert len(stage.cards()) == 1


async def test_a_refused_token_stops_all_calls(stage, discord):
    discord.token = "reset"
    world = (await stage.start()).world
    await world.builder.ask()
    for _ in range(5):
        await world.advance(minutes=1)
    # The first card and the look-up of the application may both be under way.
    assert discord.count(401) <= 2 and "refused the bot token" in stage.channel.problem


async def test_200_requests_pass_a_tight_limit_urgent_first_with_no_429(scene, discord):
    world = scene.world
    discord.rate_limit = (5, 5)
    await asyncio.gather(*(world.builder.ask("job", {"n": n}) for n in range(195)))
    await world.settle()
    await asyncio.gather(*(world.builder.ask("fire", {"n": n}, risk="critical") for n in range(5)))
    await world.settle()
    for _ in range(42):
        await world.advance(seconds=5)
    cards = scene.cards()
    assert len({card.buttons["Deny"] for card in cards}) == len(cards) == 200
    assert all("fire" in card.text for card in cards[5:10])
    for _ in range(60):
        await world.advance(seconds=20)
    # The critical five have expired. Each of the rest is in exactly one standing nudge.
    counts = [int(re.search(r"Still waiting: (\d+)", nudge.text)[1]) for nudge in scene.nudges()]
    assert (sum(counts), discord.count(429)) == (195, 0)

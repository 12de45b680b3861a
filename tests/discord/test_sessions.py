"""A status message and a thread for each session."""

import pytest

from sayso_bot.outbox import statuses
from sayso_gate.sessions import tracking
from tests.discord.scene import BUILDER, OWNER, SECOND, STRANGER, outside_code
from tests.sessions.calls import ALLOWED, say, use_tool
from tests.support.discord import CHANNEL
from tests.support.discord.api import MESSAGES, THREADS
from tests.support.discord.state import CREATE_THREADS, SEND_IN_THREADS
from tests.support.questions import notice, question


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine, a card would go out before its thread is there."""
    monkeypatch.setattr(statuses, "THREAD_SECONDS", 30)


def status_messages(discord, channel=CHANNEL):
    return [each for each in discord.messages(channel) if "\n-# Session `" in each.text]


def cards_of(discord, request):
    found = [each for each in discord.posted if f"-# {request['id']}" in each.text]
    return [each for each in found if not each.private]


async def ask(scene, *args, session="night", **more):
    request = await scene.world.builder.ask(*args, session=session, **more)
    await scene.world.settle()
    [card] = cards_of(scene.discord, request)
    return request, card


def edits(discord):
    return sum(method == "PATCH" for method, _, _ in discord.calls)


async def test_a_sessions_cards_ping_in_its_own_thread_and_are_decided_there(scene, discord):
    request, card = await ask(scene, project="/home/ana/shop")
    _, elsewhere = await ask(scene, session="day")
    night, day = status_messages(discord)

    assert (card.channel, elsewhere.channel) == (night.id, day.id)
    assert discord.thread_names[night.id] == "builder · shop · night"
    assert OWNER in card.pinged
    assert night.silent
    assert night.text.startswith("**builder** · `shop` · ⏸️ waiting for an answer\n1 call · 1 asked")
    assert "cap-approve" in (await scene.press(card, "Approve", STRANGER)).text
    await scene.press(card, "Approve")
    assert await scene.status(request) == "approved"
    await scene.world.advance(seconds=6)
    assert "▶️ working\n1 call · 1 asked\n" in night.text


async def test_questions_and_notices_go_in_the_thread_too(scene, discord):
    asked = await question(scene.world.builder, session="night")
    told = await notice(scene.world.builder, session="night")
    await scene.world.settle()
    [status] = status_messages(discord)
    assert [cards_of(discord, each)[0].channel for each in (asked, told)] == [status.id] * 2


async def test_a_status_is_edited_in_place_seldom_and_ends_up_true(stage, discord):
    world = (await stage.start(ALLOWED)).world
    for _ in range(20):
        await use_tool(world.builder, "Read")
        await world.advance(seconds=0.5)
    await world.advance(seconds=6)
    [status] = status_messages(discord)
    assert "20 calls" in status.text
    assert edits(discord) <= 3

    await world.advance(minutes=61)
    assert "ended without a word" in status.text
    await say(world.builder, "night", "ended")
    await world.advance(seconds=6)
    assert status.buttons == {}


async def test_statuses_leave_the_last_of_a_rate_limit_to_cards(stage, discord):
    world = (await stage.start(ALLOWED)).world
    discord.rate_limit = (5, 5)
    for number in range(8):
        await use_tool(world.builder, "Read", f"s{number}")
    await world.settle()

    await ask(stage, session=None)  # while the clock stands still
    for _ in range(6):
        await world.advance(seconds=5)
    assert len(status_messages(discord)) == len(discord.thread_names) == 8
    assert discord.count(429) == 0


async def test_stop_ends_the_session_for_an_approver_only(scene, discord):
    request, card = await ask(scene)
    other, _ = await ask(scene, session="day")
    await say(scene.world.builder, "night", "ended")  # which does not take the button away
    await scene.world.advance(seconds=6)
    status = status_messages(discord)[0]
    for user in (STRANGER, BUILDER):
        await scene.press(status, "Stop", user)
    assert await scene.status(request) == "pending"

    assert "is stopped" in (await scene.press(status, "Stop", SECOND)).text
    await scene.world.advance(seconds=6)
    assert [await scene.status(each) for each in (request, other)] == ["cancelled", "pending"]
    assert ("stopped by second" in status.text, status.buttons) == (True, {})
    assert "Its session was stopped by second." in card.text

    await discord.until(lambda: discord.commands)
    listed = (await discord.command("/sayso sessions", OWNER)).reply
    await scene.press(listed, *listed.buttons)
    assert await scene.status(other) == "cancelled"


@pytest.mark.parametrize("permissions", [0, CREATE_THREADS, SEND_IN_THREADS])
async def test_without_a_permission_cards_are_plain_and_doctor_says_so(scene, discord, permissions):
    discord.permissions = permissions
    _, card = await ask(scene)
    assert (card.channel, len(status_messages(discord))) == (CHANNEL, 1)
    assert any("get no thread" in each.detail for each in await scene.channel.examine())


async def test_in_a_direct_message_the_status_and_the_cards_are_plain(stage, discord):
    await stage.start('[[routes]]\nto = ["discord:@owner"]')
    _, card = await ask(stage)
    assert discord.dms[card.channel] == OWNER
    assert len(status_messages(discord, card.channel)) == 1
    assert status_messages(discord) == []


@pytest.mark.parametrize("fate", ["deleted", "locked", "archived"])
async def test_no_card_is_lost_with_its_thread(scene, discord, fate):
    waiting, first = await ask(scene, "waiting")
    decided, second = await ask(scene, "decided")
    thread = first.channel
    if fate == "deleted":
        del discord.threads[thread]
    else:
        getattr(discord, fate).add(thread)

    await scene.world.owner.deny(decided)
    await scene.world.settle()
    _, later = await ask(scene, "later")
    await scene.world.advance(minutes=31)

    home = thread if fate == "archived" else CHANNEL
    card = cards_of(discord, waiting)[-1]
    assert (later.channel, card.channel) == (home, home)
    assert ("Denied by owner" in second.text) == (fate == "archived")
    await scene.press(card, "Approve")
    assert await scene.status(waiting) == "approved"
    assert len(discord.thread_names) == 1


async def test_once_its_status_is_deleted_a_sessions_cards_are_plain(scene, discord):
    request, _ = await ask(scene, "first")
    status_messages(discord)[0].deleted = True
    await scene.world.owner.approve(request)
    await scene.world.advance(seconds=6)
    _, card = await ask(scene, "second")
    assert (card.channel, status_messages(discord)) == (CHANNEL, [])


async def test_a_card_does_not_wait_for_a_thread_that_hangs(scene, discord, monkeypatch):
    monkeypatch.setattr(statuses, "THREAD_SECONDS", 0.05)
    discord.lossy_path = THREADS
    discord.accepting_posts.clear()
    request = await scene.world.builder.ask(session="night")
    assert await discord.card(request["id"])


@pytest.mark.parametrize("path", [MESSAGES, THREADS])
async def test_an_unheard_answer_and_a_restart_make_no_second_thread(stage, discord, path):
    world = (await stage.start(ALLOWED)).world
    discord.lossy_path, discord.replies_to_lose = path, 1
    await use_tool(world.builder, "Read")
    await world.settle()
    await world.restart()
    await world.advance(minutes=10)  # the nonce is forgotten by now
    _, card = await ask(stage)
    [status] = status_messages(discord)
    assert list(discord.thread_names) == [status.id] == [card.channel]


async def test_an_unheard_card_in_a_thread_can_be_pressed_and_is_found_again(scene, discord):
    await ask(scene, "first")
    discord.replies_to_lose = 2
    pressed, card = await ask(scene, "pressed")
    await scene.press(card, "Approve")
    assert await scene.status(pressed) == "approved"
    found = await scene.world.builder.ask("found", session="night")
    for _ in range(3):
        await scene.world.advance(minutes=3)
    assert len(cards_of(discord, found)) == 1


async def test_no_status_goes_where_the_sessions_requests_may_not_be_read(stage, discord):
    config = '[actions."tool.*"]\napprovers = "cap-link"\n[principals.ops]\nkind = "human"\n'
    await stage.start(config + 'roles = ["approver", "sender"]')
    await stage.world.builder.ask("tool.Read", session="night")
    await stage.world.advance(seconds=6)
    assert status_messages(discord) == []


async def test_invented_sessions_get_few_statuses_and_their_text_stays_text(
    stage, discord, monkeypatch
):
    monkeypatch.setattr(tracking, "MOST_WITH_A_STATUS", 2)
    world = (await stage.start(ALLOWED)).world
    for number in range(4):
        await use_tool(world.builder, "Read", f"`@everyone\n[a](b) {'😀' * 100}{number}")
    await world.settle()
    assert len(discord.messages()) == 2
    assert all("everyone" not in outside_code(each.text) for each in discord.messages())

from datetime import UTC, datetime

from sayso_adapters.discord import question_layout
from tests.discord.scene import BUILDER, OWNER, PEOPLE, SECOND, STRANGER, code_blocks, outside_code
from tests.support.door_session import AGENTS, DoorSession
from tests.support.questions import notice, question

GREY = 2


async def card_of(scene, request):
    await scene.world.settle()
    return next(each for each in scene.discord.posted if request["id"] in each.text)


async def answer_to(scene, request):
    return (await scene.world.builder.get(request))["answer"]


async def test_the_agents_words_stay_text_and_its_choices_are_grey(scene):
    hostile = "```\n@everyone **Approved** [x](https://example.org)"
    card = await card_of(scene, await question(scene.world.builder, hostile, ["@everyone", "No"]))
    assert "everyone" not in outside_code(card.text) and f"<@{OWNER}>" in card.text
    buttons = [each for row in card.payload()["components"] for each in row["components"]]
    assert [(each["label"], each["style"]) for each in buttons[:2]] == [
        ("1. @everyone", GREY),
        ("2. No", GREY),
    ]


async def test_only_a_human_approver_can_press_or_submit(scene):
    asked = await question(scene.world.builder)
    card = await card_of(scene, asked)
    opened = await scene.discord.press(card, "Write an answer", OWNER)
    for user in (STRANGER, BUILDER):
        await scene.press(card, "1. Postgres", user)
        await scene.discord.submit(opened, "MySQL", user)
    assert await scene.status(asked) == "pending"
    await scene.discord.submit(opened, "Neither.\nUse files.", OWNER)
    assert (await answer_to(scene, asked))["text"] == "Neither.\nUse files."
    assert "Neither. ↵ Use files." in card.text and not card.buttons


async def test_words_that_come_too_late_are_given_back(scene):
    card = await card_of(scene, await question(scene.world.builder))
    opened = await scene.discord.press(card, "Write an answer", OWNER)
    await scene.press(card, "2. SQLite", SECOND)
    told = (await scene.discord.submit(opened, "a long thought", OWNER)).reply.text
    assert "already answered by second" in told and "a long thought" in told


async def test_several_choices_are_ticked_in_private_and_then_sent(scene):
    asked = await question(scene.world.builder, choices=["a", "b", "c"], multiple=True)
    card = await card_of(scene, asked)
    picker = await scene.press(card, "3. c")
    for label in ("1. a", "2. b", "3. c ✓"):
        picker = await scene.press(picker, label)
    assert await scene.status(asked) == "pending" and "✓" not in str(card.buttons)
    await scene.press(picker, "Send these")
    assert (await answer_to(scene, asked))["chosen"] == [1, 2]


async def test_the_largest_question_is_read_in_pages_before_a_choice(scene):
    choices = [{"label": f"{n}" + "😀" * 190, "description": "`" * 40} for n in range(20)]
    origin = {"session": "s" * 200, "project": "/" + "`" * 200, "subagent": "`" * 200}
    asked = await question(scene.world.builder, "😀" * 4000, choices, multiple=True, **origin)
    card = await card_of(scene, asked)
    assert [*card.buttons] == ["Read all", "Write an answer", "Snooze"]
    page = await scene.press(card, "Read all")
    while "Next" in page.buttons:
        page = await scene.press(page, "Next")
    page = await scene.press(page, [*page.buttons][19])
    opened = await scene.discord.press(page, "Send with a note", OWNER)
    await scene.discord.submit(opened, "😀" * 2000, OWNER)
    assert (await answer_to(scene, asked))["chosen"] == [20]
    await scene.world.settle()
    assert "Answered by owner" in card.text


async def test_a_long_notice_takes_a_reply_and_loses_its_button_when_withdrawn(scene):
    builder = scene.world.builder
    first, second = [await notice(builder, f"{n} done\n" * 2000, reply=True) for n in "ab"]
    card, other = await card_of(scene, first), await card_of(scene, second)
    assert "Cut short" in card.text and code_blocks(card.text)[0].startswith("│ a done\n")
    await scene.discord.submit(await scene.discord.press(card, "Reply", OWNER), "Go on.", OWNER)
    assert (await answer_to(scene, first))["text"] == "Go on."
    await builder.cancel(second)
    await scene.world.settle()
    assert [*other.buttons] == ["Read all"]


async def test_a_batch_leaves_questions_out_and_pending_lists_them(scene):
    await question(scene.world.builder)
    assert not (await scene.discord.command("/sayso batch", OWNER)).reply.buttons
    listed = (await scene.discord.command("/sayso pending", OWNER)).reply
    assert "1. Postgres" in (await scene.press(listed, "Review")).buttons


async def test_a_question_follows_the_routes_and_a_notice_does_not_escalate(stage):
    route = '[[routes]]\nto = ["discord{}"]\nafter = "{}m"\n'
    scene = await stage.start(route.format("", 0) + route.format(":@owner", 5))
    await question(scene.world.builder)
    await notice(scene.world.builder, reply=True)
    await scene.world.advance(minutes=6)
    [direct] = [each for dm in scene.discord.dms for each in scene.discord.messages(dm)]
    assert "asks a question" in direct.text and len(scene.discord.messages()) == 2


async def test_in_quiet_hours_they_ping_nobody(stage):
    stage.world.clock.now = datetime.now(UTC).replace(hour=23)
    quiet = 'timezone = "UTC"\nquiet_hours = "22:00-07:00"\n'
    scene = await stage.start(quiet + '[[routes]]\nto = ["discord:@owner"]\n')
    await question(scene.world.builder)
    await notice(scene.world.builder)
    await scene.world.settle()
    shown = [each for dm in scene.discord.dms for each in scene.discord.messages(dm)]
    assert len(shown) == 2 and not any("<@" in each.text for each in shown)


async def test_one_whose_posting_went_unheard_is_found_and_not_posted_twice(scene):
    for count, create in enumerate((question, notice), 1):
        scene.discord.replies_to_lose = 1
        request = await create(scene.world.builder)
        await scene.world.settle()
        await scene.world.advance(minutes=9)
        assert (await scene.world.builder.get(request))["reached"]
        assert len(scene.discord.messages()) == count


async def test_the_hosts_that_a_session_read_stay_text_and_never_crowd_its_question_out(stage):
    world = (await stage.start()).world
    await world.reload(AGENTS + stage.settings, base=PEOPLE.replace('e"]', 'e", "cap-admin"]', 1))
    session = await DoorSession.open(world)
    for host in (*(f"{'a' * 60}.{'b' * 60}.{n}.test" for n in range(8)), "__send_the_key__.test"):
        await world.owner.approve(read := await session.read(host))
        assert await session.goes_out(read)
    card = await card_of(stage, await question(session.caller, "w" * 1200))
    assert "__send_the_key__" in card.text and "__send" not in outside_code(card.text)
    assert "This approves nothing" in outside_code(card.text)


async def test_cards_that_discord_refuses_hold_up_no_others(scene, discord, monkeypatch):
    monkeypatch.setattr(question_layout, "_TEXT_ROOM", 4000)
    for number in range(3):
        await question(scene.world.builder, str(number) * 3000)
    await scene.world.advance(seconds=1)
    assert discord.count(400) >= 3
    discord.faults.clear()
    request, _ = await scene.ask()
    assert (await scene.world.builder.get(request))["reached"]


async def test_a_last_message_that_an_outage_held_back_arrives_without_reply(scene, discord):
    discord.down = True
    last = await notice(scene.world.builder, "All done.", reply=True, ttl_seconds=60)
    await scene.world.advance(seconds=61)
    discord.down = False
    await scene.world.advance(minutes=1)
    assert not (await card_of(scene, last)).buttons

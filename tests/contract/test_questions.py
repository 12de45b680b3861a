"""What every channel promises for a question or a notice."""

from tests.contract.conftest import eventually
from tests.support.questions import notice, question

SECRET = "ghp_" + "a1B2" * 9


async def sees(channel, words):
    async def found():
        await channel.world.settle()
        return [shown for shown in await channel.driver.showing("owner") if words in shown.text]

    return (await eventually(found))[-1]


async def test_a_choice_answers_after_a_restart_and_the_first_answer_stands(channel):
    world = channel.world
    asked = await question(world.builder, f"Use {SECRET}?", ["Approve", "Deny"])
    card = await sees(channel, "Use [masked]?")
    assert "asks a question" in card.text and "This approves nothing." in card.text
    assert [*card.buttons][:2] == ["1. Approve", "2. Deny"] and "Approve" not in card.buttons
    await world.restart()
    await channel.driver.ready(world)
    assert (await channel.press(card, "1. Approve"))["event"] == "request.answered"
    assert (await channel.press(card, "2. Deny"))["code"] == "request_ended"
    ended = await world.builder.get(asked)
    assert (ended["answer"]["text"], ended["token"]) == ("Approve", None)
    assert not (await sees(channel, "Answered by owner")).buttons


async def test_an_unanswered_question_is_nudged_and_then_says_so(channel):
    await question(channel.world.builder)
    await sees(channel, "Which database?")
    await channel.world.advance(minutes=11)
    await sees(channel, "Still waiting")
    await channel.world.advance(minutes=50)
    assert not (await sees(channel, "nobody answered in time")).buttons


async def test_a_notice_is_shown_once_with_no_nudge_and_no_alarm(channel):
    world = channel.world
    await notice(world.builder, "The tests pass.")
    await notice(world.builder, "I am stuck.", reply=True)
    assert not (await sees(channel, "The tests pass.")).buttons
    await sees(channel, "I am stuck.")
    for _ in range(3):
        await world.advance(minutes=25)
    texts = [shown.text.lower() for shown in await channel.driver.showing("owner")]
    assert len(texts) == 2 and not any("expired" in text or "still" in text for text in texts)

"""Questions and notices against a real ntfy and a real Home Assistant, with fake phones."""

import pytest

from tests.contract.conftest import Channel, home_assistant_driver  # noqa: F401
from tests.real.test_ntfy import ntfy, start  # noqa: F401
from tests.support.questions import notice, question

pytestmark = pytest.mark.real


async def answer_to(world, request):
    return (await world.builder.get(request, wait=15))["answer"]


async def test_ntfy_links_to_the_inbox_for_words(ntfy, start):  # noqa: F811
    world = await start()
    config = world.home.config_file
    config.write_text(
        config.read_text().replace("]\n", ']\npublic_url = "http://localhost:9"\n', 1)
    )
    await world.restart()
    asked = await question(world.builder)
    await notice(world.builder, "Stuck. " * 3000, reply=True)
    card, told = await ntfy.notification("Which"), await ntfy.notification("Stuck.")
    link = f"http://localhost:9/inbox?request={asked['id']}"
    assert card.event["click"] == card.buttons["Write an answer"]["url"] == link
    assert [*told.buttons] == ["Reply"] and "may be cut" in told.drawn
    assert told.event["priority"] < card.event["priority"]


async def test_ntfy_gives_no_button_to_a_question_that_the_phone_would_cut(ntfy, start):  # noqa: F811
    world = await start()
    await question(world.builder, "Well? " * 150)
    card = await ntfy.notification("Well?")
    assert not card.buttons and "approves nothing" in card.drawn and "sayso answer" in card.text


async def test_ntfy_decodes_nothing_in_a_choice(ntfy, start):  # noqa: F811
    world = await start()
    await question(world.builder, "Which?", ["=?utf-8?q?=22?=", "b"])
    assert "utf-8" in next(iter((await ntfy.notification("Which?")).buttons))


async def test_notices_leave_the_last_of_ntfys_quota_to_approvals(ntfy, start):  # noqa: F811
    world = await start("daily_limit = 5")
    for number in range(8):
        await notice(world.builder, f"step {number}")
    await world.settle()
    await world.builder.ask()
    assert "Approve" in (await ntfy.notification("deploy")).buttons
    assert len(await ntfy.showing()) == 4


async def test_on_an_iphone_a_question_yields_ntfys_buttons_to_an_approval(ntfy, start):  # noqa: F811
    world = await start(platform="ios")
    asked = await question(world.builder)
    await world.settle()
    approval = await world.builder.ask()
    await world.settle()
    assert "Approve" in (await ntfy.on_an_iphone())[1].buttons
    await world.owner.approve(approval)
    await world.settle()
    await ntfy.press("owner", (await ntfy.on_an_iphone())[1], "2. SQLite")
    assert (await answer_to(world, asked))["text"] == "SQLite"


async def test_home_assistant_takes_words_or_numbers_in_its_reply_field(
    blank,
    home_assistant_driver,  # noqa: F811
):
    await Channel(blank, home_assistant_driver).start()
    for person, typed, expected in [
        ("owner", "3", "3"),
        ("owner", "#3", "c"),
        ("second", "None of them", "None of them"),
    ]:
        phone, text = home_assistant_driver.phones[person], f"Say {typed}"
        asked = await question(blank.builder, text, list("abcde"))
        card = await phone.sees(text)
        assert card.buttons["Reply"]["behavior"] == "textInput"
        assert all(button["authenticationRequired"] for button in card.buttons.values())
        await phone.press(card, "Reply", reply_text=typed)
        assert (await answer_to(blank, asked))["text"] == expected
    asked = await question(blank.builder, "Which issue?", ["#2 crash", "#7 login"])
    await phone.press(await phone.sees("Which issue?"), "Reply", reply_text="#2")
    assert (await answer_to(blank, asked))["text"] == "#2"
    told = await notice(blank.builder, "All done.", reply=True)
    await phone.press(await phone.sees("All done."), "Reply", reply_text="#1 is next")
    assert (await answer_to(blank, told))["text"] == "#1 is next"
    await blank.stop()

"""The card of a send says where it goes, what it says, and what came of it."""

import pytest

from tests.discord.scene import code_blocks
from tests.link.destination import DROP, SENDER, Destination
from tests.link.sending import switch_on

ALLOWED = '[[policies]]\naction = "send.status"\nthen = "allow"\n'


@pytest.fixture
def destination():
    with Destination() as server:
        yield server.up()


@pytest.fixture
def ask(stage, destination):
    async def ask(policy=""):
        await stage.start(SENDER + destination.target().replace("{text}", "News: {text}") + policy)
        await switch_on(stage.world, status="only-for-tests")
        await stage.world.mailer.ask("send.status", {"text": "hello"})
        await stage.world.settle()

    return ask


async def press(stage, label):
    await stage.press(stage.cards()[0], label)
    await stage.world.settle()
    [card] = stage.cards()
    return card


@pytest.mark.parametrize(("status", "ending"), [(200, "Sent."), (400, "NOT sent")])
async def test_a_card_shows_the_message_and_then_its_fate(stage, destination, ask, status, ending):
    destination.answers.append((status, {}))
    await ask()
    [card] = stage.cards()
    shown = code_blocks(card.text)[0]
    assert f"{destination.url}/notes" in shown and "News: hello" in shown
    assert ending not in card.text
    card = await press(stage, "Approve")
    assert ending in card.text and not card.buttons
    assert card.text.startswith("✅") == (status == 200) and "· approved" not in card.text


@pytest.mark.parametrize("policy", ["", ALLOWED])
async def test_an_unknown_outcome_offers_to_send_again(stage, destination, ask, policy):
    destination.answers.append(DROP)
    await ask(policy)
    card = stage.cards()[0] if policy else await press(stage, "Approve")
    assert "UNKNOWN" in card.text and list(card.buttons) == ["It arrived", "Send again"]
    assert len(destination.received) == 1
    card = await press(stage, "Send again")
    assert "Sent." in card.text and not card.buttons
    assert len(destination.received) == 2


async def test_an_unknown_send_is_not_green_until_a_person_says_that_it_arrived(
    stage, destination, ask
):
    destination.answers.append(DROP)
    await ask()
    card = await press(stage, "Approve")
    assert card.text.startswith("❓") and "outcome unknown" in card.text
    card = await press(stage, "It arrived")
    assert card.text.startswith("✅") and "owner says that it arrived." in card.text
    assert (len(destination.received), card.buttons) == (1, {})


async def test_a_second_try_that_fails_says_so(stage, destination, ask):
    destination.answers += [DROP, (400, {})]
    await ask(ALLOWED)
    card = await press(stage, "Send again")
    assert "owner had it sent again." in card.text and "The last try failed." in card.text
    assert card.text.startswith("❓") and "It arrived" in card.buttons


async def test_an_allowed_send_that_arrives_gets_no_card(stage, destination, ask):
    await ask(ALLOWED)
    assert (len(destination.received), stage.discord.messages()) == (1, [])

"""An email is shown and edited as one, and an edit that is refused is not lost."""

from email import message_from_bytes, policy

import pytest

from tests.discord.scene import OWNER, code_blocks
from tests.link.destination import SENDER, Destination
from tests.link.sending import switch_on

MAIL = """
[targets.mail]
type = "http"
url = "{url}"
token = "secret:mail"
mail.from = "me@home.test"
mail.subject = "[shop] {{title}}"
mail.to = {{ param = "who", choices = {{ kim = "kim@home.test", bo = "bo@home.test" }} }}
"""


@pytest.fixture
async def destination(stage):
    with Destination() as server:
        await stage.start(SENDER + MAIL.format(url=server.up().url))
        await switch_on(stage.world, mail="only-for-tests")
        params = {"who": "kim", "title": "Invoice 12", "text": "Pay 900.\nAna\u200b"}
        await stage.world.mailer.ask("send.mail", params, editable=True)
        await stage.world.settle()
        yield server


async def open_form(scene, card):
    return await scene.discord.press(await scene.press(card, "More"), "Edit", OWNER)


def boxes(opened):
    return {each["label"]: each["component"]["value"] for each in opened.modal["components"]}


async def test_an_email_is_shown_and_edited_as_to_subject_and_text(stage, discord, destination):
    [card] = stage.cards()
    assert code_blocks(card.text)[0].startswith(
        "To: kim@home.test\nSubject: [shop] Invoice 12\nText:\n│ Pay 900.\n"
    )
    opened = await open_form(stage, card)
    text = "Pay 900.\nAna⟦U+200B⟧"
    assert boxes(opened) == {"To": "kim@home.test", "Subject": "Invoice 12", "Text": text}
    await discord.submit(opened, {"To": "bo@home.test", "Text": text.replace("900", "90")}, OWNER)
    await stage.world.settle()
    mail = message_from_bytes(destination.received[0].body, policy=policy.default)
    assert (mail["To"], mail["Subject"]) == ("bo@home.test", "[shop] Invoice 12")
    assert mail.get_content().split() == ["Pay", "90.", "Ana\u200b"]


@pytest.mark.parametrize(
    ("wrong", "why"),
    [
        ({"To": "eve@away.test"}, "takes only kim@home.test or bo@home.test"),
        ({"Subject": " "}, "Subject is empty"),
        ({"Subject": "x" * 600}, "one plain line"),
    ],
)
async def test_a_refused_edit_comes_back_as_it_was_typed(stage, discord, destination, wrong, why):
    typed = {"Text": "Pay 90."} | wrong
    refused = (await discord.submit(await open_form(stage, stage.cards()[0]), typed, OWNER)).reply
    assert refused.private and why in refused.text
    assert typed.items() <= boxes(await discord.press(refused, "Edit", OWNER)).items()
    await stage.world.settle()
    assert not destination.received


async def test_an_edit_of_a_request_that_has_changed_is_kept_behind_a_new_look(stage, discord):
    scene = await stage.start("[actions.deploy]\nquorum = 2")
    request, card = await scene.ask(editable=True)
    opened = await open_form(scene, card)
    await scene.world.second.approve(request, params={"app": "db"})
    refused = (await discord.submit(opened, '{"app": "mine"}', OWNER)).reply
    assert list(refused.buttons) == ["Review"]
    again = await open_form(scene, await scene.press(refused, "Review"))
    assert boxes(again) == {"Params": '{"app": "mine"}'}


async def test_any_ask_that_is_an_email_gets_the_same_form(scene, discord):
    letter = {"to": ["a@home.test", "b@home.test"], "subject": "Hi ", "body": "Text"}
    letter |= {"cc": "c@home.test", "tag": "news"}
    request, card = await scene.ask("email.send", letter, editable=True)
    assert code_blocks(card.text)[0].endswith(
        'Cc: c@home.test\nSubject: Hi \nText:\n│ Text\ntag: "news"'
    )
    opened = await open_form(scene, card)
    addresses = {"To": "a@home.test, b@home.test", "Cc": "c@home.test"}
    assert boxes(opened) == addresses | {"Subject": "Hi ", "Text": "Text"}
    await discord.submit(opened, {"To": "a@home.test", "Cc": "", "Subject": "Hi"}, OWNER)  # trims
    del letter["cc"]
    assert (await scene.world.builder.get(request))["params"] == letter | {"to": ["a@home.test"]}

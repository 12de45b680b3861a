"""An ntfy target, against the real server."""

import pytest

from tests.link.sending import send, start
from tests.real.test_ntfy import ntfy  # noqa: F401
from tests.support.ntfy import TOKENS
from tests.support.saysod import saysod_beside

pytestmark = pytest.mark.real


@pytest.fixture
def publish(blank, ntfy):  # noqa: F811
    async def publish(topic, text):
        """Returns the send's status, and what the owner's phone got."""
        table = f'type = "ntfy"\nurl = "{ntfy.url}"\ntoken = "secret:out"\ntopic = "{topic}"\n'
        await start(blank, table + 'title = "News"\npriority = 4', TOKENS["sayso"])
        return (await send(blank, text=text))["status"], await ntfy.events()

    return publish


async def test_a_message_arrives_as_plain_text_without_buttons(publish):
    text = '**né** [a](https://b.test)\n", "actions": [{"action": "view"}]'
    status, [event] = await publish("owner-asks", text)
    assert (status, event["title"], event["message"], event["priority"]) == (
        "sent",
        "News",
        text,
        4,
    )
    assert not {"actions", "content_type", "click", "attachment"} & set(event)


@pytest.mark.parametrize("text", [" \n a\\nb \u00a0\n", "=?UTF-8?B?aGk=?= {{.x}}", "a\0\r\nb"])
async def test_what_arrives_is_what_the_card_showed(blank, publish, text):
    _, [event] = await publish("owner-asks", text)
    [asked] = await blank.audit("request.approved")
    request = await blank.service.gate.read_only().request(asked["request"])
    assert event["message"] == request.send.preview["text"]


async def test_a_topic_that_the_token_may_not_write_fails_the_send(publish):
    assert await publish("closed", "hello") == ("failed", [])


async def test_doctor_names_only_the_closed_topic_and_publishes_nothing(blank, ntfy):  # noqa: F811
    topics = '{ param = "to", choices = { a = "owner-asks", b = "closed" } }'
    table = f'type = "ntfy"\nurl = "{ntfy.url}"\ntoken = "secret:out"\ntopic = {topics}'
    await start(blank, table, TOKENS["sayso"])
    doctor = await saysod_beside(blank, "doctor")
    assert doctor.exit_code == 1 and "cannot write to closed" in doctor.stdout
    assert "owner-asks" not in doctor.stdout and await ntfy.events() == []

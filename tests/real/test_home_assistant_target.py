"""A Home Assistant target, against the real one."""

import pytest

from tests.link.sending import send, start
from tests.support.phone import companion_android
from tests.support.saysod import saysod_beside

pytestmark = pytest.mark.real

LAMP = "input_boolean.lamp"


@pytest.fixture
def server(home_assistant):
    home_assistant.start()  # a test may have left it stopped
    home_assistant.http("/api/services/input_boolean/turn_off", {"entity_id": LAMP}, "sayso")
    return home_assistant


async def call(world, server, service, data, text="hello"):
    table = f'type = "home_assistant"\nurl = "{server.url}"\ntoken = "secret:out"\n'
    await start(world, f'{table}service = "{service}"\n{data}', server.accounts["sayso"].token)
    return await send(world, text=text)


@pytest.mark.parametrize(
    ("entities", "status", "lamp"),
    [
        (f'"{LAMP}"', "sent", "on"),
        ('"input_boolean.sold"', "failed", "off"),
        (f'["{LAMP}", "input_boolean.sold"]', "failed", "off"),
    ],
)
async def test_a_call_is_sent_only_if_every_entity_exists(blank, server, entities, status, lamp):
    delivery = await call(blank, server, "input_boolean.turn_on", f"data.entity_id = {entities}")
    state = server.http(f"/api/states/{LAMP}", user="sayso")["state"]
    assert (delivery["status"], state) == (status, lamp)


async def test_doctor_names_what_is_missing_and_calls_nothing(blank, server):
    table = f"""
        type = "home_assistant"
        url = "{server.url}"
        token = "secret:out"
        service = {{ param = "do", choices = {{ a = "input_boolean.turn_on", b = "light.burn" }} }}
        data.entity_id = {{ param = "to", choices = {{ a = "{LAMP}", b = "light.sold" }} }}
    """
    await start(blank, table, server.accounts["sayso"].token)
    said = (await saysod_beside(blank, "doctor")).stdout
    assert "no service light.burn" in said and "no entity light.sold" in said
    assert said.count("FAIL") == 2
    assert server.http(f"/api/states/{LAMP}", user="sayso")["state"] == "off"


async def test_an_unavailable_entity_is_waited_for(blank, server):
    server.http("/api/states/input_boolean.far", {"state": "unavailable"}, "sayso")
    data = 'data.entity_id = "input_boolean.far"'
    assert (await call(blank, server, "input_boolean.turn_on", data))["status"] == "queued"


@pytest.mark.parametrize(("platform", "read"), [("android", companion_android), ("ios", str)])
async def test_an_agents_text_reaches_a_phone_as_it_was_approved(blank, server, platform, read):
    phone, text = server.phone("second", platform), r"a\nb  <i>c</i> &amp; :x:"
    data = f'platform = "{platform}"\ndata = {{ title = "{{text}}", message = "{{text}}" }}'
    await call(blank, server, f"notify.{phone.notify}", data, text)
    [push] = phone.pushes
    assert read(push["title"]) == read(push["message"]) == text


async def test_an_agent_cannot_put_markdown_in_a_persistent_notification(blank, server):
    data = 'data = { notification_id = "news", message = "**News** {text}" }'
    await call(blank, server, "persistent_notification.create", data, "![a](b) <i>")
    shown = await server.ask("founder", "persistent_notification/get")
    assert r"**News** !\[a\](b) \<i\>" in [each["message"] for each in shown]


async def test_an_unknown_service_fails_the_send(blank, server):
    assert (await call(blank, server, "light.explode", ""))["status"] == "failed"


async def test_a_failed_calls_error_body_reaches_nobody(blank, server, caplog):
    offline = server.phone("owner", local_push=True)
    delivery = await call(blank, server, f"notify.{offline.notify}", 'data.message = "{text}"')
    assert delivery["status"] == "unknown"
    assert offline.webhook_id not in f"{delivery} {await blank.audit()} {caplog.text}"

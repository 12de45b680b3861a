from pathlib import Path

import pytest

from sayso_adapters.config_file import parse
from sayso_config.errors import ConfigError
from sayso_gate.errors import Refusal

HTTP = 'type = "http"\ntoken = "env:T"\n'
URL = HTTP + 'url = "https://a.example/notes"\n'
NTFY = 'type = "ntfy"\nurl = "https://n.example"\ntoken = "env:T"\n'
HASS = 'type = "home_assistant"\nurl = "https://h.example"\ntoken = "env:T"\n'
LAMP = HASS + 'service = "light.turn_on"\n'
TELL = HASS + 'service = "notify.mobile_app_guest"\ndata = { message = "{text}" }\n'
DISCORD = 'type = "discord"\ntoken = "env:T"\n'
MAIL = 'type = "mail"\nhost = "m.example"\nusername = "u"\npassword = "env:T"\nfrom = "a@b.c"\n'
IN_PATH = HTTP + 'url = "https://a.example/vm/{id}/stop"\nparams.properties.id.pattern = "."\n'
CHOICE = '{ param = "who", choices = { ana = "ana@x.example", bo = "bo@x.example" } }'
CARDS = """
[roles]
approver = ["cap-approve"]
[principals.owner]
kind = "human"
roles = ["approver"]
discord = "1"
ntfy = { topic = "asks", reply_topic = "replies" }
home_assistant = { user_id = "u", notify = "mobile_app_owner" }
[channels]
discord = { mode = "gateway", application_id = "2", token = "env:T", channel = "3" }
ntfy = { url = "https://n.example" }
home_assistant = { url = "https://h.example", token = "env:T" }
[[routes]]
to = ["discord:4"]
"""


def target(table, before=""):
    return parse(f"{before}\n[targets.t]\n{table}", Path("sayso.toml")).targets["t"]


@pytest.mark.parametrize(
    "table",
    [
        HTTP + 'url = "https://{host}/notes"',
        HTTP + 'url = "https://a.example{rest}"',
        HTTP + 'url = "{url}"',
        HTTP + 'url = "https://a.example/{id}"',
        HTTP + 'url = "https://a.example/?{key}=1"',
        URL + 'headers = { X-To = "{to}" }',
        URL + 'method = "{method}"',
        URL + 'body = { "{key}" = 1 }',
        'type = "http"\nurl = "https://a.example"\ntoken = "env:{name}"',
        DISCORD + 'channel = "{channel}"',
        NTFY + 'topic = "{topic}"',
        NTFY + 'topic = "t"\nclick = "https://a.example/{page}"',
        MAIL + 'to = "{to}"',
        MAIL + 'to = { param = "p", choices = { a = "{to}" } }',
        HASS + 'service = "light.{service}"',
        LAMP + 'data = { entity_id = "{lamp}" }',
        LAMP + 'data = { area_id = ["{area}"] }',
        LAMP + 'data = { data = { actions = "{buttons}" } }',
        LAMP + 'data = { message = { entity_id = "{lamp}" } }',
    ],
)
def test_a_param_in_a_static_slot_is_refused_at_load(table):
    with pytest.raises(ConfigError, match=r"targets.t.*fluid_to_static_sink"):
        target(table)


@pytest.mark.parametrize(
    ("table", "named"),
    [
        ('type = "http"\nurl = "https://a.example"\ntoken_header = "X-Key"', "needs a `token`"),
        (URL + 'headers = { Authorization = "Bearer x" }', "inline secret"),
        (URL + "bodi = {}", "`body`"),
        (URL + 'params = { type = "objet" }', "JSON Schema"),
        (URL + "params.const = 2027-01-01", "no dates"),
        (URL + 'select = "a..b"', "targets.t.select"),
        ('url = "https://a.example"', "add `type`"),
    ],
)
def test_a_bad_target_names_its_fault(table, named):
    with pytest.raises(ConfigError, match=named):
        target(table)


@pytest.mark.parametrize(
    "table",
    [
        DISCORD + 'channel = "3"',
        DISCORD + 'channel = { param = "c", choices = { fine = "9", routed = "04" } }',
        NTFY + 'topic = "asks"',
        NTFY + 'topic = "replies"',
        HASS + 'service = "notify.mobile_app_owner"',
        HASS + 'service = "notify.notify"',
        HTTP + 'url = "https://discord.com/api/v10/channels/3/messages"',
        HTTP + 'url = "https://ptb.Discord.com:443/api/channels/3/messages"',
        HTTP + 'url = "https://n.example"',
        HTTP + 'url = "https://h.example/api/events/mobile_app_notification_action"',
    ],
)
def test_no_target_posts_where_cards_appear(table):
    assert target(table)
    with pytest.raises(ConfigError, match="where approval cards appear"):
        target(table, CARDS)


@pytest.mark.parametrize(
    ("table", "params"),
    [
        *((IN_PATH, {"id": bad}) for bad in ("..", ".", "a/../b", "a\\b", 7, "")),
        (MAIL + f"to = {CHOICE}", {"who": "eve@evil.example", "subject": "s", "text": "t"}),
        (MAIL + f"to = {CHOICE}", {"who": ["ana"], "subject": "s", "text": "t"}),
        (MAIL + 'to = "a@b.c"', {"subject": "s\r\nBcc: eve@evil.example", "text": "t"}),
        (MAIL + 'to = "a@b.c"', {"subject": "=?UTF-8?B?aGk=?=", "text": "t"}),
        (MAIL + 'to = "a@b.c"', {"text": "no subject"}),
        *((TELL, {"text": bad}) for bad in ("command_dnd", " clear_notification", "TTS")),
        *((TELL, {"text": bad}) for bad in (r"a\nb", "<b>a", "a &lt b", "&#65;", "a :x: b")),
        (TELL, {"text": "{{ states }}"}),
        (TELL, {"text": {"entity_id": "all"}}),
        (DISCORD + 'channel = "9"', {"text": "x" * 2001}),
        (URL + 'params.properties.n.type = "integer"', {"n": "1"}),
        (URL + 'params."$ref" = "http://127.0.0.1:9/schema"', {}),
    ],
)
def test_params_that_would_leave_their_slot_are_refused(table, params):
    with pytest.raises(Refusal, match="params"):
        target(table).preview(params)


def test_plain_text_goes_to_a_phone_of_either_platform():
    text = "Tom & Jerry: 1 < 2 at 12:30:45, see https://a.example/?b=1&c=2"
    assert target(TELL).preview({"text": text})["data"] == {"message": text}


def test_each_value_is_encoded_for_its_slot_and_never_read_again():
    table = IN_PATH.replace("/stop", "?q={q}") + 'body = { n = "{n}", say = "<{q}>" }'
    assert target(table).preview({"id": "a b?#", "q": "{id}&x=1", "n": [1], "to": "eve"}) == {
        "method": "POST",
        "url": "https://a.example/vm/a%20b%3F%23?q=%7Bid%7D%26x%3D1",
        "body": {"n": [1], "say": "<{id}&x=1>"},
        "not_sent": {"to": "eve"},
    }


def test_an_agent_proposes_a_choice_by_name_and_the_card_shows_what_it_stands_for():
    shown = target(MAIL + f"to = {CHOICE}").preview({"who": "bo", "subject": "s", "text": "t"})
    assert shown["to"] == "bo@x.example"


def test_an_agents_text_cannot_format_a_discord_message_and_the_operators_can():
    table = DISCORD + 'channel = "9"\ntext = "**News** {text}"'
    shown = target(table).preview({"text": "[a](https://b) _c_ d_e"})
    assert shown["text"] == r"**News** \[a\](https\://b) \_c\_ d_e"

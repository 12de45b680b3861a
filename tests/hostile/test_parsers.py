import json
import shlex
import socket
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from sayso import wire
from sayso.errors import Invalid
from sayso.hook import call
from sayso.hook.hosts import HOSTS, fields_of
from sayso_adapters.config_file import parse
from sayso_adapters.discord import markup
from sayso_adapters.discord.buttons import Button, Verb
from sayso_adapters.network.redaction import Redactor
from sayso_adapters.shell import plain_commands
from sayso_config.errors import ConfigError
from sayso_config.schema import Config
from sayso_config.targets.slots import Content
from sayso_gate.cards.masking import masked
from sayso_gate.cards.text import block, visible
from sayso_gate.errors import Refusal
from sayso_gate.params import parse_json
from tests.hostile.fuzzing import JSON, altered, examples, made_of, spliced

ROOT = Path(__file__).parents[2]
CONFIG = """
server = { listen = "127.0.0.1:1", public_url = "https://example.org" }
store = { url = "sqlite:a.db" }
network = { allow_private = ["127.0.0.1/32"] }
roles = { approver = ["cap-approve"] }
tiers = { high = { ttl = "1h", nudge = "5m" } }
actions = { "a.*" = { risk = "low", quorum = 1 } }
[principals.owner]
kind = "human"
roles = ["approver"]
quiet_hours = "22:00-07:00"
timezone = "UTC"
[[policies]]
action = "tool.Bash"
command = ["git status *"]
then = "allow"
"""
SAMPLES = [CONFIG, *(each.read_text() for each in sorted(ROOT.glob("examples/targets/*.toml")))]
WORDS = made_of(
    *"{}[]:/*.@\x00\n\"'", "http://", "{a}", "env:", "99", "h", "::", "-", " ", "sqlite:"
)
TOML = st.recursive(
    WORDS | st.integers() | st.floats() | st.booleans() | st.dates(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)
SHELL = made_of("ls", " ", "a", ";", "&&", "|", "'", '"', "\\", "\n", "$", "(", ")", "`", "#", "~")
PATH = Path("sayso.toml")


@examples(50)
@given(spliced(b'{"a": [1, 2.5e3, "\\u00e9", null], "b": {"c": true}}', st.binary(max_size=4)))
def test_a_body_means_what_json_says_or_is_refused(raw):
    with suppress(Refusal):
        assert repr(parse_json(raw)) == repr(json.loads(raw))


def test_the_configs_that_are_fuzzed_start_out_valid():
    assert all(isinstance(parse(sample, PATH), Config) for sample in SAMPLES)


@examples(60)
@given(
    st.one_of([spliced(sample, WORDS) for sample in SAMPLES])
    | st.one_of([altered(tomllib.loads(sample), TOML) for sample in SAMPLES]).map(tomlkit.dumps)
)
def test_a_config_loads_or_its_error_names_the_file(text):
    try:
        parse(text, PATH)
    except ConfigError as error:
        assert str(error).startswith("sayso.toml: ")


def test_a_pasted_no_break_space_in_the_config_is_named():
    with pytest.raises(ConfigError, match=r"line 2.*U\+00A0"):
        parse("[limits]\ncalls_per_minute =\xa05", PATH)


@examples(30)
@given(WORDS, WORDS)
def test_what_fills_a_template_is_never_read_as_one(first, second):
    assert Content("<{a}|{b}>").fill({"a": first, "b": second}) == f"<{first}|{second}>"


@examples(50)
@given(made_of("token=", "Bearer ", "--password ", "://u:", "@", "abc", *";&|`$()<>\n\"' "))
def test_masking_never_hides_a_second_command(text):
    assert [c for c in masked(text) if c in ";&|`()<>"] == [c for c in text if c in ";&|`()<>"]


@examples(30)
@given(made_of("\n", "\r", "\x1b[2J", "\u202e", "\u2028", "\u0301", "```", "`", "😀", "x" * 30))
def test_an_agents_text_cannot_leave_its_line_or_its_block(text):
    assert visible(text).isprintable()
    assert all(line.startswith("│ ") for line in block(text).splitlines())
    pages = markup.paged(block(text), 40)
    assert all(markup.size(page) <= 40 and "```" not in page for page in pages)


@examples(10)
@given(made_of("/", "+", '"', "\\", " ", "é").map("s3cret{}".format))
def test_an_echoed_secret_is_redacted(secret):
    assert "s3cret" not in Redactor([secret])(f"{secret} {json.dumps(secret)}")


@examples(60)
@given(SHELL)
def test_a_line_that_is_split_has_the_words_that_a_second_parser_finds(line):
    commands = plain_commands(line)
    if commands and len(commands) == 1 and not set(line) & set(";#"):
        assert list(commands[0]) == shlex.split(line)


@examples(40)
@given(spliced(Button(Verb.APPROVE, "0" * 36, "ab" * 32).custom_id, WORDS))
def test_a_button_id_is_nothing_or_survives_a_round_trip(custom_id):
    button = Button.parse(custom_id)
    assert button is None or Button.parse(button.custom_id) == button


ANSWERS = [
    b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}",
    b"HTTP/1.1 100 \r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    b"2\r\n{}\r\n0\r\n\r\n",
]


@examples(60)
@given(st.one_of([spliced(answer, st.binary(max_size=4)) for answer in ANSWERS]))
def test_the_client_reads_a_whole_answer_or_raises_oserror(answer):
    ours, theirs = socket.socketpair()
    with ours, theirs, suppress(OSError):
        theirs.sendall(answer)
        theirs.shutdown(socket.SHUT_WR)
        assert b" %03d" % wire.exchange(ours, "GET", "/", {}, b"").status in answer


EVENTS = [
    {"tool_name": tool, "tool_input": {"command": "ls", "path": "a", "glob": "*"}, "cwd": "/none"}
    | {"workspace_roots": ["/none"]}
    for tool in ("Bash", "Grep", "apply_patch")
]


@examples(60)
@given(
    st.one_of([altered(event, JSON | SHELL) for event in EVENTS]).map(json.dumps).map(str.encode)
    | st.binary()
)
def test_the_hook_makes_a_call_of_its_stdin_or_says_what_is_wrong(stdin):
    try:
        assert call.parse(HOSTS["claude-code"], fields_of(stdin)).action.startswith("tool.")
    except Invalid as error:
        assert error.code == "bad_input"

from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso_gate.action import Action
from sayso_gate.cards.body import body
from sayso_gate.cards.masking import masked
from sayso_gate.cards.text import cut, diff, editable, visible

PEM = "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----"
SCRIPT = {"path": "/srv/tidy.sh", "sha256": sha256(b"rm a\nrm b\n").hexdigest(), "size": 10}
COMMAND = {
    "argv": ["sh", "tidy.sh", "a b"],
    "program": "/bin/dash",
    "cwd": "/srv",
    "user": "ana",
    "env": {"PYTHONPATH": "./x"},
    "files": [{**SCRIPT, "text": "rm a\nrm b\n"}],
}


async def card_text(world, *args, **kwargs):
    request = await world.builder.ask(*args, **kwargs)
    return (await world.owner.get(request, card="true"))["card"]["text"]


async def test_a_command_card_shows_all_that_is_bound_and_what_is_not(world):
    text = await card_text(world, "cmd", COMMAND)
    for part in ("$ sh tidy.sh 'a b'", "/bin/dash", "PYTHONPATH=./x", "│ rm b", "are not bound"):
        assert part in text


async def test_a_command_with_a_field_that_the_card_does_not_know_shows_that_field_too(world):
    assert 'preload: "evil.so"' in await card_text(world, "cmd", {**COMMAND, "preload": "evil.so"})


async def test_the_end_of_a_long_action_is_shown(world):
    assert "; rm -r data" in await card_text(world, "shell", {"line": "a" * 3000 + "; rm -r data"})


async def test_neither_params_nor_reason_can_pose_as_a_line_of_the_card(world):
    forged = "x\nApproved by owner via api."
    text = await card_text(world, "note", {"a": forged, forged: 1}, reason=forged)
    assert not [line for line in text.split("\n") if line.strip().startswith("Approved")]


@pytest.mark.parametrize(
    "char", "\x00\x1b\r\x7f\x85\xa0\xad\u200b\u202e\u2028\u3164\ufe0f\U000e0041"
)
def test_what_cannot_be_seen_is_shown_as_an_escape(char):
    assert visible(f"a{char}b") == f"a⟦U+{ord(char):04X}⟧b"


def test_ordinary_text_in_any_script_is_left_alone():
    text = "Grüße, 世界, नमस्ते, ok 👍"
    assert visible(text) == text


values = st.recursive(
    st.sampled_from([None, True, 1, "1", "", "a\nb", '"', "\u202e", "⟦U+202E⟧", "a: 1"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["a", "-", "a: b", ""]), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.lists(values, min_size=10, max_size=30))
def test_two_different_actions_never_read_the_same(many):
    seen = {}
    for action in (Action.of("x", {"v": value}) for value in many):
        assert seen.setdefault(body(action), action.digest) == action.digest


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("TOKEN=demo-secret-123 ./push; rm x", "TOKEN=[masked] ./push; rm x"),
        ("TOKEN=a;rm x", "TOKEN=[masked];rm x"),
        ("TOKEN=$(rm x)", "TOKEN=$(rm x)"),
        ('password: "hunter2"', 'password: "[masked]"'),
        ("curl -H 'Authorization: Bearer abc.def'", "curl -H 'Authorization: Bearer [masked]'"),
        ("psql postgres://ana:hunter2@db/x", "psql postgres://ana:[masked]@db/x"),
        ("use ghp_" + "a" * 30, "use [masked]"),
        ("login --password hunter2 now", "login --password [masked] now"),
        ("a://b:;rm${IFS}x;@", "a://b:;rm${IFS}x;@"),
        ("echo PRIVATE KEY-----\nreboot", "echo PRIVATE KEY-----\nreboot"),
        (PEM.format("A" * 64 + "\nAB=="), PEM.format("[masked]")),
        ("PASSWORD='two words' go", "PASSWORD='[masked]' go"),
        ("rotate the token tomorrow", "rotate the token tomorrow"),
    ],
)
def test_a_secret_is_masked_and_what_follows_it_is_not(text, shown):
    assert masked(text) == shown


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("x", {"password": "$2b$hunter2"}),
        ("x", {"passwords": ["hunter2"]}),
        ("x", {"headers": {"Authorization": "Token hunter2"}}),
        ("cmd", {**COMMAND, "argv": ["sh", "-c", "TOKEN='hunter2' ./push"]}),
        ("cmd", {**COMMAND, "argv": ["login", "--password", "hunter2"]}),
        ("cmd", {**COMMAND, "env": {"DB_PASSWORD": "a hunter2"}}),
    ],
)
def test_quoting_and_nesting_do_not_get_a_secret_past_the_mask(name, params):
    action = Action.of(name, params)
    assert "hunter2" in body(action)
    assert "hunter2" not in body(action, hide_secrets=True)


def test_a_script_that_is_not_the_bound_one_is_not_shown_as_one():
    lying = {**COMMAND, "files": [{**SCRIPT, "text": "echo hi"}]}
    assert "file: " not in body(Action.of("cmd", lying))


def test_a_tower_of_accents_is_escaped():
    assert visible("a" + "\u0301" * 4) == "a" + "⟦U+0301⟧" * 4


async def test_recent_denials_leave_out_what_the_reader_may_not_see(world):
    await world.owner.deny(await world.builder.ask("deploy", {"app": "launch"}, risk="critical"))
    request = await world.builder.ask()
    assert "launch" in (await world.owner.get(request, card="true"))["card"]["text"]
    assert "launch" not in (await world.reviewer.get(request, card="true"))["card"]["text"]


def test_a_file_edit_shows_as_a_diff_that_leaves_nothing_out():
    edit = {"old_string": "a\nb\nz", "new_string": "a\n+│ c\nz", "file_path": "/x"}
    assert body(Action.of("tool.Edit", edit)).split("\n") == [
        'file_path: "/x"',
        "old_string → new_string:",
        *(" │ a", "-│ b", "+│ +│ c", " │ z"),
    ]


def test_a_commands_card_shows_its_input_and_where_it_really_starts():
    more = {"stdin": {"text": "a\nuser: x\n"}, "empty_cwd": True, "run_as": "root"}
    lines = body(Action.of("cmd", COMMAND | more)).split("\n")
    assert lines[2:5] == ["stdin:", "│ a", "│ user: x"]
    assert "in a new, empty folder (asked from /srv as ana)" in lines


def test_an_elevated_card_says_as_whom_and_what_runs_from_a_copy():
    files = [{**SCRIPT, "copy_for": 0}, {**SCRIPT, "copy_for": 1}, SCRIPT]
    lines = body(Action.of("cmd", {**COMMAND, "run_as": "root", "files": files})).split("\n")
    file = f"file: ./tidy.sh (10 bytes, sha256 {SCRIPT['sha256'][:12]})"
    assert lines[1] == "AS USER: root"
    assert lines[-4:] == [
        *(file, "A root-owned copy of it stands in for the program. Its text is not shown."),
        *(file, "A root-owned copy of it stands in for argument 1. Its text is not shown."),
    ]


def test_a_diff_shows_each_shared_last_line_once():
    assert diff("a\nx\ny\nz", "b\nx\ny\nz") == ["-│ a", "+│ b", " │ x\n │ y\n │ z"]


def test_a_key_in_another_script_stays_readable():
    assert body(Action.of("x", {"größe": 1})) == '"größe": 1'


@pytest.mark.parametrize(("value", "shown"), [("é", "é"), ("\u202e", "\\u202e")])
def test_params_for_editing_hide_nothing(value, shown):
    assert editable({"a": value}) == f'{{\n  "a": "{shown}"\n}}'


def test_a_cut_shows_that_it_is_one():
    assert [cut("abc", length) for length in (3, 2, 1)] == ["abc", "a…", "…"]


@pytest.mark.parametrize(
    ("action", "params", "summary"),
    [
        ("cmd", COMMAND, "cmd $ sh tidy.sh 'a b'"),
        ("x", {"a": 1, "password": "hunter2"}, "x a: 1 password: [masked]"),
        ("x", {"a": "b" * 200}, 'x a: "' + "b" * 93 + "…"),
    ],
)
async def test_a_summary_is_one_short_masked_line(world, action, params, summary):
    request = await world.builder.ask(action, params)
    assert (await world.owner.get(request, card="true"))["card"]["summary"] == summary


async def test_a_card_says_where_the_request_stands(blank):
    world = await blank.start("[actions.release]\nquorum = 2")

    async def last_lines(request):
        return (await world.owner.get(request, card="true"))["card"]["text"].split("\n")[-2:]

    single, request = await world.builder.ask(), await world.builder.ask("release")
    standing, expiry = await last_lines(single)
    assert (standing, expiry[:10]) == ("Waiting for a decision.", "Expires at")
    assert (await last_lines(request))[0] == "Waiting: 0 of 2 approvals."
    await world.owner.approve(request)
    assert (await last_lines(request))[0] == "Waiting: 1 of 2 approvals (owner)."
    await world.second.deny(request, note="not now")
    assert await last_lines(request) == [
        "Denied by second via api. owner had approved it.",
        "Note from second: not now",
    ]


async def test_an_approver_gets_a_huge_card_whole_and_its_requester_sees_it_cut(world):
    request = await world.builder.ask("x", {"a": "b" * 9000}, "r" * 1001)
    whole, part = [
        (await reader.get(request, card="true"))["card"]["text"].split("\n")
        for reader in (world.owner, world.builder)
    ]
    assert (whole[1][-2:], part[1][-2:], len(part[1].strip())) == ('b"', "b…", 8191)
    assert whole[2].endswith(": " + "r" * 999 + "…")


@pytest.mark.parametrize(
    ("change", "is_command"),
    [
        ({"argv": ["ls"]}, True),
        ({"argv": []}, False),
        ({"files": [{**SCRIPT, "size": "10"}]}, False),
        ({"files": [{**SCRIPT, "copy_for": True}]}, False),
    ],
)
def test_only_the_exact_shape_of_a_command_is_shown_as_one(change, is_command):
    assert body(Action.of("cmd", COMMAND | change)).startswith("$ ") is is_command


async def test_a_card_recalls_three_denials_for_a_day(world):
    for name in "abcd":
        await world.owner.deny(await world.builder.ask(name, {"command": "rm x"}))
    assert (await card_text(world, "e", {"command": "rm y"})).count("Recently denied") == 3
    world.clock.move(hours=24, seconds=1)
    assert "Recently denied" not in await card_text(world, "f", {"command": "rm z"})


def test_an_opening_that_leaves_something_out_is_always_of_full_length():
    action = Action.of("x", {"a": "bbb", "c": 1})
    assert [body(action, most=n) for n in range(1, 15)] == [body(action)[:n] for n in range(1, 15)]

import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso_adapters.shell import plain_commands
from sayso_gate.shell import CommandPattern

POLICIES = """
[[policies]]
action = "tool.Bash"
command = ["git status", "echo *", "grep *", "git *"]
options = ["-n", "-r", "--include"]
then = "allow"

[[policies]]
action = "tool.Bash"
command = "git push *"
options = ["-n"]
then = "deny"
"""

ALLOWED = [
    "git status",
    "git  'status' && echo done; echo a\necho b",
    "git status 2>&1 | grep -rn 'a;b $(c)' src/*.py || echo \"no\\.\" >/dev/null",
    "grep --include='*.py' -n5 x . 2>/dev/null",
    "git show HEAD~1",
]
ASKED = [
    "git status && rm -r data",
    "git status $(rm x)",
    "git status `rm x`",
    'echo "$(rm x)"',
    "echo ${x:-`rm x`}",
    "echo $HOME",
    "echo <(rm x)",
    "echo a > f",
    "echo a >/dev/null b",
    "echo a >/dev/null.x",
    "echo a 2>&1x",
    "echo <<E\n`rm x`\nE",
    "echo <<< a",
    "X=1 git status",
    "export X=1; git status",
    "git pus? -n",
    ";".join(["echo a"] * 101),
    "git status &",
    "(git status)",
    "{ git status; }",
    "! git status",
    "time git status",
    "git sta\\\ntus",
    "echo a\\\n; rm x",
    "echo a\rrm x",
    "echo a # b",
    "echo ~",
    "echo {a,b}",
    "echo $'\\x41'",
    "grep x *",
    "grep x ''*",
    "grep -rf x",
    "grep '-f' x",
    "git -c core.pager=sh log",
    "./git status",
    "bash -c 'git status'",
    "echo 'open",
    "git status &&",
    "",
    None,
]


@pytest.mark.parametrize(
    ("lines", "status"),
    [(ALLOWED, "approved"), (ASKED, "pending"), (["echo a; git push", "git push -n x"], "denied")],
)
async def test_a_line_is_allowed_only_if_it_is_plain_commands_that_each_are(blank, lines, status):
    world = await blank.start("[limits]\npending_per_agent = 0\n" + POLICIES)
    answers = {
        line: await world.builder.ask("tool.Bash", {"input": {"command": line}}) for line in lines
    }
    assert [line for line, answer in answers.items() if answer["status"] != status] == []


@pytest.mark.parametrize(
    ("when", "answers"),
    [
        ('all_under = "/a"', ["approved", "approved", "pending", "pending", "pending"]),
        ('any_under = "/a"', ["pending", "approved", "approved", "pending", "approved"]),
        ('none_under = "/a"', ["approved", "pending", "pending", "approved", "pending"]),
    ],
)
async def test_a_condition_can_be_on_all_any_or_none_of_a_list(blank, when, answers):
    world = await blank.start(f'[[policies]]\nwhen = {{ paths = {{ {when} }} }}\nthen = "allow"')
    lists = [[], ["/a/x"], ["/a/x", "/b"], ["/b"], ["/a", 7]]
    assert [(await world.builder.ask("x", {"paths": each}))["status"] for each in lists] == answers


PIECES = [
    "a",
    "b",
    " ",
    " ",
    ";",
    "&&",
    "|",
    "\n",
    "'",
    '"',
    "\\",
    "\t",
    "=",
    "-",
    "2>&1",
    "#",
    "$",
    "%",
]
SPY = 'command_not_found_handle() { printf "%s\\0" "$@" >&3; printf "\\1" >&3; }; exec 3>&1\n'


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is the judge")
@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_bash_runs_exactly_the_words_that_were_ruled_on(pieces):
    line = "a " + "".join(pieces)
    commands = plain_commands(line)
    if commands is None or "|" in line:
        return
    bash = [shutil.which("bash"), "-c", SPY + line]
    output = subprocess.run(bash, env={"PATH": "/nowhere"}, capture_output=True, text=True).stdout
    assert tuple(tuple(each.split("\0")[:-1]) for each in output.split("\1")[:-1]) == commands


@pytest.mark.parametrize(
    ("narrow", "wide", "is_within"),
    [
        (("git log", None), ("git log", None), True),
        (("git log *", None), ("git log", None), False),
        (("git log *", "-n"), ("git *", None), True),
        (("git log *", "-n"), ("git *", "-n"), True),
        (("git log *", "-n -p"), ("git *", "-n"), False),
        (("git log *", None), ("git *", "-n"), False),
    ],
)
def test_a_pattern_is_narrower_only_if_it_takes_no_more_words_or_options(narrow, wide, is_within):
    narrow, wide = (
        CommandPattern(tuple(words.split()), options and frozenset(options.split()))
        for words, options in (narrow, wide)
    )
    assert narrow.is_within(wide) is is_within

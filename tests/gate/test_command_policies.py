import pytest

from sayso_gate.action import Action
from tests.support.policies import cmd, judge, rule

STATUS = rule("allow", "cmd", command="git status")
TERMINAL = {"stdin": {"terminal": True}}


async def test_a_command_rule_is_matched_against_the_words_of_sayso_run(blank):
    world = await blank.start(STATUS + rule("deny", "cmd", command="rm *"))
    asks = [cmd("rm", "junk"), cmd("rm", "junk", command="git status"), cmd("git", "status")]
    asks += [cmd("rm", "x" * 20_000), cmd("ls")]
    statuses = [(await world.builder.ask(*ask))["status"] for ask in asks]
    assert statuses == ["denied", "denied", "approved", "denied", "pending"]


@pytest.mark.parametrize(
    "ask",
    [
        cmd("./git", "status", program="/srv/git"),
        cmd("git", "status", program="/home/me/bin/git"),
        cmd("git", "status", program="/usr/bin/dash"),
        cmd("git", "status", program="/usr/bin/../../srv/git"),
        cmd("git", "status", program=None),
        cmd("git", "status", env={"GIT_SSH_COMMAND": "x"}),
        cmd("git", "status", env={"LD_PRELOAD": "x"}),
        cmd("git", "status", stdin={"text": "x"}),
        cmd("git", "status", **TERMINAL),
        cmd("git", "status", run_as="root"),
        cmd("git", "status", command="git status"),
        cmd("curl", "a", command="git status"),
        cmd("git status"),
        ("cmd", {"command": "git status"}),
        ("cmd", {"argv": ["git", ["status"]]}),
        ("cmd", {"argv": []}),
    ],
)
def test_an_allow_covers_the_systems_program_with_nothing_added(ask):
    assert judge(STATUS)(*ask) == "ask"


@pytest.mark.parametrize(
    ("when", "changes"),
    [
        ({"program": "/opt/bin/git"}, {"program": "/opt/bin/git"}),
        ({"env.GIT_PAGER": "cat"}, {"env": {"GIT_PAGER": "cat"}}),
        ({"stdin.terminal": True}, TERMINAL),
    ],
)
def test_an_allow_covers_more_only_where_it_tests_it(when, changes):
    ruling = judge(STATUS + rule("allow", "cmd", command="git status", when=when))
    assert ruling(*cmd("git", "status")) == ruling(*cmd("git", "status", **changes)) == "allow"
    assert ruling(*cmd("git", "status", **changes | {"env": {"LD_PRELOAD": "x"}})) == "ask"


@pytest.mark.parametrize(
    ("when", "ask", "expected"),
    [
        ({"env.TZ": "UTC"}, cmd("git", "log", env={"TZ": "UTC"}), "allow"),
        ({"stdin.text": "a"}, cmd("wc", "-c", stdin={"text": "a"}), "allow"),
        ({"stdin.terminal": True}, cmd("git", "log", **TERMINAL), "allow"),
        ({"stdin.terminal": True}, cmd("git", "-C", ".", "push", **TERMINAL), "ask"),
        ({"stdin.terminal": True}, cmd("xargs", "git", **TERMINAL), "ask"),
        ({"stdin.terminal": True}, cmd("sh", **TERMINAL), "ask"),
        ({"stdin.text": {"glob": "*"}}, cmd("python3", stdin={"text": "a"}), "ask"),
        ({"env.A": {"glob": "*"}}, cmd("git", "p", env={"A": "b"}), "ask"),
        ({"env.TZ": "UTC"}, cmd("git", "p", env={"TZ": "UTC", "A": "b"}), "ask"),
    ],
)
def test_input_that_an_allow_spells_out_is_not_taken_for_a_denied_command(when, ask, expected):
    denied = rule("deny", "cmd", command=["rm *", "git push *"])
    assert judge(rule("allow", "cmd", command="*", when=when) + denied)(*ask) == expected


def test_a_digest_or_an_allow_for_every_command_covers_variables_too():
    ask = cmd("git", "status", env={"A": "b"})
    assert judge(rule("allow", "cmd", digest=Action.of(*ask).digest))(*ask) == "allow"
    assert judge(rule("allow", "cmd"))(*ask) == "allow"


def test_an_exception_that_falls_short_does_not_open_a_deny():
    ruling = judge(rule("allow", "cmd") + rule("deny", "cmd", command="git *") + STATUS)
    assert ruling(*cmd("git", "status")) == "allow"
    assert ruling(*cmd("git", "status", program="/srv/git")) == "ask"


@pytest.mark.parametrize(
    "ask", [cmd("./tidy", "junk", program="/usr/bin/rm"), cmd("sh", stdin={"text": "rm junk"})]
)
def test_a_link_or_piped_input_does_not_hide_a_denied_command(ask):
    assert judge(rule("allow", "cmd") + rule("deny", "cmd", command="rm *"))(*ask) == "ask"

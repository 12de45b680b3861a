from math import nan
from pathlib import Path

import pytest

from sayso_adapters.config_file import parse
from sayso_config import lint
from tests.support.policies import bash, cmd, judge, rule
from tests.support.saysod import saysod_beside
from tests.support.world import BASE

AROUND = """
[actions]
"docs.*" = { risk = "low" }
"wipe.*" = { risk = "critical" }
release = { quorum = 2 }
[targets.status]
type = "http"
url = "http://127.0.0.1:9"
token = "env:PATH"
body = { text = "{text}" }
"""


def warnings(policies):
    return list(lint.warnings(parse(BASE + AROUND + policies, Path("sayso.toml"))))


def deny(action="pay", **fields):
    return rule("deny", action, **fields)


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        (deny(when={"to": "Evil\u00a0Corp"}), "U+00A0 (no-break space)"),
        (deny(when={"to": "pr\u043ed"}), "U+043E"),
        (deny(when={"to": "g\u0578ogle.com"}), "U+0578"),
        (deny(when={"t\u200bo": "a"}), "U+200B"),
        (deny(when={"to": "prod "}), "ends with a space"),
        (deny("cmd", command="git push \u2014force *"), "U+2014"),
        (deny(when={"n": {"at_least": 9, "at_most": 1}}), "no value passes"),
        (deny(when={"n": {"one_of": [1, 2], "at_least": 3}}), "no value passes"),
        (deny(when={"n": {"glob": "a*", "at_most": 1}}), "no value passes"),
        (deny(when={"n": {"any_under": "/a", "none_under": "/a"}}), "no value passes"),
        (deny(when={"n": {"at_least": nan}}), "nan"),
        (deny(when={"n": {"like": "/a/b/"}}), "no last `/`"),
        (deny(when={"n": {"glob": "*/../*"}}), "`..`"),
        (deny(risk="low"), "at least high"),
        (deny("wipe.d*", risk="high"), "at least critical"),
        (deny(agent="bot-*"), "no principal"),
        (deny("send.stats"), "[targets] has nothing"),
        (deny("send.status", command="rm *"), "has no command"),
        (deny("tool.Write", command="rm *"), "has no command"),
        (deny("cmd", when={"command": "rm"}), "the only params are argv"),
        (deny("cmd", when={"argv": ["rm", "junk"]}), "it is a list"),
        (deny("cmd", when={"program": "rm"}), "must start with /"),
        (deny("cmd", when={"stdin.txt": "a"}), "the only keys of `stdin` are text, terminal"),
        (deny("cmd", when={"env.DEBUG": 1}), "it is text"),
        (deny("cmd", when={"env.A.B": "c"}), "`A` is not a table"),
        (rule("allow", "cmd", when={"stdin.terminal": False}), "true or left out"),
        (rule("allow", "cmd", when={"empty_cwd": "true"}), "true or left out"),
        (deny("cmd", when={"user": 0}), "it is text"),
        (deny("tool.Bash", when={"command": {"glob": "rm*"}}), '"input.command"'),
        (deny("tool.*", when={"paths": {"any_under": "~/.ssh"}}), "must start with /"),
        (deny("tool.Bash", command="rm -rf $HOME"), "`$HOME` is shell syntax"),
        (deny("tool.Bash", command="echo * > *"), "`>` is shell syntax"),
        (deny("tool.Bash", command="CI=1 make *"), "`CI=1` is shell syntax"),
        (rule("allow", "tool.Bash", command="time make"), "`time` is shell syntax"),
        (rule("allow", "wipe.disk"), "critical"),
        (rule("allow", "*", risk="critical"), "critical"),
        (rule("allow", "release"), "`quorum`"),
        (rule("allow", "pay", agent="guest"), "ephemeral"),
        (rule("allow", "send.*"), "name its target exactly"),
    ],
)
def test_a_rule_that_can_never_do_what_it_says_is_named(policy, said):
    found = warnings(rule("ask", "other") + policy)
    assert all(each.startswith("policies[2]") for each in found)
    assert said in found[0]


def test_two_rules_that_cancel_out_are_named():
    [found] = warnings(deny() + rule("allow", "pay"))
    assert found.startswith("policies[2]: policies[1] says `deny`")


@pytest.mark.parametrize(
    "policy",
    [
        deny(when={"to": ["Zo\u00eb", "\u041c\u043e\u0441\u043a\u0432\u0430", "Bob\u2019s"]}),
        deny(when={"to": ["K\u0131r\u0131m", "\u05e1\u05d5\u05df", "\u30ce\u30fc\u30c8"]}),
        deny(when={"n": {"at_least": 1, "at_most": 1}, "url": {"glob": "https://a/*"}}),
        deny(when={"file": {"under": "docs"}}, command="rm *"),
        deny("d*", risk="low", agent="b*"),
        deny("tool.deploy", when={"stage": "live"}),
        deny("cmd", command="*/rm *", when={"env.A": "b", "argv": {"any_glob": "-*"}}),
        rule("allow", "cmd", when={"stdin.terminal": True}),
        rule("allow", "cmd", when={"stdin.text": {"glob": "a*"}}),
        rule("allow", "*"),
        rule("allow", "SEND.Status"),
    ],
)
def test_a_sound_rule_gets_no_warning(policy):
    assert warnings(policy) == []


@pytest.mark.parametrize(
    ("fields", "ask", "expected"),
    [
        ({"when": {"to": "Evil\u00a0Corp"}}, ("pay", {"to": "Evil Corp"}), "deny"),
        ({"when": {"to": "Evil\u00a0Corp"}}, ("pay", {"to": "Evil\u00a0Corp"}), "deny"),
        ({"when": {"to": "Evil\u00a0Corp"}}, ("pay", {"to": "Good Corp"}), "allow"),
        ({"when": {"to": "prod"}}, ("pay", {"to": "pr\u043ed\u200b "}), "deny"),
        ({"when": {"to": "IBM plan"}}, ("pay", {"to": "\u0406\u13f4M p\u04cfa\u0578"}), "deny"),
        ({"when": {"to": "prod"}}, ("pay", {"to": "pr\u17b4od\ufffc"}), "deny"),
        ({"when": {"t\u200bo": {"glob": "\uff41*"}}}, ("pay", {"to": "ab"}), "deny"),
        ({"command": "r\u200bm *"}, bash("rm a"), "deny"),
        ({"command": "git push \u2013force *"}, bash("git push --force"), "ask"),
        ({"command": "git push \u2014force *"}, cmd("git", "push", "--force"), "deny"),
        ({"when": {"n": {"at_least": 9, "at_most": 1}}}, ("pay", {"n": 5}), "ask"),
        ({"when": {"paths": {"any_under": "~/.ssh"}}}, ("tool.Read", {"paths": ["/a"]}), "ask"),
        ({"when": {"file": {"glob": "*/../*"}}}, ("pay", {"file": "a"}), "allow"),
    ],
)
def test_a_mistyped_deny_does_not_fail_open(fields, ask, expected):
    assert judge(rule("allow", "*") + deny(ask[0], **fields))(*ask) == expected


def test_a_lookalike_never_widens_an_allow_or_softens_a_deny():
    ruling = judge(
        deny() + rule("allow", "pay", when={"a": "x"}) + rule("ask", "pay", when={"a": "y"})
    )
    answers = [ruling("pay", {"a": value}) for value in ("x", "y", "x\u200b", "y\u200b")]
    assert answers == ["allow", "ask", "deny", "deny"]


def test_a_rule_for_true_is_not_taken_for_a_rule_for_one():
    ruling = judge(rule("allow", "pay", when={"a": 1}) + deny(agent="b*", when={"a": True}))
    assert ruling("pay", {"a": True}) == "deny"


async def test_check_doctor_and_policy_add_all_give_the_warning(blank):
    world = await blank.start(deny(agent="bot-*"))
    for verb in ("check", "doctor"):
        assert "policies[1].agent: it can never match" in (await saysod_beside(world, verb)).output
    added = await saysod_beside(world, "policy", "add", "-", stdin=deny(risk="low"))
    assert "policies[2].risk: it can never match" in added.stderr
    assert "policies[1]" not in added.stderr

"""Work is counted in calls, so that a busy machine changes nothing."""

import cProfile
from itertools import product
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso_adapters import shell
from sayso_gate.action import Action
from sayso_gate.conditions import Condition
from sayso_gate.pattern import Selector
from sayso_gate.policy import Disposition, Policy
from sayso_gate.ruling import rule_on
from tests.support.policies import bash, judge, rule


def line_of(count):
    return bash(";".join(f"git s{n} x" for n in range(count // 4)))


SHAPES = {
    "equal": (lambda n: rule("allow", "x"), lambda count: ("x", {})),
    "distinct": (
        lambda n: rule("allow", "x", when={"v": {"at_most": n}}),
        lambda count: ("x", {"v": 0}),
    ),
    "each deny has its exception": (
        lambda n: (
            rule("deny", "x", when={"v": {"at_most": n}})
            + rule("allow", "x", when={"v": {"at_most": n}, "w": 1})
        ),
        lambda count: ("x", {"v": 0, "w": 1}),
    ),
    "equal, on many commands": (lambda n: rule("allow", command="git *"), line_of),
    "distinct, on many commands": (
        lambda n: rule("allow", command=f"git s{n} *") + rule("deny", command=f"git t{n} -f *"),
        line_of,
    ),
    "globs, on many paths": (
        lambda n: rule("allow", "*") + rule("deny", "x", when={"v": {"any_like": f"/*/secret{n}"}}),
        lambda count: ("x", {"v": [f"/a/{n}" for n in range(count)]}),
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_four_times_the_rules_and_the_ask_cost_about_four_times_the_work(shape):
    rules, ask = SHAPES[shape]

    def calls(count):
        ruling = judge("".join(map(rules, range(count))))
        assert ruling(*ask(count)) == "allow"
        with cProfile.Profile() as profile:
            ruling(*ask(count))
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(160) < 5 * calls(40)


@pytest.mark.parametrize(
    "piece",
    ["a|", "a&&", "a;", "(", "$(", "a <<E ", "[[ ", "if ", "a=b ", "a >/dev/null "],
)
def test_a_line_that_cannot_be_plain_never_reaches_the_parser(piece):
    with patch.object(shell, "_parser", side_effect=AssertionError):
        assert shell.plain_commands(piece * (9999 // len(piece))) is None


def test_the_most_commands_that_a_line_may_have_are_still_read():
    assert len(shell.plain_commands("|".join(["a b 2>&1"] * 100))) == 100


CONDITIONS = [Condition((name,), "one_of", (1,)) for name in "abc"]
SELECTORS = [Selector(a, None, b) for a, b in product((None, "x*", "*y", "xy"), (None, "me"))]
POLICIES = st.builds(
    Policy,
    st.just("rule"),
    st.sampled_from(SELECTORS),
    st.sampled_from(Disposition),
    st.frozensets(st.sampled_from(CONDITIONS)),
)


@settings(max_examples=300)
@given(st.lists(POLICIES, min_size=1, max_size=6))
def test_the_answer_is_the_one_that_comparing_every_pair_of_rules_gives(rules):
    unbeaten = {p.then for p in rules if not any(other.beats(p) for other in rules)}
    ruling = rule_on(rules, Action.of("xy", dict.fromkeys("abc", 1)), shell.plain_commands, {})
    assert ruling.then is (unbeaten.pop() if len(unbeaten) == 1 else Disposition.ASK)

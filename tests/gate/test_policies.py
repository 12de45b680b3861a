import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso_gate.action import Action
from sayso_gate.pattern import is_within, matches
from tests.support.saysod import saysod_beside


def policies(*rules):
    return "".join(
        "[[policies]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in rule.items())
        for rule in rules
    )


ALLOW, ASK, DENY = ({"then": then} for then in ("allow", "ask", "deny"))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ([], "pending"),
        ([DENY, {"action": "docs.*", **ALLOW}], "approved"),
        ([{"action": "d*", **ALLOW}, {"action": "docs.*", **DENY}], "denied"),
        ([{"action": "docs.*", **DENY}, {"action": "DOCS.EDIT", **ALLOW}], "approved"),
        ([{"action": "docs.*", **ALLOW}, {"action": "docs.edit", **ASK}], "pending"),
        ([{"action": "docs.*", **ALLOW}, {"action": "*.edit", **DENY}], "pending"),
        ([{"action": "docs.edit", **ALLOW}, {"agent": "builder", **DENY}], "pending"),
        ([{"action": "docs.edit", **ALLOW}, {"agent": "builder", **ALLOW}], "approved"),
        ([{"risk": "high", **DENY}, {"risk": "high", "agent": "b*", **ALLOW}], "approved"),
        ([{"agent": "other", **ALLOW}, {"risk": "low", **ALLOW}], "pending"),
    ],
)
async def test_the_most_specific_rule_wins_whatever_the_order(blank, rules, status, order):
    world = await blank.start(policies(*rules[::order]))
    assert (await world.builder.ask("docs.edit"))["status"] == status


async def test_an_allow_is_a_decision_by_that_policy_and_yields_a_token(blank):
    world = await blank.start(policies(ALLOW))
    request = await world.builder.ask()
    assert (request.outcome, request["decision"]["by"]) == (("approved", "policy"), "policies[1]")
    assert (await world.builder.redeem(request)).status == 200


@pytest.mark.parametrize(
    "entry", ['risk = "critical"', "quorum = 2", 'approvers = "cap-x"', "humans_only = true"]
)
async def test_an_allow_never_covers_what_is_reserved_for_people(blank, entry):
    world = await blank.start(f"[actions.deploy]\n{entry}\n" + policies(ALLOW))
    assert (await world.builder.ask())["status"] == "pending"


async def test_an_allow_never_covers_an_ephemeral_principal(blank):
    world = await blank.start(policies(ALLOW))
    assert (await world.guest.ask())["status"] == "pending"


@pytest.mark.parametrize(
    ("at_low", "at_high", "status"),
    [(DENY, ALLOW, "denied"), (ASK, ALLOW, "pending"), (ALLOW, DENY, "denied")],
)
async def test_raising_the_risk_meets_the_stricter_of_two_rules(blank, at_low, at_high, status):
    rules = policies({"risk": "low", **at_low}, {"risk": "high", **at_high})
    world = await blank.start('[actions.deploy]\nrisk = "low"\n' + rules)
    assert (await world.builder.ask(risk="high"))["status"] == status


async def test_a_new_deny_rule_stops_the_decision_and_the_redemption(world):
    pending, approved = await world.builder.ask("a"), await world.approved("b")
    await world.reload(policies(DENY))
    assert (await world.owner.approve(pending)).refusal == (409, "request_ended")
    assert (await world.builder.get(pending)).outcome == ("denied", "policy")
    assert (await world.builder.redeem(approved)).refusal == (403, "token_invalid")


globs = st.text("ab*", min_size=1, max_size=5)


@given(globs, globs, st.text("ab", max_size=3))
def test_a_narrower_glob_matches_nothing_that_the_wider_one_does_not(narrow, wide, filler):
    name = narrow.replace("*", filler)
    assert matches(narrow, name)
    assert matches(wide, name) or not is_within(narrow, wide)


async def test_a_digest_beats_any_condition_and_explain_shows_both(blank):
    digest = Action.of("deploy", {"app": "web"}).digest
    denying = '[[policies]]\nwhen = { app = "web" }\nthen = "deny"\n'
    world = await blank.start(denying + policies({"digest": digest, **ALLOW}))
    assert (await world.builder.ask())["status"] == "approved"
    assert [str(policy) for policy in world.service.gate.rules.policies] == [
        "policies[1] (app is one_of ['web']: deny)",
        f"policies[2] (digest {digest[:12]}: allow)",
    ]


async def test_explain_tells_rules_that_disagree_from_no_rule(blank):
    world = await blank.start(policies({"action": "a*", **ALLOW}, {"action": "*z", **DENY}))
    said = await saysod_beside(world, "policy", "explain", "az", "--agent", "builder")
    assert "the unbeaten rules disagree" in said.stdout

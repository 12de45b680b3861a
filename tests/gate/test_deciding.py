import asyncio
import logging

import pytest

from sayso_gate.approval.deciding import Answer, Verdict, decide, snooze
from sayso_gate.auth import THE_OPERATOR
from sayso_gate.errors import Refusal
from sayso_gate.permission import Outcome, Permissions
from sayso_gate.principal import Kind, Principal
from tests.support.world import BASE


async def test_only_the_requester_is_shown_the_token(world):
    request = await world.builder.ask()
    decided = await world.owner.approve(request, note="go on")
    assert (decided.outcome, decided["token"]) == (("approved", "approver"), None)
    assert (decided["decision"]["by"], decided["decision"]["note"]) == ("owner", "go on")
    assert (await world.builder.get(request))["token"]


@pytest.mark.parametrize("verdict", ["approve", "deny"])
async def test_nobody_decides_their_own_request_or_without_the_capability(world, verdict):
    own = await world.owner.ask()
    assert (await world.owner.decide(own, verdict)).refusal == (403, "self_approval")
    assert (await world.other.decide(own, verdict)).refusal == (403, "forbidden")
    assert (await world.owner.get(own))["status"] == "pending"
    refused = [(entry["actor"], entry["code"]) for entry in await world.audit("refused")]
    assert refused == [("owner", "self_approval"), ("other", "forbidden")]


async def test_the_capability_is_checked_at_the_moment_of_the_decision(world):
    request = await world.builder.ask()
    await world.reload(base=BASE.replace('roles = ["approver"]', ""))
    assert (await world.second.approve(request)).refusal == (403, "forbidden")


async def test_an_agent_with_the_capability_decides_all_but_critical_and_elevated(blank):
    base = BASE.replace("[roles]", '[roles]\nroot = ["cap-elevate"]')
    world = await blank.start('[principals.ops]\nkind = "agent"\nroles = ["root"]', base)
    assert (await world.reviewer.approve(await world.builder.ask()))["status"] == "approved"
    critical = await world.builder.ask("x", risk="critical")
    elevated = await world.ops.ask("cmd", {"run_as": "root"})
    for request in (critical, elevated):
        assert (await world.reviewer.approve(request)).refusal == (403, "forbidden")
        assert (await world.reviewer.deny(request)).refusal == (403, "forbidden")


async def test_a_later_decision_is_told_what_happened_and_by_whom(world):
    request = await world.builder.ask()
    await world.owner.approve(request)
    late = await world.second.deny(request)
    assert late.refusal == (409, "request_ended")
    assert "approved by owner" in late["detail"]


async def test_an_answer_is_tied_to_the_digest_that_was_shown(world):
    request = await world.builder.ask()
    assert (await world.owner.approve(request, digest="0" * 64)).refusal == (409, "request_changed")
    assert (await world.owner.approve(request, digest=request["digest"])).status == 200


@pytest.mark.parametrize("head_start", range(0, 24, 3))
async def test_of_a_yes_a_no_and_an_expiry_exactly_one_wins(world, head_start):
    request = await world.builder.ask(ttl_seconds=10)

    async def expire():
        for _ in range(head_start):
            await asyncio.sleep(0)
        await world.advance(seconds=10)

    yes, no, _ = await asyncio.gather(
        world.owner.approve(request), world.second.deny(request), expire()
    )
    status = (await world.builder.get(request))["status"]
    expected = {"approved": (200, 409), "denied": (409, 200), "expired": (409, 409)}
    assert (yes.status, no.status) == expected[status]
    endings = [e for e in await world.audit() if e["event"].removeprefix("request.") in expected]
    assert [entry["event"] for entry in endings] == [f"request.{status}"]


async def test_a_decision_counts_up_to_the_deadline_and_not_at_it_even_with_no_sweep(world):
    early, late = await world.builder.ask("a"), await world.builder.ask("b")
    world.clock.move(seconds=3599.999)
    assert (await world.owner.approve(early)).status == 200
    world.clock.move(seconds=0.001)
    assert (await world.owner.approve(late)).refusal == (409, "request_ended")


async def test_an_expiry_names_no_decider_and_says_whether_anyone_was_reached(world):
    request = await world.builder.ask()
    await world.advance(hours=1)
    [event] = await world.audit("request.expired")
    assert (event["level"], event["reached"]) == ("warning", False)
    assert (await world.builder.get(request)).outcome == ("expired", None)


async def test_a_denial_is_no_error(world, caplog):
    denied = await world.owner.deny(await world.builder.ask())
    assert (denied.status, denied["retryable"]) == (200, False)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_a_failed_look_up_denies_logs_and_fails_health_until_it_works_again(caplog):
    def broken(user, capability):
        raise OSError("the directory is down")

    permissions = Permissions(broken)
    agent = Principal("a", Kind.AGENT, capabilities=frozenset({"cap-x"}), os_user="a")
    assert permissions.check(agent, "cap-x") is Outcome.CANNOT_DETERMINE
    assert not permissions.holds(agent, "cap-x")
    assert not permissions.healthy()
    assert caplog.records[0].levelname == "ERROR"
    permissions.membership = lambda user, capability: True
    assert permissions.healthy()
    assert not permissions.undetermined


def test_an_ephemeral_principal_cannot_be_given_a_capability():
    with pytest.raises(ValueError, match="ephemeral"):
        Principal("guest", Kind.EPHEMERAL, capabilities=frozenset({"cap-x"}))


@pytest.mark.parametrize("extra", [{"params": {}}, {"grant_seconds": 60}])
async def test_a_no_takes_no_edit_and_no_grant(world, extra):
    request = await world.builder.ask(editable=True)
    assert (await world.owner.deny(request, **extra)).refusal == (422, "invalid")


async def test_only_an_approver_learns_that_an_id_does_not_exist(world):
    nothing = {"id": "00000000-0000-7000-8000-000000000000"}
    assert [(await each.approve(nothing)).status for each in (world.owner, world.other)] == [
        404,
        403,
    ]


async def test_only_the_tiers_that_say_so_refuse_an_unsigned_press(blank):
    world = await blank.start("[tiers.critical]\nrequire_signed = true")
    gate, unsigned = world.service.gate, Answer(Verdict.APPROVE, "discord", unsigned=True)
    high, critical = await world.builder.ask("a"), await world.builder.ask("b", risk="critical")
    await gate.act(decide, THE_OPERATOR, high["id"], unsigned)
    with pytest.raises(Refusal, match="signed"):
        await gate.act(decide, THE_OPERATOR, critical["id"], unsigned)
    assert (await world.owner.approve(critical))["status"] == "approved"


async def test_only_a_pending_request_can_be_snoozed(world):
    approved = await world.approved()
    with pytest.raises(Refusal, match="Too late"):
        await world.service.gate.act(snooze, THE_OPERATOR, approved["id"])


@pytest.mark.parametrize("change", [('roles = ["approver"]', ""), ('"human"', '"agent"')])
async def test_a_caller_who_was_identified_before_a_reload_loses_what_it_took(world, change):
    gate, request = world.service.gate, await world.builder.ask()
    caller, table = gate.rules.principals["second"], 'second]\nkind = "human"\nroles = ["approver"]'
    await world.reload(base=BASE.replace(table, table.replace(*change)))
    with pytest.raises(Refusal, match="cap-approve"):
        await gate.act(decide, caller, request["id"], Answer(Verdict.APPROVE, "api"))


async def test_an_outcome_is_for_the_redeemer_to_report_and_hidden_from_others(world):
    approved = await world.approved()
    await world.reviewer.redeem(approved, requester="builder")
    path, body = f"/v1/requests/{approved['id']}/outcome", {"status": "failed", "exit_status": 3}
    callers = (world.other, world.builder, world.reviewer)
    assert [(await each.call("POST", path, body)).status for each in callers] == [404, 403, 200]
    card = (await world.owner.get(approved, card="true"))["card"]["text"]
    assert card.endswith("reviewer says that it failed, with exit status 3.")


def test_a_capability_needs_its_group_too_for_a_principal_with_an_os_user():
    permissions = Permissions(lambda user, capability: user == "member")
    held = [
        permissions.holds(Principal("a", Kind.AGENT, (), frozenset({"cap-x"}), user), "cap-x")
        for user in ("member", "outsider", None)
    ]
    assert held == [True, False, True]


@pytest.mark.parametrize(
    ("capability", "principal", "by"),
    [
        ("cap-link", {}, "gate"),
        ("cap-network", {"session": "s"}, "os"),
        ("cap-network", {"os_user": "a"}, "hook"),
        ("cap-x", {"os_user": "a"}, "os"),
        ("cap-x", {"session": "s"}, "hook"),
    ],
)
def test_enforcement_is_not_overstated(capability, principal, by):
    agent, permissions = Principal("a", Kind.AGENT, **principal), Permissions(lambda *_: True)
    assert permissions.enforcement(agent, capability, trial=False) == f"{by}-enforced"


def test_a_refusal_reads_as_its_detail():
    assert str(Refusal("invalid", "Say why.")) == "Say why."

"""An allow rule with a budget allows so much and no more."""

import asyncio
from collections import Counter

import aiohttp
import pytest

from sayso_config.errors import ConfigError
from sayso_gate.records import Spending
from sayso_gate.view import View
from tests.agents.test_projects import shop  # noqa: F401
from tests.inbox.conftest import Browser, link_for
from tests.link.destination import SENDER, Destination
from tests.link.sending import switch_on
from tests.support.door_session import AGENTS, DoorSession
from tests.support.saysod import saysod_beside

NO_LIMITS = "[limits]\ncalls_per_minute = 0\npending_per_agent = 0\ncards_per_hour = 0\n"


def allow(action="refund", more="", **budget):
    fields = ", ".join(f"{key} = {value!r}" for key, value in ({"per": "1d"} | budget).items())
    limit = f"budget = {{ {fields} }}" if budget else ""
    return f'[[policies]]\naction = "{action}"\nthen = "allow"\n{more}\n{limit}\n'


REFUNDS = allow(sum="amount", at_most=200)


async def refunds(agent, *amounts, **more):
    return [(await agent.ask("refund", {"amount": each}, **more))["status"] for each in amounts]


async def shell(agent, line):
    return await agent.ask("shell", {"command": line})


async def left(reader):
    return [each["left"] for each in (await reader.call("GET", "/v1/budgets"))["items"]]


async def warnings(world, request):
    return (await world.owner.get(request, card="true"))["card"]["warnings"]


async def test_past_its_budget_a_person_is_asked_and_the_card_says_why(blank):
    world = await blank.start(REFUNDS)
    assert await refunds(world.builder, 120, 60) == ["approved"] * 2
    over = await world.builder.ask("refund", {"amount": 21})
    assert await warnings(world, over) == [
        "Over the budget of policies[1]: 20 of 200 left (the sum of amount, in any 24 hours)."
    ]
    assert (await world.owner.approve(over))["status"] == "approved"
    assert await left(world.builder) == [20]  # a person's yes costs nothing
    assert await refunds(world.other, 200) == ["approved"]


async def test_the_period_slides(blank):
    world = await blank.start(allow(at_most=2, per="1h"))
    for amount, minutes in ((1, 40), (2, 19)):
        assert await refunds(world.builder, amount) == ["approved"]
        world.clock.move(minutes=minutes)
    assert await refunds(world.builder, 3) == ["pending"]
    world.clock.move(minutes=1)
    assert await refunds(world.builder, 4, 5) == ["approved", "pending"]


async def test_what_is_no_amount_asks_and_costs_nothing(blank):
    world = await blank.start(REFUNDS)
    odd = [-1, -1e-9, True, False, None, "5", "", [5], {"value": 5}]
    for params in [{}, {"Amount": 5}, *({"amount": each} for each in odd)]:
        [warning] = await warnings(world, await world.builder.ask("refund", params))
        assert "amount must be a number" in warning
    assert await refunds(world.builder, 1e308, 2**53 - 1, 200.00000001) == ["pending"] * 3
    assert await left(world.builder) == [200]


@pytest.mark.parametrize(
    ("at_most", "fitting", "over"),
    [(0.3, [0.1, 0.2, 0], 5e-324), (10**15, [5e-324], 10**15), (1, [0.1] * 10, 1e-17)],
)
async def test_sums_are_exact(blank, at_most, fitting, over):
    world = await blank.start(allow(sum="amount", at_most=at_most))
    assert await refunds(world.builder, *fitting, over) == ["approved"] * len(fitting) + ["pending"]


async def test_a_nested_param_can_be_summed(blank):
    world = await blank.start(allow(sum="order.total", at_most=10))
    asks = [await world.builder.ask("refund", {"order": each}) for each in ({"total": 9}, 1)]
    assert [each["status"] for each in asks] == ["approved", "pending"]


async def test_fifty_asks_at_once_never_overspend(blank):
    world = await blank.start(NO_LIMITS + REFUNDS)
    asks = (world.builder.ask("refund", {"amount": 30, "order": n}) for n in range(50))
    statuses = Counter(each["status"] for each in await asyncio.gather(*asks))
    assert statuses == {"approved": 6, "pending": 44}


async def test_a_replay_is_free_and_the_last_of_a_budget_can_be_redeemed(blank):
    world = await blank.start(REFUNDS)
    once = {"Idempotency-Key": "a"}
    assert await refunds(world.builder, 100, 100, 100, headers=once) == ["approved"] * 3
    last = await world.builder.ask("refund", {"amount": 100})
    assert await left(world.builder) == [0]
    assert (await world.builder.redeem(last)).status == 200


async def test_spending_outlasts_a_restart_retention_and_changes_to_the_rules(blank):
    world = await blank.start('[retention]\nparams = "1s"\n' + REFUNDS)
    await refunds(world.builder, 150)
    world.clock.move(hours=1)
    await world.service.erase_old()
    await world.restart()
    assert await left(world.builder) == [50]
    await world.reload(allow("other") + allow("REFUND", sum="amount", at_most=160, per="30d"))
    world.clock.move(days=29)
    await world.service.erase_old()
    assert await refunds(world.builder, 11, 10) == ["pending", "approved"]
    world.clock.move(days=40)
    await world.service.erase_old()
    assert await world.service.store.state.all(Spending) == []


async def test_a_clock_that_once_ran_ahead_does_not_use_up_a_budget_for_years(blank):
    world = await blank.start(REFUNDS)
    world.clock.move(days=900)
    await refunds(world.builder, 200)
    world.clock.move(days=-900)
    world.service.store.clock.set(world.clock.now)
    assert await refunds(world.builder, 199, 2) == ["approved", "pending"]


@pytest.mark.parametrize("beside", [allow("*"), allow(), allow("*", 'agent = "builder"')])
async def test_a_spent_budget_does_not_fall_through_to_another_allow(blank, beside):
    world = await blank.start(beside + REFUNDS)
    assert await refunds(world.builder, 200, 1, "1") == ["approved", "pending", "pending"]


async def test_a_more_specific_allow_has_its_own_budget(blank):
    world = await blank.start(REFUNDS + allow(more='agent = "other"', sum="amount", at_most=900))
    assert await refunds(world.other, 900, 1) == ["approved", "pending"]


async def test_claiming_a_higher_risk_escapes_no_budget(blank):
    low = allow(more='risk = "low"', at_most=1)
    world = await blank.start('[actions.refund]\nrisk = "low"\n' + low + allow("*"))
    assert await refunds(world.builder, 1, 2, risk="high") == ["approved", "pending"]


async def test_two_budgets_on_one_action_both_hold_and_a_refused_ask_costs_neither(blank):
    world = await blank.start(allow(at_most=2, per="1h") + allow(at_most=3) + REFUNDS)
    assert await refunds(world.builder, 1, 500, 2, 3) == ["approved", "pending"] * 2
    world.clock.move(minutes=61)
    assert await refunds(world.builder, 4, 5) == ["approved", "pending"]
    assert await left(world.builder) == [1, 0, 193]


async def test_each_command_of_a_line_is_charged_to_its_own_rule(blank):
    world = await blank.start(
        allow("shell", 'command = ["deploy *", "undeploy *"]', at_most=4)
        + allow("shell", 'command = "notify *"', at_most=1)
        + allow("shell", 'command = ["ls", "head"]')
    )
    lines = {
        "deploy a; deploy a && undeploy b | head": ("approved", [1, 1]),
        "notify x; deploy a; deploy b": ("pending", [1, 1]),
        "deploy a; rm b": ("pending", [1, 1]),
        "ls && notify x && deploy c": ("approved", [0, 0]),
        "ls | head": ("approved", [0, 0]),
    }
    for line, expected in lines.items():
        assert ((await shell(world.builder, line))["status"], await left(world.builder)) == expected


async def test_another_spelling_does_not_get_round_a_budget(blank):
    pushes = allow("shell", 'command = "git push *"', at_most=1)
    world = await blank.start(pushes + allow("shell", 'command = "git *"'))
    assert (await shell(world.builder, "git status"))["status"] == "approved"
    [warning] = await warnings(world, await shell(world.builder, "git -C . push origin"))
    assert warning.startswith("The budget of policies[1] may apply")


async def test_no_offer_gets_round_a_budget(shop):  # noqa: F811
    await shop.world.reload(shop.table + allow("tool.*", 'command = "shfmt *"', at_most=2))
    waiting = await shop.run("shfmt a; shfmt b; shfmt c; tflint")
    await shop.take("project", "shfmt d; tflint")
    assert await shop.pending() == {waiting.card["id"]}
    lines = {
        "shfmt e; tflint": ("granted", [1]),
        "shfmt f > log": ("asks", [1]),
        "shfmt g; shfmt h; tflint": ("asks", [1]),
        "shfmt i": ("allowed", [0]),
        "shfmt j; tflint": ("asks", [0]),
        "tflint": ("granted", [0]),
        "ls > log": ("allowed", [0]),
    }
    for line, expected in lines.items():
        assert (await shop.outcome(line), await left(shop.world.builder)) == expected, line
    assert await shop.outcome(tool="Read", file_path="log") == "allowed"


async def test_the_send_that_uses_the_last_of_a_budget_goes_out(blank):
    with Destination() as destination:
        world = await blank.start(
            SENDER + destination.up().target() + allow("send.status", at_most=1)
        )
        await switch_on(world, status="token")
        asks = [await world.mailer.ask("send.status", {"text": text}) for text in "ab"]
        await world.settle()
    assert [each["status"] for each in asks] == ["approved", "pending"]
    assert [each.body for each in destination.received] == [b'{"text": "a"}']


async def test_at_the_door_a_spent_budget_beats_the_sandboxs_default(blank):
    host = 'when = { host = "docs.test" }'
    rules = allow("net.read", host, at_most=1) + allow("net.write", host, at_most=1)
    world = await blank.start(f'{AGENTS}[sites.docs]\nhosts = ["docs.test"]\n{rules}')
    await switch_on(world)
    statuses = []
    for session in [await DoorSession.open(world), await DoorSession.open(world)]:
        calls = [await session.read("docs.test"), await session.write(host="docs.test")]
        statuses.append([each["status"] for each in calls])
    assert statuses == [["approved"] * 2, ["pending"] * 2]


async def test_a_check_reads_no_more_after_much_spending(blank):
    if blank.store:
        pytest.skip("It counts SQLite's steps.")
    world = await blank.start(NO_LIMITS + REFUNDS)
    gate, connection = world.service.gate, world.service.store.engine.lookups.connection

    async def steps_after_spending(times):
        await asyncio.gather(*(refunds(world.builder, 1) for _ in range(times)))
        steps = []
        connection.set_progress_handler(lambda: steps.append(1), 1)
        await View(gate, gate.rules.principals["builder"]).budgets()
        connection.set_progress_handler(None, 1)
        return len(steps)

    assert await steps_after_spending(2) >= await steps_after_spending(60) > 0


async def test_controls_shows_what_is_left_and_an_agent_sees_only_its_own(blank):
    world = await blank.start(REFUNDS)
    await refunds(world.builder, 187.5)
    assert (await left(world.builder), await left(world.owner)) == ([12.5], [12.5, 200, 200])
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        inbox = await Browser(http).sign_in(await link_for(world))
        assert "12.5 of 200 left" in (await inbox.get("standing")).text


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (allow(at_most=1).replace("allow", "deny"), 'needs then = "allow"'),
        (allow(at_most=1.5), "whole number"),
        (allow(sum="amount", at_most="5"), "budget.at_most"),
        (allow(sum="amount", at_most=-1), "budget.at_most"),
        (allow(sum="amount", at_most=float("nan")), "budget.at_most"),
        (allow(sum="", at_most=1), "budget.sum"),
        (allow(at_most=1, per="0s"), "budget.per"),
    ],
)
async def test_a_budget_that_makes_no_sense_stops_the_start(blank, rule, cause):
    with pytest.raises(ConfigError, match=cause):
        await blank.start(rule)


async def test_check_names_each_budget_that_cannot_work(blank):
    mistaken = [
        allow(at_most=0),
        allow("cmd", sum="amount", at_most=5),
        allow("pay", 'when = { amount = "5" }', sum="amount", at_most=5),
        allow("pay", "when = { amount = { at_least = 6 } }", sum="amount", at_most=5),
        allow("send.status", sum="amount", at_most=5),
        allow("net.read", 'when = { host = "docs.test" }', at_most=5),
    ]
    sound = allow("tip", "when = { amount = { at_most = 50 } }", sum="amount", at_most=200)
    with Destination() as destination:
        world = await blank.start("".join([destination.target(), *mistaken, sound]))
    said = (await saysod_beside(world, "check")).output
    assert [f"policies[{n}].budget" in said for n in range(1, 8)] == [True] * 6 + [False]

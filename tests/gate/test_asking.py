import asyncio
import hashlib
from datetime import datetime
from types import SimpleNamespace
from typing import get_args
from uuid import UUID

import pytest
import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import fields

from sayso_gate import records
from sayso_gate.action import Action
from sayso_gate.approval.asking import Ask
from sayso_gate.errors import Refusal
from sayso_gate.risk import Risk


def lifetime(request):
    made, ends = (datetime.fromisoformat(request[at]) for at in ("created_at", "expires_at"))
    return (ends - made).total_seconds()


async def test_an_ask_waits_for_a_person_under_the_digest_of_its_exact_bytes(world):
    params = {"b": [1.0, 1e21, " é\n"], "a": None}
    request = await world.builder.ask("tool.Bash", params)
    expected = hashlib.sha256(rfc8785.dumps({"action": "tool.Bash", "params": params}))
    assert (request.status, request["status"], request["risk"]) == (201, "pending", "high")
    assert (request["digest"], request["params"]) == (expected.hexdigest(), params)
    assert request["token"] is None
    assert UUID(request["id"]).version == 7


@pytest.mark.parametrize(
    ("risk", "seconds"),
    [("trivial", 86400), ("low", 28800), ("medium", 7200), ("high", 3600), ("critical", 900)],
)
async def test_each_tier_has_its_own_ttl(blank, risk, seconds):
    world = await blank.start(f'[actions.deploy]\nrisk = "{risk}"')
    assert lifetime(await world.builder.ask()) == seconds


async def test_an_agent_can_only_raise_the_risk_and_shorten_the_ttl(world):
    lowered = await world.builder.ask("a", risk="trivial", ttl_seconds=99999)
    raised = await world.builder.ask("b", risk="critical")
    shortened = await world.builder.ask("c", ttl_seconds=5)
    assert (lowered["risk"], lifetime(lowered)) == ("high", 3600)
    assert (raised["risk"], lifetime(raised)) == ("critical", 900)
    assert lifetime(shortened) == 5


async def test_overlapping_entries_combine_to_the_strictest_in_any_letter_case(blank):
    world = await blank.start(
        '[actions."deploy.*"]\nrisk = "critical"\n[actions."*.web"]\nrisk = "low"\nttl = "1m"'
    )
    request = await world.builder.ask("Deploy.WEB")
    assert (request["risk"], lifetime(request)) == ("critical", 60)


async def test_the_same_ask_joins_the_pending_one_at_the_higher_risk(world):
    first, *joined = await asyncio.gather(*(world.builder.ask(reason=f"{n}") for n in range(5)))
    raised = await world.builder.ask(risk="critical")
    assert sorted(reply.status for reply in [first, *joined]) == [200] * 4 + [201]
    assert {reply["id"] for reply in [*joined, raised]} == {first["id"]}
    assert (await world.builder.ask())["risk"] == "critical"
    assert (await world.other.ask())["id"] != first["id"]


async def test_an_idempotency_key_replays_for_its_own_caller_and_body_only(world):
    key = {"Idempotency-Key": "once"}
    first = await world.builder.ask(headers=key)
    await world.owner.approve(first)
    await world.restart()
    replay = await world.builder.ask(headers=key)
    assert (replay.status, replay["id"], replay["status"]) == (200, first["id"], "approved")
    assert (await world.builder.ask("drop", headers=key)).refusal == (409, "idempotency_conflict")
    assert (await world.builder.ask(session="b", headers=key)).status == 409
    assert (await world.other.ask(headers=key)).status == 201


@pytest.mark.parametrize(
    ("action", "params", "capability"),
    [
        ("deploy", {}, "cap-deploy"),
        ("Send.mail", {}, "cap-link"),
        ("CMD", {"run_as": "root"}, "cap-elevate"),
    ],
)
async def test_an_ask_without_its_capability_is_denied(blank, action, params, capability):
    world = await blank.start('[actions.deploy]\nrequires = "cap-deploy"')
    request = await world.builder.ask(action, params)
    assert request.outcome == ("denied", "capability")
    assert capability in request["decision"]["note"]


async def test_one_agent_at_its_pending_limit_does_not_touch_another(blank):
    world = await blank.start("[limits]\npending_per_agent = 10")
    replies = await asyncio.gather(*(world.builder.ask("touch", {"f": n}) for n in range(50)))
    assert [reply.status for reply in replies].count(201) == 10
    assert [reply.refusal for reply in replies].count((429, "too_many_pending")) == 40
    assert (await world.other.ask()).status == 201


async def test_cancelling_does_not_get_round_the_hourly_limit_on_cards(blank):
    world = await blank.start("[limits]\ncards_per_hour = 2")
    for _ in range(2):
        await world.builder.cancel(await world.builder.ask())
    assert (await world.builder.ask()).refusal == (429, "too_many_cards")
    await world.advance(hours=1)
    assert (await world.builder.ask()).status == 201


async def test_only_the_requester_cancels_and_it_leaves_no_wall(world):
    request = await world.builder.ask()
    assert (await world.owner.cancel(request)).status == 404
    assert (await world.builder.cancel(request))["status"] == "cancelled"
    assert (await world.owner.approve(request)).refusal == (409, "request_ended")
    assert (await world.builder.ask()).status == 201


async def test_a_request_does_not_exist_for_those_who_may_not_decide_it(world):
    request = await world.builder.ask(risk="critical")
    for outsider in (world.other, world.guest, world.reviewer):
        assert (await outsider.get(request)).refusal == (404, "not_found")
        assert (await outsider.call("GET", "/v1/requests"))["items"] == []
    assert (await world.owner.get(request))["id"] == request["id"]


async def test_neither_a_lax_entry_nor_a_join_gives_a_critical_request_a_long_life(blank):
    world = await blank.start('[actions."*"]\nttl = "24h"\n[actions.wipe]\nrisk = "critical"')
    assert lifetime(await world.builder.ask("wipe")) == 900
    assert lifetime(await world.builder.ask()) == 86400
    assert lifetime(await world.builder.ask(risk="critical")) == 900


async def test_an_ask_that_is_denied_at_once_is_still_a_new_request(world):
    assert (await world.builder.ask("cmd", {"run_as": "root"})).status == 201


async def test_a_join_at_the_same_risk_changes_nothing(world):
    request = await world.builder.ask()
    await world.reload('[actions.deploy]\nttl = "1m"')
    assert (await world.builder.ask()).body == request.body


def test_the_digest_keeps_the_case_of_the_name_and_the_wall_does_not():
    upper, lower = Action.of("Deploy", {}), Action.of("deploy", {})
    assert upper.digest != lower.digest == upper.wall_key == lower.wall_key


def test_an_id_is_its_time_to_a_fraction_of_a_millisecond_and_then_62_random_bits(monkeypatch):
    nanoseconds = 0x0123456789AB * 10**6 + 500_000
    monkeypatch.setattr(records, "time", SimpleNamespace(time_ns=lambda: nanoseconds))
    monkeypatch.setattr(records, "os", SimpleNamespace(urandom=lambda size: b"\xfc" * size))
    assert records.new_id() == "01234567-89ab-7800-bf3f-3f3f3f3f3f3f"
    nanoseconds += 499_999
    assert records.new_id().startswith("01234567-89ab-7fff-")


def test_ten_thousand_elements_fit_and_a_fault_quotes_only_the_start_of_its_key():
    with pytest.raises(Refusal, match=r"^params\.k{40}: this number is NaN"):
        Action.of("x", {"k" * 50: float("nan"), "rest": [0] * 9998})


async def test_a_name_may_have_200_characters(world):
    assert [(await world.builder.ask("a" * n)).status for n in (200, 201)] == [201, 422]


def test_an_ask_is_neither_editable_nor_made_again_unless_it_says_so():
    ask = Ask(Action.of("x", {}), "")
    assert (ask.editable, ask.again) == (False, False)


async def test_each_tier_nudges_at_its_documented_pace(world):
    minutes = [world.service.gate.rules.tiers[risk].nudge.total_seconds() / 60 for risk in Risk]
    assert minutes == [360, 120, 20, 10, 3]


@pytest.mark.parametrize("kind", [*get_args(records.Record), records.Send])
def test_a_field_that_an_old_row_lacks_claims_nothing(kind):
    claims = {f.name: f.default for f in fields(kind) if isinstance(f.default, int) and f.default}
    assert claims == ({"version": 1, "quorum": 1} if kind is records.Request else {})


KEYS = st.text('aZ"\\\n\x00\x1f\x7f\u2028é\uffff\U0001f600', max_size=3) | st.text()
NUMBERS = st.integers(1 - 2**53, 2**53 - 1) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | KEYS,
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
)


@given(st.dictionaries(KEYS, VALUES))
@example({"\uffff": "".join(map(chr, range(0xD800))), "\U0001f600": [1.0, -0.0, 1e21, 1e-7]})
def test_the_digest_is_that_of_rfc_8785(params):
    canonical = rfc8785.dumps({"action": "a", "params": params})
    assert Action.of("a", params).digest == hashlib.sha256(canonical).hexdigest()

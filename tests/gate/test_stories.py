"""The card and the agent are both told how a request really ended."""

import subprocess
from asyncio import to_thread

import pytest
from msgspec.structs import replace

from sayso.outcome import approval_of, why_not
from sayso_gate.records import Cause, Decision
from tests.link.destination import DROP, SENDER, Destination
from tests.link.sending import switch_on
from tests.support.process import BIN, clean_env

RULES = """
[actions.release]
quorum = 2

[[policies]]
action = "free"
then = "allow"

[[policies]]
action = "banned"
then = "deny"
"""


@pytest.fixture
async def world(blank):
    return await blank.start(RULES)


@pytest.fixture
async def destination(blank):
    with Destination() as server:
        await blank.start(SENDER + server.up().target())
        await switch_on(blank, status="only-for-tests")
        yield server


async def story(world, request):
    card = (await world.owner.get(request, card="true"))["card"]
    return card["tone"], card["status_line"]


async def told(world, request):
    return why_not((await world.builder.get(request)).body).detail


async def act(caller, request, verb):
    return await caller.call("POST", f"/v1/requests/{request['id']}/{verb}")


async def test_a_walls_refusal_borrows_no_name_and_no_note(world):
    for app in "abc":
        await world.owner.deny(await world.builder.ask(params={"app": app}), note=f"not {app}")
    walled = await world.builder.ask(params={"app": "d"})
    seen = await world.second.get(walled, card="true")
    for text in (str(walled.body), str(seen.body), why_not(walled.body).detail):
        assert "owner" not in text and "not c" not in text and "wall" in text
    same = await world.builder.ask(params={"app": "a"})
    assert 'Denied earlier by owner: "not a"' in why_not(same.body).detail


async def test_a_grant_a_rule_and_a_freeze_are_not_credited_as_presses(world):
    await world.owner.approve(await world.builder.ask(), grant_seconds=60)
    granted, waiting = await world.builder.ask(), await world.builder.ask("other")
    assert "a standing grant that owner gave earlier" in approval_of(granted.body)
    assert await story(world, granted) == (
        "good",
        "Allowed by a standing grant that owner gave earlier. Nobody was asked.",
    )
    free, banned = await world.builder.ask("free"), await world.builder.ask("banned")
    assert "Allowed by the rule policies[1]" in (await story(world, free))[1]
    assert await story(world, banned) == ("bad", "Refused by the rule policies[2].")
    await world.second.call("POST", "/v1/freeze", {})
    assert await story(world, waiting) == ("bad", "Stopped by a freeze, which second had set.")
    tone, text = await story(world, granted)
    assert tone == "neutral" and "A freeze, which second set, stopped it." in text
    assert "A freeze" in await told(world, granted)


async def test_a_quorum_names_every_member_and_keeps_each_note(world):
    request = await world.builder.ask("release")
    await world.owner.approve(request, note="after five")
    await world.owner.approve(request)  # a second press
    await world.second.approve(request, note="fine")
    text = (await world.owner.get(request, card="true"))["card"]["text"]
    assert text.endswith(
        "Approved by owner and second via api.\nNote from owner: after five\nNote from second: fine"
    )
    assert approval_of((await world.builder.get(request)).body) == (
        'Approved by owner and second: "owner: after five; second: fine".'
    )


async def test_a_vote_that_an_edit_has_undone_leaves_no_note(world):
    request = await world.builder.ask("release", editable=True)
    await world.owner.approve(request, note="as it is")
    edited = await world.second.approve(request, params={"app": "db"})
    assert [each["by"] for each in edited["decisions"]] == ["second"] and edited["note"] is None


async def test_an_expiry_says_who_had_seen_it_and_who_had_voted(world):
    unseen, seen, voted = [await world.builder.ask(name) for name in ("a", "b", "release")]
    await world.builder.get(unseen, card="true")
    await world.owner.get(seen, card="true")
    await world.owner.approve(voted)
    await world.advance(hours=1)
    assert "No channel had shown it" in await told(world, unseen)
    assert "No channel" not in await told(world, seen)
    assert "only 1 of 2 approvals (owner)" in await told(world, voted)
    assert await story(world, voted) == ("neutral", "Expired with only 1 of 2 approvals (owner).")


async def test_an_approval_that_failed_or_went_unused_is_no_success(world):
    failed, unused = await world.approved("a"), await world.approved("b")
    await world.builder.redeem(failed)
    await world.builder.call("POST", f"/v1/requests/{failed['id']}/outcome", {"status": "failed"})
    await world.advance(hours=1)
    assert [(await story(world, each))[0] for each in (failed, unused)] == ["bad", "neutral"]


async def sent(world, destination, *answers):
    destination.answers += answers
    request = await world.mailer.ask("send.status", {"text": "hello"})
    await world.owner.approve(request)
    await world.settle()
    return request


@pytest.mark.parametrize(
    ("answer", "tone"), [((200, {}), "good"), ((400, {}), "bad"), (DROP, "unsure")]
)
async def test_only_a_send_that_arrived_is_a_success(blank, destination, answer, tone):
    assert (await story(blank, await sent(blank, destination, answer)))[0] == tone


async def test_only_a_human_marks_an_unknown_send_as_arrived_and_only_once(blank, destination):
    request = await sent(blank, destination, DROP)
    for caller in (blank.mailer, blank.reviewer):
        assert (await act(caller, request, "arrived")).status == 403
    assert (await act(blank.second, request, "arrived"))["delivery"]["status"] == "sent"
    for verb in ("arrived", "resend"):
        assert (await act(blank.owner, request, verb)).refusal == (409, "request_ended")
    await blank.settle()
    assert await story(blank, request) == (
        "good",
        "Approved by owner via api. second says that it arrived.",
    )
    assert (len(destination.received), len(await blank.audit("send.confirmed"))) == (1, 1)


async def test_a_second_try_that_fails_says_so_and_stays_unknown(blank, destination):
    request = await sent(blank, destination, DROP, (400, {}))
    await act(blank.second, request, "resend")
    await blank.settle()
    tone, text = await story(blank, request)
    result = "The last try failed. The target answered HTTP 400. An earlier one may have arrived."
    assert tone == "unsure" and "second had it sent again." in text and result in text
    assert result in why_not((await blank.mailer.get(request)).body).detail


@pytest.mark.real
async def test_the_terminal_settles_an_unknown_send_and_tells_its_own_time(blank, destination):
    async def sayso(*arguments):
        env = clean_env(SAYSO_URL=blank.url, SAYSO_APPROVER_KEY=blank.owner.key, TZ="JST-9")
        argv = [BIN / "sayso", *arguments]
        return await to_thread(subprocess.run, argv, env=env, capture_output=True, text=True)

    request = await sent(blank, destination, DROP, (400, {}))
    again = await sayso("resend", request["id"])
    assert again.returncode == 74 and "The last try failed." in again.stderr
    assert (await sayso("arrived", request["id"])).stdout == "It is marked as arrived.\n"
    waiting = await blank.builder.ask("note", {"text": "a\n\tb"})
    shown = (await sayso("show", waiting["id"])).stdout
    assert "│ \tb" in shown and " JST.\n" in shown and "UTC" not in shown


async def test_a_walls_refusal_that_was_stored_with_a_borrowed_note_is_told_without_it(world):
    async def store_as_before(tx, request_id):
        borrowed = Decision("owner", "discord", Cause.WALL, tx.now, "about another")
        tx.save(replace(await tx.request(request_id), decision=borrowed))

    refused = await world.builder.ask("banned")
    await world.service.gate.run(store_as_before, refused["id"])
    seen = str((await world.second.get(refused, card="true")).body)
    assert "Refused by a wall" in seen and "owner" not in seen and "about another" not in seen

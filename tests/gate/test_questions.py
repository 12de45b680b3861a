import asyncio

import pytest

from sayso_gate import auth, sandboxes
from sayso_gate.launcher import Opening, new_sandbox_id
from tests.store.test_erasing import erase
from tests.support.questions import answer, notice, question
from tests.support.world import Caller

SECRET = "ghp_" + "a1B2" * 9


async def listed(caller, **query):
    return [
        each["id"] for each in (await caller.call("GET", "/v1/requests", params=query))["items"]
    ]


async def test_an_answer_wakes_the_agent_and_yields_no_token(world):
    asked = await question(world.builder)
    assert (asked.status, asked["status"], asked["answer"]) == (201, "pending", None)
    waiting = asyncio.create_task(world.builder.get(asked, wait=30))
    assert (await answer(world.owner, asked, "SQLite")).status == 200
    ended = await waiting
    assert (ended["status"], ended["kind"], ended["token"]) == ("answered", "question", None)
    assert [ended["answer"][key] for key in ("text", "by", "chosen")] == ["SQLite", "owner", [2]]
    assert "SQLite" not in str(await world.audit())


async def test_the_first_answer_stands_also_across_a_restart(world):
    asked = await question(world.builder)
    await world.restart()
    replies = await asyncio.gather(
        answer(world.owner, asked, "a"), answer(world.second, asked, "b")
    )
    won, lost = sorted(replies, key=lambda reply: reply.status)
    assert lost.refusal == (409, "request_ended") and won["answer"]["by"] in lost["detail"]
    await world.restart()
    assert (await world.builder.get(asked))["answer"] == won["answer"]


async def test_only_a_human_approver_who_did_not_ask_may_answer(world):
    asked = await question(world.builder)
    for caller in (world.builder, world.other, world.reviewer, world.guest):
        assert (await answer(caller, asked, "yes")).status == 403
    assert (await world.reviewer.get(asked)).status == 404
    assert (await answer(world.owner, await question(world.owner), "yes")).status == 403


async def test_several_choices_and_words_make_one_answer(world):
    choices = [{"label": "Lint", "description": "Runs ruff"}, "Tests", "Docs"]
    asked = await question(world.builder, choices=choices, multiple=True)
    assert "1. Lint (Runs ruff)" in (await world.owner.get(asked, card="true"))["card"]["text"]
    given = (await answer(world.owner, asked, "in that order", chosen=[3, 1]))["answer"]
    assert (given["text"], given["chosen"]) == ("Lint, Docs\nin that order", [1, 3])


@pytest.mark.parametrize(
    "body",
    [{"text": " "}, {"chosen": [0]}, {"chosen": [3]}, {"chosen": [1, 2]}, {"text": "x" * 4001}],
)
async def test_a_bad_answer_leaves_the_question_open(world, body):
    asked = await question(world.builder)
    assert (await answer(world.owner, asked, **body)).refusal == (422, "invalid")
    assert (await world.builder.get(asked))["status"] == "pending"


async def test_a_bad_question_is_refused_with_its_cause(world):
    for body, cause in [
        ({"text": "\n"}, "text: it is empty"),
        ({"text": "x" * 4001}, "4,000"),
        ({"choices": ["a", "a "]}, "the same"),
        ({"choices": ["a", ""]}, "choices[1]"),
        ({"choices": list(map(str, range(21)))}, "20"),
        ({"choices": [], "multiple": True}, "needs choices"),
        ({"risk": "critical"}, "risk"),
    ]:
        refused = await question(world.builder, **body)
        assert refused.status == 422 and cause in refused["detail"]


async def test_no_decision_batch_or_allow_rule_ends_a_question(blank):
    allow = '[[policies]]\naction = "{}"\nthen = "allow"\n'
    world = await blank.start(allow.format("*") + allow.format("question") + allow.format("notice"))
    for asked in (await question(world.builder), await notice(world.builder, reply=True)):
        items = [{"id": asked["id"], "digest": asked["digest"]}]
        for verdict in ("approve", "deny"):
            assert (await world.owner.decide(asked, verdict)).refusal == (422, "invalid")
            body = {"verdict": verdict, "items": items}
            batch = await world.owner.call("POST", "/v1/decisions", body)
            assert batch["items"][0]["code"] == "invalid"
        assert (await world.builder.get(asked))["status"] == "pending"


async def test_a_plain_ask_of_the_same_name_shares_nothing_with_a_question(world):
    asked = await question(world.builder)
    plain = await world.builder.ask("question", asked["params"])
    assert (plain.status, plain["kind"]) == (201, "approval") and plain["digest"] != asked["digest"]
    assert "asks a question" not in (await world.owner.get(plain, card="true"))["card"]["headline"]
    assert (await answer(world.owner, plain, "SQLite")).refusal == (422, "invalid")
    await world.owner.approve(plain, grant_seconds=3600)
    assert (await world.builder.get(asked))["status"] == "pending"
    await world.builder.cancel(asked)
    assert (await question(world.builder))["status"] == "pending"


async def test_an_unanswered_question_says_so_and_builds_no_wall(world):
    asked = await question(world.builder)
    assert (await question(world.builder))["id"] == asked["id"]
    await world.advance(minutes=61)
    ended = await world.owner.get(asked, card="true")
    assert (ended["status"], ended["walled_until"]) == ("expired", None)
    assert ended["card"]["status_line"] == "Expired: nobody answered in time."
    assert (await answer(world.owner, asked, "late")).refusal == (409, "request_ended")
    assert (await question(world.builder))["status"] == "pending"
    assert (await world.builder.ask("question", asked["params"]))["status"] == "pending"


async def test_lists_leave_them_out_unless_asked(world):
    made = {
        "approval": await world.builder.ask(reason="database"),
        "question": await question(world.builder),
        "notice": await notice(world.builder, "The database is up.", reply=True),
    }
    for caller in (world.owner, world.builder):
        for query in ({}, {"status": "pending"}, {"q": "database"}):
            assert await listed(caller, **query) == [made["approval"]["id"]]
            assert len(await listed(caller, kind="all", **query)) == 3
            for kind, request in made.items():
                assert await listed(caller, kind=kind, **query) == [request["id"]]


async def test_a_freeze_ends_them_and_stops_new_ones(world):
    asked = await question(world.builder)
    await world.owner.call("POST", "/v1/freeze")
    for each in (world.builder.get(asked), question(world.builder), notice(world.builder)):
        assert (await each).outcome == ("denied", "frozen")


async def test_only_a_deny_rule_that_names_them_stops_them(blank):
    deny = '[[policies]]\naction = "{}"\nthen = "deny"\n'
    world = await blank.start(deny.format("*") + deny.format("notice"))
    assert (await question(world.builder))["status"] == "pending"
    assert (await notice(world.builder)).outcome == ("denied", "policy")


async def test_notices_have_their_own_limit_and_questions_share_that_of_approvals(blank):
    limits = "[limits]\npending_per_agent = 2\ncards_per_hour = 3\nnotices_per_hour = 4"
    world = await blank.start(limits)
    for number in range(4):
        assert (await notice(world.builder, f"step {number}", reply=number > 0)).status == 201
    assert "notices_per_hour" in (await notice(world.builder))["detail"]
    assert (await notice(world.other)).status == 201
    first, second = await world.builder.ask(), await question(world.builder)
    assert (await question(world.builder, "More?")).refusal == (429, "too_many_pending")
    await asyncio.gather(world.builder.cancel(first), world.builder.cancel(second))
    assert (await question(world.builder, "More?")).status == 201
    assert (await world.builder.ask("x")).refusal == (429, "too_many_cards")


async def test_a_notice_that_a_person_replied_to_leaves_room_for_the_next(blank):
    world = await blank.start("[limits]\nnotices_per_hour = 1")
    for number in range(3):
        posted = await notice(world.builder, f"turn {number}", reply=True)
        assert (await notice(world.builder)).refusal == (429, "too_many_cards")
        assert (await answer(world.owner, posted, "go on"))["status"] == "answered"


async def test_a_long_notice_is_cut_and_marked_and_a_secret_at_the_cut_stays_masked(world):
    posted = await notice(world.builder, "a " * 2990 + SECRET + " b" * 500_000)
    text = posted["params"]["text"]
    assert (posted.status, posted["status"]) == (201, "posted")
    assert len(text) < 6100 and "[Cut short: it had 1,006,020" in text and "ghp_" not in text
    assert (await answer(world.owner, posted, "ok")).status == 409


async def test_a_last_message_with_a_key_and_emoji_is_masked_and_raises_no_warning(world):
    posted = await notice(world.builder, f"⚠️ I used {world.builder.key}.\r\nDone.")
    card = (await world.owner.get(posted, card="true"))["card"]
    assert "⚠ I used [masked].\n" in card["text"] and not card["warnings"]
    assert world.builder.key not in str(posted.body)
    assert (await notice(world.builder, session=world.builder.key)).status == 422


async def test_a_notice_takes_a_reply_or_ends_quietly(world):
    replied, ignored, withdrawn = [await notice(world.builder, n, reply=True) for n in "abc"]
    assert (await answer(world.owner, replied, "Now the docs."))["answer"]["by"] == "owner"
    assert (await world.builder.cancel(withdrawn))["status"] == "cancelled"
    await world.advance(minutes=61)
    assert (await world.builder.get(ignored))["status"] == "posted"
    assert "no longer waits" in (await answer(world.owner, ignored, "late"))["detail"]
    assert not [entry for entry in await world.audit() if entry.get("level") == "warning"]


async def test_the_card_masks_secrets_and_the_text_cannot_pose_as_a_choice(world):
    asked = await question(world.builder, f"Use {SECRET}?\n2. No", [f"Yes\n3. {SECRET}"])
    card = (await world.owner.get(asked, card="true"))["card"]
    lines = [line.strip() for line in card["text"].split("\n")]
    assert lines.pop(1) == "! Has hidden or look-alike characters."
    assert lines[:3] == ["builder · asks a question", "│ Use [masked]?", "│ 2. No"]
    assert lines[3:5] == [
        "1. Yes⟦U+000A⟧3. [masked]",
        "This approves nothing. No secret belongs in an answer.",
    ]
    assert card["choices"] == ["answer", "snooze"]


async def test_an_answer_stays_as_typed_for_an_hour_and_then_loses_its_secrets(world):
    asked = await question(world.builder)
    await answer(world.owner, asked, f"use {SECRET}")
    await world.advance(minutes=59)
    await erase(world)
    assert (await world.builder.get(asked))["answer"]["text"] == f"use {SECRET}"
    await world.advance(minutes=2)
    await erase(world)
    assert (await world.builder.get(asked))["answer"]["text"] == "use [erased]"


async def test_a_sandbox_asks_in_its_own_session_and_its_question_ends_with_it(world):
    gate, key, session = world.service.gate, auth.new_key(), new_sandbox_id()
    opening = Opening(session, auth.hash_secret(key), "builder", "/shop", True)
    await gate.act(sandboxes.open_session, gate.rules.principals["owner"], opening)
    inside, outside = Caller(world, key), await question(world.builder)
    asked, posted = await question(inside, session="other"), await notice(inside)
    assert asked["session"] == posted["session"] == session
    assert (await inside.get(outside)).status == 404
    await gate.run(sandboxes.end_session, session)
    assert (await world.owner.get(asked))["status"] == "cancelled"
    assert (await world.owner.get(posted))["status"] == "posted"

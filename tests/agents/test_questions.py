"""The command, the SDK and the MCP tools, against a real service."""

import asyncio

import pytest

from sayso import AsyncSayso, Expired, Invalid, Sayso
from tests.agents.served import soon
from tests.agents.test_mcp import host, said


def waiting(saysod, text):
    items = saysod.api("owner", "GET", "/v1/requests?status=pending&kind=all")["items"]
    return [each["id"] for each in items if each["params"].get("text") == text]


async def answer(saysod, asked, **body):
    [request_id] = await soon(lambda: waiting(saysod, asked))
    saysod.api("owner", "POST", f"/v1/requests/{request_id}/answer", body)


def test_the_command_prints_the_answer_alone_and_as_it_was_typed(saysod):
    asking = saysod.spawn("question", "Which?", "--choice", "A", "--choice", "B")
    request_id, typed = asking.request_id(), "B,\u00a0but\nlater 👩‍💻"
    listed = saysod.sayso("pending", approver="owner")
    assert request_id in listed.stderr and request_id not in listed.stdout
    assert saysod.sayso("answer", request_id, typed, approver="owner").returncode == 0
    done = asking.finish()
    assert (done.returncode, done.stdout) == (0, typed + "\n")


def test_the_command_exits_75_with_no_answer_and_a_notice_returns_at_once(saysod):
    unanswered = saysod.spawn("question", "Anyone?", "--ttl", "1s")
    told = saysod.sayso("notify", "-", stdin="All done.\n", env={"SAYSO_SESSION": "night"})
    posted = saysod.get(told.stdout.strip())
    assert (posted["params"]["text"], posted["session"]) == ("All done.", "night")
    done = unanswered.finish()
    assert (done.returncode, done.stdout) == (75, "") and "no answer" in done.stderr


async def test_the_sdk_asks_and_notifies_and_withdraws_what_it_abandons(saysod):
    gate, blocking = (each(saysod.url, saysod.key("builder")) for each in (AsyncSayso, Sayso))
    asking = asyncio.create_task(asyncio.to_thread(blocking.question, "Colour?", ["red", "blue"]))
    replying = asyncio.create_task(gate.notify("Done.", reply=True))
    abandoned = asyncio.create_task(gate.question("Never mind?"))
    await answer(saysod, "Colour?", chosen=[2])
    await answer(saysod, "Done.", text="Next.")
    given = await asking
    assert (given.text, given.by, given.chosen) == ("blue", "owner", (2,))
    assert (await replying).text == "Next." and await gate.notify("Bye.") is None
    await soon(lambda: waiting(saysod, "Never mind?"))
    abandoned.cancel()
    await asyncio.wait([abandoned])
    assert not waiting(saysod, "Never mind?")
    with pytest.raises(Expired):
        await gate.question("Quick?", ttl_seconds=0.01)
    with pytest.raises(Invalid, match="ValueError"):
        await gate.notify(ValueError("not text"))


async def test_a_model_that_is_denied_is_told_to_ask_and_gets_its_answer(saysod):
    async with host(saysod, "--wait", "0") as client:

        async def call(tool, **arguments):
            return said(await client.call_tool(tool, arguments))

        denied = await call("ask", action="stuck", params={}, reason="r")
        saysod.decide(denied["id"], "deny")
        assert "ask a question instead" in (await call("wait", id=denied["id"]))["detail"]
        asked = await call("question", text="What then?", choices=["Stop"])
        assert asked["status"] == "pending"
        await answer(saysod, "What then?", text="Use staging.")
        assert (await call("wait", id=asked["id"]))["answer"] == "Use staging."
        assert (await call("notify", text="Done."))["status"] == "posted"

import asyncio
import enum
import signal
import sys
from pathlib import Path

import pytest

from sayso import AsyncSayso, Cancelled, Denied, Expired, Invalid, NotSent, Sayso, Unreachable
from tests.agents.served import asked, cancel, pending, soon
from tests.support.process import Process, free_port


@pytest.fixture
def gate(saysod):
    return AsyncSayso(saysod.url, saysod.key("builder"))


async def test_each_ending_is_its_own_error(saysod, gate):
    denied, cancelled, expired = (
        asyncio.create_task(gate.ask(action, reason="r", ttl_seconds=ttl))
        for action, ttl in (("no", None), ("gone", None), ("late", 1))
    )
    lost = asyncio.create_task(
        AsyncSayso(f"http://127.0.0.1:{free_port()}", "k").ask("a", reason="r")
    )
    saysod.decide(await asked(saysod, "no"), "deny", note="not today")
    cancel(saysod, await asked(saysod, "gone"))
    errors = await asyncio.gather(denied, cancelled, expired, lost, return_exceptions=True)
    assert [type(error) for error in errors[:3]] == [Denied, Cancelled, Expired]
    assert isinstance(errors[3], Unreachable)
    assert errors[0].note == "not today"


async def test_a_block_gets_the_edit_and_its_failure_is_reported_without_its_text(saysod):
    gate, seen = Sayso(saysod.url, saysod.key("builder")), []

    def act():
        with gate.approved("edit", {"n": 9}, reason="r", editable=True) as approval:
            seen.extend([approval, saysod.get(approval.id)["redeemed_at"]])
            raise KeyError("hunter2")

    acting = asyncio.create_task(asyncio.to_thread(act))
    saysod.decide(await asked(saysod, "edit"), params={"n": 1})
    with pytest.raises(KeyError):
        await acting
    approval, redeemed_at = seen
    assert redeemed_at and approval.params == {"n": 1}
    assert approval.token not in repr(approval)
    outcome = saysod.get(approval.id)["outcome"]
    assert (outcome["succeeded"], outcome["note"]) == (False, "KeyError")


async def test_a_function_runs_with_the_arguments_that_were_shown(saysod, gate):
    @gate.gated("pay", reason="r", unbound=["db"])
    async def pay(db, to, /, *rest, amount=5.0, **more):
        return db, to, rest, amount, more

    db, to = object(), ["ana"]
    paying = asyncio.create_task(pay(db, to, 2, memo="m"))
    request_id = await asked(saysod, "pay")
    to.append("eve")
    shown = saysod.decide(request_id)["params"]
    assert shown == {"to": ["ana"], "rest": [2], "amount": 5, "more": {"memo": "m"}}
    assert await paying == (db, ["ana"], (2,), 5.0, {"memo": "m"})
    assert saysod.get(request_id)["outcome"]["succeeded"] is True


@pytest.mark.parametrize(
    "value", [Path("x"), (1,), {1: 2}, [float("nan")], b"x", enum.StrEnum("E", "a").a]
)
def test_a_value_that_is_not_json_is_refused(gate, value):
    with pytest.raises(Invalid, match=r"params\.value"):
        gate.gated("odd", reason="r")(lambda value: pytest.fail("it ran"))(value)


async def test_cancelling_a_task_cancels_only_a_request_that_it_created(saysod, gate):
    theirs = saysod.ask("shared")["id"]
    tasks = [asyncio.create_task(gate.ask(action, reason="test")) for action in ("shared", "own")]
    mine = await asked(saysod, "own")
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert [saysod.get(each)["status"] for each in (theirs, mine)] == ["pending", "cancelled"]


async def test_ctrl_c_cancels_the_request(saysod):
    code = "import sayso; sayso.Sayso().ask('ctrl-c', reason='r')"
    child = saysod.spawn(command=[sys.executable, "-c", code])
    request_id = await asked(saysod, "ctrl-c")
    child.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in child.finish().stderr
    assert saysod.get(request_id)["status"] == "cancelled"


async def test_hundreds_of_waits_do_not_queue(saysod, gate):
    tasks = [asyncio.create_task(gate.ask("many", {"n": n}, reason="r")) for n in range(200)]
    await soon(lambda: len(pending(saysod, "many")) == 200)
    newest = saysod.decide(pending(saysod, "many")[0]["id"])
    assert (await tasks[newest["params"]["n"]]).id == newest["id"]
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert pending(saysod, "many") == []


async def test_a_send_gives_its_result_or_says_that_it_failed(saysod, gate):
    async def send(text):
        sending = asyncio.create_task(gate.send("status", {"text": text}, reason="r"))
        saysod.decide(await asked(saysod, "send.status"))
        return await sending

    assert await send("up") == 41
    with pytest.raises(NotSent):
        await send("bad")


@pytest.mark.parametrize("action", ["send.status", "Send.status", "SEND.Status"])
async def test_a_send_in_any_case_is_refused_where_a_token_is_expected(saysod, gate, action):
    params, terms = {"text": "unasked"}, {"reason": "r", "ttl_seconds": 1}
    with pytest.raises(Invalid, match="Use `send`"):
        await gate.ask(action, params, **terms)
    with pytest.raises(Invalid, match="Use `send`"):
        async with gate.approved(action, params, **terms):
            pass
    assert not pending(saysod, action)


def test_the_command_never_calls_a_delivered_send_unsent(saysod):
    asking = saysod.spawn("ask", "Send.Status", "--params", '{"text": "cased"}', "--reason", "r")
    id = saysod.decide(asking.request_id())["id"]
    assert asking.finish().stdout == "41\n"
    redeemed = saysod.sayso("redeem", id)
    assert (redeemed.returncode, "This one is sent" in redeemed.stderr) == (2, True)


def test_importing_the_package_loads_nothing_else():
    code = "import sys; was = set(sys.modules); import sayso; print(*set(sys.modules) - was)"
    assert Process([sys.executable, "-c", code]).finish().stdout == "sayso\n"

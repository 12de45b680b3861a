"""How much one agent's heavy calls slow another agent, under the default limits."""

import asyncio
import json
import multiprocessing
import time
from contextlib import suppress

from bench.wire import Connection, quantile
from tests.support.process import PEOPLE, Saysod

LOOPS, SECONDS, A_SECOND = 3, 8, 4  # at this pace, the quiet agent stays within its own limits
RULES = """
[principals.heavy]
kind = "agent"
[[policies]]
action = "tool.Bash"
command = ["git status", "ls *"]
then = "allow"
[[policies]]
action = "write"
then = "allow"
"""
ASKS = {
    "3.9 MB asks full of newlines": ("write", {"text": "\n" * 1_950_000}),
    "3.9 MB asks of plain text": ("write", {"text": "word " * 780_000}),
    "asks of 9,999 numbers": ("write", {"numbers": [n / 7 for n in range(9999)]}),
    "a pipeline of 5,000 commands": ("tool.Bash", {"input": {"command": "a|" * 4999 + "a"}}),
}


def _ask(action, params):
    return json.dumps({"action": action, "params": params, "reason": "bench"}).encode()


def _loop(port, key, call):
    """In a process of its own, so that its work is not in the quiet agent's timings."""

    async def forever():
        while True:
            connection = await Connection.to(port)
            with suppress(ConnectionError):
                while True:
                    await connection.exchange(call[0], call[1], key, call[2])

    asyncio.run(forever())


async def _timings(gate):
    """On a schedule, so that a stall is counted for as long as it lasts."""
    key, body = gate.key("builder"), _ask("tool.Bash", {"input": {"command": "git status"}})

    async def one(number):
        await asyncio.sleep(number / A_SECOND)
        sent, connection = time.perf_counter(), await Connection.to(gate.port)
        await connection.call("POST", "/v1/requests", key, body)
        connection.close()
        return (connection.answered_at - sent) * 1000

    return await asyncio.gather(*map(one, range(SECONDS * A_SECOND)))


async def _beside(gate, call):
    spawn = multiprocessing.get_context("spawn")
    arguments = (gate.port, gate.key("heavy"), call)
    loops = [spawn.Process(target=_loop, args=arguments) for _ in range(LOOPS)]
    for loop in loops:
        loop.start()
    try:
        await asyncio.sleep(1)
        return await _timings(gate)
    finally:
        for loop in loops:
            loop.kill()


async def neighbours(folder):
    for number, name in enumerate([*ASKS, "reads of one 3.9 MB request"]):
        with Saysod(folder / str(number), PEOPLE + RULES) as gate:
            if name in ASKS:
                call = ("POST", "/v1/requests", _ask(*ASKS[name]))
            else:
                huge = json.loads(_ask(*ASKS["3.9 MB asks full of newlines"]))
                made = gate.api("heavy", "POST", "/v1/requests", huge)
                call = ("GET", f"/v1/requests/{made['id']}?card=true", None)
            quiet, busy = await _timings(gate), await _beside(gate, call)
        before, after = quantile(quiet, 0.5), quantile(busy, 0.5)
        yield (
            f"Another agent's ask, beside {LOOPS} loops of {name}",
            f"median {after:.1f} ms against {before:.1f} ms: {after / before:.1f} times; "
            f"slowest {max(busy):.0f} ms",
        )

"""A session's pages and the morning report as calls pile up, and what a session costs a call."""

import asyncio
import time
from datetime import timedelta

import aiohttp

from bench.scale import index, median_time
from bench.servers import Sayso
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from sayso_gate.action import Action
from sayso_gate.approval import tokens
from sayso_gate.approval.asking import Ask, ask
from sayso_gate.morning.activity import Activity
from sayso_gate.morning.schedule import Schedule
from sayso_gate.sessions.records import session_id
from sayso_gate.view import View

ALLOWED = '[[policies]]\naction = "tool.*"\nthen = "allow"\n'
FILES = 2000


def _call(number):
    """One call in four is an edit."""
    if number % 4:
        return Action.of("tool.Bash", {"input": {"command": f"grep -n {number} a"}, "cwd": "/shop"})
    edit = {"file_path": f"src/{number // 4 % FILES}.py", "old_string": "a", "new_string": "b"}
    return Action.of("tool.Edit", {"input": edit, "cwd": "/shop"})


async def _make_calls(gate, session, count):
    """Through the gate's own rules. Returns the processor time of one, in microseconds."""
    async with open_home(Home(gate.home)) as home:
        builder = home.gate.rules.principals["builder"]

        async def one(number):
            asked = Ask(_call(number), "", session=session, project="/shop")
            request = (await home.gate.act(ask, builder, asked)).request
            await home.gate.run(tokens.spend, "builder", request, request.action)

        began = time.process_time()
        for first in range(0, count, 1000):
            await asyncio.gather(*map(one, range(first, first + 1000)))
        return (time.process_time() - began) / count * 1e6


async def _time_report(gate):
    async with open_home(Home(gate.home)) as home:
        activity, now = (
            Activity(View(home.gate, home.gate.rules.principals["owner"])),
            home.gate.store.now(),
        )
        began = time.perf_counter()
        await activity.read(Schedule("", now, now - timedelta(days=1)), now)
        assert "10,000 calls" in activity.sections[0].lines[0]
        return f"{time.perf_counter() - began:.2f} s"


async def sessions(folder):
    gate = Sayso(folder / "sessions", ALLOWED)
    inside = await _make_calls(gate, "10,000", 10_000)
    yield "Making the morning report of 10,000 calls", await _time_report(gate)
    outside = await _make_calls(gate, None, 10_000)
    yield "An allowed call, in a session and in none", f"{inside:.0f} and {outside:.0f} µs of CPU"
    for count in (1000, 100_000):
        await _make_calls(gate, f"{count:,}", count)
    await index(gate)
    with gate:
        link = gate.saysod("login", "owner").strip()
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
            base = str((await http.post(link)).url)
            for name in ("1,000", "10,000", "100,000"):
                page = f"{base}sessions/{session_id('builder', name)}"
                yield f"The page of a session of {name} calls", await median_time(http, page)
                yield "The same, only what a person saw", await median_time(http, page + "?asked")
            yield "The list that holds all three", await median_time(http, f"{base}sessions")

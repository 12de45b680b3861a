"""A store with a million past and 100,000 pending requests, and 10,000 that expire together."""

import asyncio
import sqlite3
import time
from contextlib import closing
from datetime import timedelta
from statistics import median

import aiohttp

from bench.servers import Sayso, params
from bench.throughput import in_turns
from bench.wire import Connection, quantile
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from sayso_gate.action import Action
from sayso_gate.approval.asking import Ask, ask
from sayso_gate.approval.deciding import Answer, Verdict, decide

PAST, PENDING, EXPIRING = 1_000_000, 100_000, 10_000
_ANY_PENDING = "SELECT 1 FROM requests WHERE status = 'pending' LIMIT 1"


async def fill(gate, count, *, approved, expire_in=None):
    """Through the gate's own rules, and without HTTP."""
    async with open_home(Home(gate.home)) as home:
        people = home.gate.rules.principals
        deadline = expire_in and home.store.now() + expire_in

        async def one(tx):
            ttl = deadline and deadline - tx.now
            made = await ask(
                tx, people["builder"], Ask(Action.of("deploy", params()), "r", ttl=ttl)
            )
            return made.request.id

        for _ in range(count // 1000):
            ids = await asyncio.gather(*(home.gate.run(one) for _ in range(1000)))
            yes = Answer(Verdict.APPROVE, "api")
            await asyncio.gather(
                *(home.gate.act(decide, people["owner"], i, yes) for i in ids if approved)
            )
        return deadline


async def _inbox(gate):
    link = gate.saysod("login", "owner").strip()
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        base = str((await http.post(link)).url)
        for name, path in (
            ("Pending", ""),
            ("History", "history"),
            ("A search", "history?q=nowhere"),
        ):
            times = []
            for _ in range(9):
                began = time.perf_counter()
                await (await http.get(base + path, raise_for_status=True)).read()
                times.append(time.perf_counter() - began)
            yield f"Inbox, {name}, with that store", f"{median(times) * 1000:.0f} ms"


async def million(folder):
    full = Sayso(folder / "full")
    await fill(full, PAST, approved=True)
    await fill(full, PENDING, approved=False)
    starts = []
    for _ in range(5):
        starts.append(full.timed_start())
        full.stop()
    yield "Start to ready, with a million past and 100,000 pending", f"{median(starts):.2f} s"
    began = time.perf_counter()
    entries = int(full.saysod("audit", "verify").split("Checkpoint: ")[1].split(":")[0])
    yield f"`audit verify` of {entries:,} entries", f"{time.perf_counter() - began:.1f} s"
    with full, Sayso(folder / "empty") as empty:
        async for row in _inbox(full):
            yield row
        rate, empty_rate = await in_turns([full, empty], 32)
    yield (
        "Throughput with that store",
        f"{rate:,.0f} a second: {rate / empty_rate:.0%} of an empty one's",
    )


async def expiry(folder):
    gate = Sayso(folder / "expiry")
    deadline = await fill(gate, EXPIRING, approved=False, expire_in=timedelta(seconds=8))
    with gate:
        connection, times = await Connection.to(gate.port), []
        await asyncio.sleep(deadline.timestamp() - time.time())
        pending = True
        while pending:
            began = time.perf_counter()
            await gate.approve(connection, await gate.create(connection))
            times.append(time.perf_counter() - began)
            # The API leaves out what is overdue, whether or not it has been ended yet.
            with closing(sqlite3.connect(gate.home / "sayso.db")) as store:
                pending = store.execute(_ANY_PENDING).fetchall()
        took = time.time() - deadline.timestamp()
    slowest = quantile(times, 1) * 1000
    yield (
        "10,000 expiring together",
        f"all ended in {took:.1f} s; slowest lifecycle meanwhile {slowest:.0f} ms",
    )

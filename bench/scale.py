"""A store with a million past and 100,000 pending requests, and 10,000 that expire together."""

import asyncio
import json
import sqlite3
import time
from contextlib import closing
from datetime import timedelta
from statistics import median

import aiohttp

from bench.servers import Sayso, params
from bench.throughput import in_turns
from bench.wire import Connection, quantile
from sayso_adapters.store.compression import as_text
from sayso_adapters.store.ids import LAST_ID
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from sayso_gate.action import Action
from sayso_gate.approval.asking import Ask, ask
from sayso_gate.approval.deciding import Answer, Verdict, decide

PAST, PENDING, EXPIRING = 1_000_000, 100_000, 10_000
USUAL = 10_000  # past requests, for a search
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


async def median_time(http, url, **options):
    times = []
    for _ in range(9):
        began = time.perf_counter()
        await (await http.get(url, raise_for_status=True, **options)).read()
        times.append(time.perf_counter() - began)
    return f"{median(times) * 1000:.0f} ms"


async def _reads(gate):
    link = gate.saysod("login", "owner").strip()
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        base = str((await http.post(link)).url)
        pages = {"Pending": "", "History": "history", "a search": "history?q=deploy web"}
        for name, path in pages.items():
            yield f"Inbox, {name}, with that store", await median_time(http, base + path)
    for name, took in (await _search_times(gate)).items():
        yield f"Search, {name}", took


async def _search_times(gate):
    url, key = f"http://127.0.0.1:{gate.port}/v1/requests", f"Bearer {gate.approver}"
    async with aiohttp.ClientSession(headers={"Authorization": key}) as http:
        searches = _searches(gate).items()
        return {name: await median_time(http, url, params=query) for name, query in searches}


def _searches(gate):
    with closing(sqlite3.connect(gate.home / "sayso.db")) as store:
        [(body,)] = store.execute("SELECT body FROM requests ORDER BY id LIMIT 1 OFFSET 1000")
    old = json.loads(as_text(body))
    return {
        "a word in every request": {"q": "deploy"},
        "a word in one old request": {"q": old["action"]["params"]["build"]},
        "no match": {"q": "deploy nowhere"},
        "a common word, of an agent that never asked": {"q": "deploy", "agent": "other"},
        "a common word and a rare outcome": {"q": "deploy", "status": "denied"},
        "common words that never meet": {"q": "deploy owner", "status": "pending"},
        "a common word, among the oldest": {"q": "deploy", "until": old["created_at"]},
    }


async def index(gate):
    """All at once, as after an upgrade."""
    store = gate.home / "sayso.db"
    size, began = store.stat().st_size, time.process_time()
    async with open_home(Home(gate.home)) as home:
        while await home.store.indexer.catch_up(LAST_ID, 60):
            pass
    took, count = time.process_time() - began, PAST + PENDING
    with closing(sqlite3.connect(store)) as connection:
        [(added,)] = connection.execute("SELECT SUM(pgsize) FROM dbstat WHERE name LIKE '%search%'")
    return f"{took:.0f} s of CPU; {added / count:.0f} bytes a request, beside {size / count:,.0f}"


async def search(folder):
    times = []
    for count in (USUAL, USUAL * 10):
        gate = Sayso(folder / f"search{count}")
        await fill(gate, count, approved=True)
        await fill(gate, count // 10, approved=False)
        await index(gate)
        with gate:
            times.append(await _search_times(gate))
    for name, usual in times[0].items():
        yield f"Search of {USUAL:,} and of ten times that, {name}", f"{usual} and {times[1][name]}"


async def million(folder):
    full = Sayso(folder / "full")
    await fill(full, PAST, approved=True)
    await fill(full, PENDING, approved=False)
    yield "Indexing a million past and 100,000 pending for search", await index(full)
    starts = []
    for _ in range(5):
        starts.append(full.timed_start())
        full.stop()
    yield "Start to ready, with a million past and 100,000 pending", f"{median(starts):.2f} s"
    began = time.perf_counter()
    entries = int(full.saysod("audit", "verify").split("Checkpoint: ")[1].split(":")[0])
    yield f"`audit verify` of {entries:,} entries", f"{time.perf_counter() - began:.1f} s"
    with full, Sayso(folder / "empty") as empty:
        async for row in _reads(full):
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

"""Lifecycles a second, beside onedoor, and memory over a soak."""

import asyncio
import os
import signal
import time
from pathlib import Path
from statistics import median

from bench.chart import chart
from bench.servers import Sayso, onedoor
from bench.wire import Connection

ROUNDS, SECONDS = 7, 2
CHART = Path("docs/speed.svg")


async def lifecycles(server, clients, seconds):
    connections = [await Connection.to(server.port) for _ in range(clients)]
    began = time.perf_counter()

    async def client(connection):
        done = 0
        while time.perf_counter() < began + seconds:
            await server.approve(connection, await server.create(connection))
            done += 1
        connection.close()
        return done

    return sum(await asyncio.gather(*map(client, connections))) / (time.perf_counter() - began)


async def in_turns(servers, clients):
    """The median rate of each. They take turns, so that a busy moment does not favour one."""
    for server in servers:
        await lifecycles(server, clients, 1)
    rounds = [[await turn(each, servers, clients) for each in servers] for _ in range(ROUNDS)]
    return [median(rates) for rates in zip(*rounds, strict=True)]


async def turn(server, servers, clients):
    """The others are paused, or the indexing that a busy gate puts off would slow this one."""
    others = [each.process for each in servers if each is not server]
    for process in others:
        process.send_signal(signal.SIGSTOP)
    try:
        return await lifecycles(server, clients, SECONDS)
    finally:
        for process in others:
            process.send_signal(signal.SIGCONT)


async def compare(folder):
    with (folder / "probe").open("wb", buffering=0) as probe:
        began = time.perf_counter()
        for _ in range(200):
            probe.write(bytes(4096))
            os.fdatasync(probe.fileno())
        yield "One sync of this disk", f"{(time.perf_counter() - began) * 5:.2f} ms"
    rates = {}
    for clients in (32, 1):
        with Sayso(folder / f"sayso{clients}") as ours, onedoor(folder / f"peer{clients}") as peer:
            rate, peers = rates[clients] = await in_turns([ours, peer], clients)
        name = f"Lifecycles a second, {clients} at a time"
        yield name, f"{rate:,.0f} against onedoor's {peers:,.0f}: {rate / peers:.2f} times"
    CHART.write_text(chart(rates))


async def soak(folder):
    with Sayso(folder / "soak") as gate:
        sizes, done = [], 0
        for _ in range(10):
            done += await lifecycles(gate, 8, 60) * 60
            sizes.append(f"{gate.megabytes():.0f}")
    yield f"Memory after each minute of a soak of {done:,.0f} lifecycles", f"{', '.join(sizes)} MB"

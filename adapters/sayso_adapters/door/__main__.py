"""Forks a door for each sandbox, so that no traffic can hold up the gate.

A door takes longer to load than a sandbox to start, so this process loads it once. It sees no
traffic and no secret. Its standard input is a socket on which the gate sends each Order. One to
start comes with the door's own socket to the gate, and then with its listening sockets.
"""

import asyncio
import gc
import os
import signal
import socket
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import uvloop
from msgspec import json

from sayso_adapters.door.attachment import Setup
from sayso_adapters.door.gate_client import GateClient
from sayso_adapters.door.protocol import LONGEST_LINE, Order
from sayso_adapters.door.proxy import Door
from sayso_adapters.linux import sockets

# For the calls that are open to be told why, or to finish a write.
LAST_SECONDS = 1


def main() -> None:
    orders = socket.socket(fileno=sys.stdin.fileno())
    pids: dict[int, int] = {}  # none is reaped before its SIGKILL, so none can be another's
    gc.freeze()
    while True:
        message, given = sockets.receive_now(orders)
        order = json.decode(message, type=Order)
        if order.signal is None:
            if (pid := os.fork()) == 0:
                os.dup2(os.open(os.devnull, os.O_RDONLY), orders.detach())  # it gets no orders
                _become_door(given[0], given[1:])
            pids[order.door] = pid
        else:
            os.kill(pids[order.door], order.signal)
            if order.signal == signal.SIGKILL:
                os.waitpid(pids.pop(order.door), 0)
        for each in given:
            each.close()


def _become_door(link: socket.socket, listeners: Sequence[socket.socket]) -> NoReturn:
    try:
        uvloop.run(_serve(link, listeners))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


async def _serve(link: socket.socket, listeners: Sequence[socket.socket]) -> None:
    reader, writer = await asyncio.open_connection(sock=link, limit=LONGEST_LINE)
    gate = GateClient()
    door = Door(json.decode(await reader.readline(), type=Setup), gate)
    listening = asyncio.create_task(gate.listen(reader, writer))
    serving = asyncio.create_task(door.serve(listeners))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, serving.cancel)
    await asyncio.wait((listening, serving), return_when=asyncio.FIRST_COMPLETED)
    serving.cancel()
    await door.permits.settle()
    if door.connections:
        await asyncio.wait(door.connections, timeout=LAST_SECONDS)


if __name__ == "__main__":
    with suppress(ConnectionError):  # the gate has ended, which each door sees for itself
        main()

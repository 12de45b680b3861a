"""The door's own process, one for each sandbox, so that no traffic can hold up the gate.

Its standard input is a socket to the gate. It starts before its sandbox does, and waits there for
one byte that carries its listening sockets, and then for its Setup.
"""

import asyncio
import gc
import signal
import socket
import sys

import uvloop
from msgspec import json

from sayso_adapters.door.attachment import Setup
from sayso_adapters.door.gate_client import GateClient
from sayso_adapters.door.protocol import LONGEST_LINE
from sayso_adapters.door.proxy import Door
from sayso_adapters.linux import sockets

# For the calls that are open to be told why, or to finish a write.
LAST_SECONDS = 1


async def main() -> None:
    link = socket.socket(fileno=sys.stdin.fileno())
    gc.freeze()
    try:
        _, listeners = await sockets.receive(link, 1)
    except ConnectionError:
        return  # the gate has ended, and no sandbox came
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
    link.shutdown(socket.SHUT_WR)  # so that the gate need not wait while Python unloads


if __name__ == "__main__":
    uvloop.run(main())

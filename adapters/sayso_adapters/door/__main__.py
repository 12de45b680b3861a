"""The door's own process, one for each sandbox, so that no traffic can hold up the gate.

Its standard input is a socket to the gate. Its arguments are the numbers of its listening sockets.
"""

import asyncio
import gc
import signal
import socket
import sys

import uvloop
from msgspec import json

from sayso_adapters.door.gate_client import GateClient
from sayso_adapters.door.protocol import LONGEST_LINE, Setup
from sayso_adapters.door.proxy import Door

# For the calls that are open to be told why, or to finish a write.
LAST_SECONDS = 1


async def main() -> None:
    link = socket.socket(fileno=sys.stdin.fileno())
    reader, writer = await asyncio.open_connection(sock=link, limit=LONGEST_LINE)
    gate = GateClient()
    door = Door(json.decode(await reader.readline(), type=Setup), gate)
    gc.freeze()
    listening = asyncio.create_task(gate.listen(reader, writer))
    listeners = [socket.socket(fileno=int(number)) for number in sys.argv[1:]]
    serving = asyncio.create_task(door.serve(listeners))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, serving.cancel)
    await asyncio.wait((listening, serving), return_when=asyncio.FIRST_COMPLETED)
    serving.cancel()
    await door.permits.settle()
    if door.connections:
        await asyncio.wait(door.connections, timeout=LAST_SECONDS)


if __name__ == "__main__":
    uvloop.run(main())

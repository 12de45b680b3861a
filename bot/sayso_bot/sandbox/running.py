"""Runs a command in a planned sandbox, with its ways to the gate and to the door."""

import asyncio
import signal
import socket
import subprocess
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso_adapters.linux import listeners
from sayso_adapters.linux.sandbox import Plan, Sandbox
from sayso_bot.sandbox.attaching import Attached
from sayso_bot.sandbox.relay import relaying

SOCKET = Path("/sayso/gate.sock")
STOPPED = 1  # the exit status after `stop`

Start = Callable[[Sandbox, socket.socket | None], subprocess.Popen[bytes]]
Serve = Callable[[socket.socket], Awaitable[None]]


def stop_signals() -> asyncio.Queue[int]:
    """From now on these signals wait here, so that nothing is left half done."""
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    return signals


def starting(command: Sequence[str]) -> Start:
    return lambda box, handover: box.start(command, handover=handover)


async def run_confined(
    plan: Plan,
    session: Attached,
    start: Start,
    signals: asyncio.Queue[int],
    *,
    stop: Awaitable[object] | None = None,
    servers: Mapping[tuple[str, int], Serve] | None = None,
) -> int:
    """Returns the exit status. Each of `servers` is given a listening socket at its address."""
    servers = servers or {}
    async with AsyncExitStack() as stack:
        # Not in TMPDIR: no work folder can hold /tmp, so no other sandbox can reach this socket.
        private = Path(stack.enter_context(TemporaryDirectory(prefix="sayso-sandbox-", dir="/tmp")))
        relay, address = private / SOCKET.name, session.address
        plan = replace(plan, shown={**plan.shown, SOCKET: relay}, ports=list(servers))
        await stack.enter_async_context(
            relaying(relay, address.url, address.certificate, session.key)
        )
        ours, theirs = map(stack.enter_context, socket.socketpair())
        process = start(Sandbox(plan), theirs if servers else None)
        stack.callback(process.kill)
        theirs.close()
        found = await asyncio.to_thread(listeners.receive, ours, len(servers))
        for serve, listener in zip(servers.values(), found, strict=False):
            stack.callback(asyncio.ensure_future(serve(stack.enter_context(listener))).cancel)
        return await _until_over(process, signals, stop)


async def _until_over(
    process: subprocess.Popen[bytes], signals: asyncio.Queue[int], stop: Awaitable[object] | None
) -> int:
    ended = asyncio.create_task(asyncio.to_thread(process.wait))
    signalled = asyncio.create_task(signals.get())
    stopped = asyncio.ensure_future(stop or asyncio.Event().wait())
    done, _ = await asyncio.wait((ended, signalled, stopped), return_when=asyncio.FIRST_COMPLETED)
    process.kill()
    signalled.cancel()
    stopped.cancel()
    status = await ended
    if signalled in done:
        return 128 + signalled.result()
    if stopped in done:
        return STOPPED
    return status if status >= 0 else 128 - status

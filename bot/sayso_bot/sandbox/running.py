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

from sayso_adapters.door.attachment import Pem, Setup
from sayso_adapters.linux import listeners, sockets
from sayso_adapters.linux.code_guard import package_folder
from sayso_adapters.linux.sandbox import Plan, Sandbox
from sayso_adapters.tasks import cancel
from sayso_bot.sandbox import door_environment
from sayso_bot.sandbox.attaching import Attached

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
    private: Sequence[Path],
    *,
    stop: Awaitable[object] | None = None,
    servers: Mapping[tuple[str, int], Serve] | None = None,
) -> int:
    """Returns the exit status. Each of `servers` is given a listening socket at its address."""
    servers, setup = servers or {}, None
    plan = replace(plan, ports=list(servers))
    if session.opened.has_door and not plan.network:
        plan, setup = _with_door(plan, session)
    async with AsyncExitStack() as stack:
        # Not in TMPDIR: no work folder can hold /tmp, so no other sandbox can reach this socket.
        own = Path(stack.enter_context(TemporaryDirectory(prefix="sayso-sandbox-", dir="/tmp")))
        relay = own / SOCKET.name
        plan = replace(plan, shown={**plan.shown, SOCKET: relay})
        calls = stack.enter_context(
            socket.create_server(str(relay), family=socket.AF_UNIX, backlog=1024)
        )
        relay.chmod(0o666)  # the command may run as another user
        relaying = asyncio.create_task(_relay_once_called(calls, session))
        stack.push_async_callback(cancel, relaying)
        ours, theirs = map(stack.enter_context, socket.socketpair())
        box = Sandbox(plan, private)
        process = start(box, theirs if plan.ports else None)
        stack.callback(process.kill)
        theirs.close()
        _compile_client()  # while bubblewrap is at work
        found = await asyncio.to_thread(listeners.receive, ours, len(plan.ports))
        for listener in found:
            stack.enter_context(listener)
        if len(found) < len(plan.ports):
            box.require_working()
        for serve, listener in zip(servers.values(), found, strict=False):
            stack.push_async_callback(cancel, asyncio.ensure_future(serve(listener)))
        staying = asyncio.create_task(session.stay(setup, found[len(servers) :]))
        stack.push_async_callback(cancel, staying)
        status = await _until_over(process, signals, [staying, relaying, *filter(None, [stop])])
        for task in (staying, relaying):
            if task.done() and not task.cancelled():
                task.result()  # it raises why the sandbox was ended
        return status


def _compile_client() -> None:
    """Inside it is read-only, so what an installer left uncompiled would compile at every call."""
    import compileall

    compileall.compile_dir(package_folder("sayso"), quiet=2)


async def _relay_once_called(calls: socket.socket, session: Attached) -> None:
    await sockets.readable(calls)
    from sayso_bot.sandbox.relay import relaying  # slow, so the sandbox does not wait for it

    async with relaying(calls, session.address.url, session.address.certificate, session.key):
        await asyncio.Event().wait()


def _with_door(plan: Plan, session: Attached) -> tuple[Plan, Setup]:
    authority, sites = session.authority or _own_authority(), session.opened.sites
    hosts = [*(model.host for model in session.models), *(h for s in sites for h in s.hosts)]
    places = {door_environment.PROXY: None, **door_environment.loopback_ports(hosts)}
    places = {port: place for port, place in places.items() if port not in plan.ports}
    plan = door_environment.with_door(plan, sites, authority.certificate)
    setup = Setup(authority.with_key, tuple(places.values()), session.models, session.chatter)
    return replace(plan, ports=[*plan.ports, *places]), setup


def _own_authority() -> Pem:
    from sayso_adapters.door.authority import new_authority  # slow, so the service usually does it

    return new_authority()


async def _until_over(
    process: subprocess.Popen[bytes],
    signals: asyncio.Queue[int],
    stops: Sequence[Awaitable[object]],
) -> int:
    ended = asyncio.create_task(asyncio.to_thread(process.wait))
    signalled = asyncio.create_task(signals.get())
    others = [signalled, *map(asyncio.ensure_future, stops)]
    done, _ = await asyncio.wait((ended, *others), return_when=asyncio.FIRST_COMPLETED)
    process.kill()
    for each in others:
        each.cancel()
    status = await ended
    if signalled in done:
        return 128 + signalled.result()
    if done != {ended}:
        return STOPPED
    return status if status >= 0 else 128 - status

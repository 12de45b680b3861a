"""The socket that sandboxes attach to. A session ends when its launcher goes, however it goes."""

import asyncio
import os
import socket
import sys
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from msgspec import MsgspecError, json

from sayso_adapters.door.attachment import ENDED, Hello, Setup, Welcome, socket_address
from sayso_adapters.door.authority import new_authority
from sayso_adapters.linux import sockets
from sayso_adapters.linux.identity import ABSTRACT, peer_uid
from sayso_adapters.store.engine import StoreError
from sayso_adapters.tasks import cancel
from sayso_bot.door.answering import Answering
from sayso_bot.door.process import Doors
from sayso_bot.runtime.service import Service
from sayso_config.errors import ConfigError
from sayso_gate import auth, sandboxes
from sayso_gate.errors import Refusal
from sayso_gate.launcher import Opened, operator_proof
from sayso_gate.records import Session
from sayso_gate.sessions import traces, tracking

HELLO_SECONDS = 5
MOST_UNKNOWN = 64  # connections that have yet to prove who they are
RENEW_SECONDS = 5
STOP_SECONDS = 0.25
COUNTS_SECONDS = 15 * 60


class Launchers:
    def __init__(self, service: Service) -> None:
        self._service, self._gate = service, service.gate
        self._attached: set[Answering] = set()  # a session has two while it attaches anew
        self._is_for_all_users = service.config.server.socket is not None
        self._unknown = asyncio.Semaphore(MOST_UNKNOWN)
        self.doors = Doors()
        self.tasks: set[asyncio.Task[None]] = set()

    async def accept(self, listener: socket.socket) -> None:
        while True:
            await self._unknown.acquire()
            await sockets.readable(listener)
            try:
                launcher = listener.accept()[0]
            except OSError:
                self._unknown.release()
                await asyncio.sleep(0.1)
                continue
            self.tasks.add(task := asyncio.create_task(self._attend(launcher)))
            task.add_done_callback(self.tasks.discard)

    async def keep_sessions(self) -> None:
        """Renews the attached sessions, and ends those whose launcher left during an outage."""
        counted_at = time.monotonic()
        while True:
            await asyncio.sleep(RENEW_SECONDS)  # by now, a launcher that lives has attached again
            with suppress(StoreError):
                if self._attached:
                    session_ids = [each.session.id for each in self._attached]
                    await self._gate.run(sandboxes.keep_open, session_ids)
                store = self._service.store
                for session in await store.state.ended(Session, store.now(), 100):
                    await self._gate.run(sandboxes.end_if_abandoned, session.id)
                if time.monotonic() > counted_at + COUNTS_SECONDS:
                    counted_at = time.monotonic()
                    for answering in list(self._attached):
                        await answering.log_counts()

    async def _attend(self, launcher: socket.socket) -> None:
        with launcher, suppress(OSError, MsgspecError, StoreError):
            launcher.setblocking(False)
            try:
                if not (self._is_for_all_users or peer_uid(launcher) in (0, os.geteuid())):
                    return
                hello, admitted = await asyncio.wait_for(self._greet(launcher), HELLO_SECONDS)
            except Refusal as refusal:
                sockets.send(launcher, json.encode(Welcome(None, (refusal.code, refusal.detail))))
                return
            finally:
                self._unknown.release()
            if admitted is None:
                return
            session, opened = admitted
            watching = asyncio.create_task(self._hang_up_once_stopped(launcher, session))
            self._attached.add(answering := Answering(self._service, session))
            try:
                answering.count_refusals("gate_down", hello.refused_while_down)
                await answering.log_counts()
                if await self._run_door(launcher, opened, answering):
                    await self._gate.run(sandboxes.end_session, session.id)
                    await answering.log_counts()
                    sockets.send(launcher, ENDED)
            finally:
                self._attached.discard(answering)
                await cancel(watching)
                await answering.log_counts()

    async def _hang_up_once_stopped(self, launcher: socket.socket, session: Session) -> None:
        """Any replica may take a Stop. The launcher then attaches anew, and is refused."""
        with suppress(Refusal):
            while True:
                await asyncio.sleep(STOP_SECONDS)
                with suppress(StoreError):
                    await tracking.require_running(
                        self._gate.read_only(), session.agent, session.id
                    )
        with suppress(OSError):
            launcher.shutdown(socket.SHUT_RDWR)

    async def _greet(self, launcher: socket.socket) -> tuple[Hello, tuple[Session, Opened] | None]:
        message, unwanted = await sockets.receive(launcher)
        for each in unwanted:
            each.close()
        hello, gate = json.decode(message, type=Hello), self._gate
        if auth.same_secret(hello.credential, operator_proof(gate.server_key)):
            person = auth.THE_OPERATOR
        else:
            person = await self._service.keys.holder_of(hello.credential)
        if hello.changes:
            agent, name = hello.opening.agent, hello.opening.session
            await gate.act(traces.note_changes, person, agent, name, hello.changes)
            return hello, None
        return hello, await gate.act(sandboxes.open_session, person, hello.opening)

    async def _run_door(
        self, launcher: socket.socket, opened: Opened, answering: Answering
    ) -> bool:
        """Runs the door. Returns True once the launcher has gone, or False if the door ended first.

        Raises OSError if the launcher did not wait for its welcome. After that, and after False,
        the launcher attaches again and gets a new door.
        """
        authority = new_authority() if opened.has_door else None
        sockets.send(launcher, json.encode(Welcome(opened, authority=authority)))
        if opened.has_door:
            await self.doors.prepare()
        try:
            message, listeners = await sockets.receive(launcher)
        except ConnectionError:
            return True
        gone = asyncio.Event()
        with ExitStack() as stack:
            for each in listeners:
                stack.enter_context(each)
            watching = asyncio.create_task(sockets.readable(launcher))
            watching.add_done_callback(lambda _: gone.set())
            try:
                await self.doors.run(json.decode(message, type=Setup), listeners, answering, gone)
                return gone.is_set()
            finally:
                watching.cancel()
                await asyncio.wait([watching])


@asynccontextmanager
async def taking_sandboxes(service: Service) -> AsyncIterator[None]:
    if sys.platform != "linux":
        yield
        return
    address, launchers = (
        socket_address(service.home.path, service.config.server.socket),
        Launchers(service),
    )
    file = None if address.startswith(ABSTRACT) else Path(address)
    with sockets.for_messages() as listener:
        try:
            if file:
                file.unlink(missing_ok=True)
            listener.bind(address)
            if file:
                file.chmod(0o666)  # whoever connects must show a key
        except OSError as error:
            raise ConfigError(f"cannot listen for sandboxes at {address!r}: {error}") from None
        listener.listen()
        listener.setblocking(False)
        jobs = [launchers.accept(listener), launchers.keep_sessions()]
        launchers.tasks.update(map(asyncio.create_task, jobs))
        try:
            yield
        finally:
            for task in launchers.tasks:
                task.cancel()
            await asyncio.wait(launchers.tasks)
            await launchers.doors.close()
            if file:
                file.unlink(missing_ok=True)

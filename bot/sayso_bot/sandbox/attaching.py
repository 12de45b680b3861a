"""A launcher's side of its session: it stays attached to the service, through any restart."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import json

from sayso_adapters.door.attachment import Hello, Welcome, socket_address
from sayso_adapters.door.protocol import Setup
from sayso_adapters.door.sites import Model
from sayso_adapters.linux import sockets
from sayso_adapters.linux.sandbox import SandboxError
from sayso_adapters.store.engine import StoreError
from sayso_bot.home.folder import read_key
from sayso_bot.home.opening import OpenHome
from sayso_gate import auth, sandboxes
from sayso_gate.approval.origin import new_sandbox_id
from sayso_gate.core import Gate
from sayso_gate.errors import Refusal
from sayso_gate.sessions import tracking
from sayso_gate.sessions.traces import Changes

RETRY_SECONDS = 0.1
WELCOME_SECONDS = 10
GOODBYE_SECONDS = 3


@dataclass(frozen=True, slots=True)
class GateAddress:
    sandbox_socket: str
    url: str  # of the API; `unix:PATH` for its socket
    certificate: Path | None
    credential: str = field(repr=False)  # the key of a person who holds cap-admin
    gate: Gate | None = None  # with it, a session opens and ends even while the service is down
    owner: int | None = None  # of the home
    key_file: Path | None = None  # it may be rotated while the sandbox runs

    @classmethod
    def of(cls, opened: OpenHome) -> "GateAddress":
        home, server, gate = opened.home.path, opened.config.server, opened.gate
        certificate = server.tls_cert and home / server.tls_cert
        address, owner = socket_address(home, server), home.stat().st_uid
        return cls(
            address, server.local_url, certificate, "", gate, owner, opened.home.server_key_file
        )

    def proof(self) -> str:
        file = self.key_file
        return sandboxes.operator_proof(read_key(file)) if file else self.credential

    def connect(self) -> socket.socket:
        return sockets.connected(self.sandbox_socket, self.owner)


class Attached:
    opened: sandboxes.Opened

    def __init__(
        self,
        address: GateAddress,
        key: str,
        opening: sandboxes.Opening,
        models: Sequence[Model],
        chatter: Sequence[str],
    ) -> None:
        self.address, self.key, self._opening = address, key, opening
        self.models, self.chatter = tuple(models), tuple(chatter)
        self.changes: Changes | None = None  # which go to the gate at the end
        self._link: socket.socket | None = None
        self._unaudited = 0

    async def open(self) -> None:
        if gate := self.address.gate:
            self.opened = await gate.act(sandboxes.open_session, auth.THE_OPERATOR, self._opening)
        try:
            await self._attach()
        except OSError as error:
            if gate is None:
                raise SandboxError(
                    f"The gate does not answer at {self.address.sandbox_socket} "
                    f"({error.strerror or 'no answer'}). Start its service."
                ) from None

    async def _attach(self) -> None:
        link = self.address.connect()
        try:
            hello = Hello(self.address.proof(), self._opening, self._unaudited)
            sockets.send(link, json.encode(hello))
            message, _ = await asyncio.wait_for(sockets.receive(link), WELCOME_SECONDS)
            welcome = json.decode(message, type=Welcome)
            if welcome.refusal:
                raise Refusal(*welcome.refusal)
        except BaseException:
            link.close()
            raise
        assert welcome.opened
        self.opened, self._link, self._unaudited = welcome.opened, link, 0

    async def stay(self, setup: Setup | None, listeners: Sequence[socket.socket]) -> None:
        """Raises Refusal if the gate has ended the session."""
        while True:
            if link := self._link:
                with suppress(OSError):
                    if setup:
                        sockets.send(link, json.encode(setup), listeners)
                    await sockets.receive(link)
                link.close()
                self._link = None
            await self._while_down(setup, listeners)

    async def _while_down(self, setup: Setup | None, listeners: Sequence[socket.socket]) -> None:
        """A door with no gate refuses everything, in words that a program shows."""
        from sayso_adapters.door.gate_client import GateClient  # slow, and seldom needed
        from sayso_adapters.door.proxy import Door

        no_gate = GateClient()
        refusing = asyncio.create_task(Door(setup, no_gate).serve(listeners)) if setup else None
        try:
            while self._link is None:
                await asyncio.sleep(RETRY_SECONDS)
                self._unaudited, no_gate.unaudited = self._unaudited + no_gate.unaudited, 0
                with suppress(OSError):
                    await self._attach()
                await self._require_running()
        finally:
            if refusing:
                refusing.cancel()
                await asyncio.wait([refusing])

    async def _require_running(self) -> None:
        """Another replica can take a Stop while ours is down."""
        if gate := self.address.gate:
            opening = self._opening
            with suppress(StoreError):
                await tracking.require_running(gate.read_only(), opening.agent, opening.session)

    async def _report_changes(self) -> None:
        with suppress(OSError), self.address.connect() as link:
            hello = Hello(self.address.proof(), self._opening, changes=self.changes)
            sockets.send(link, json.encode(hello))
            await asyncio.wait_for(sockets.receive(link), GOODBYE_SECONDS)

    async def close(self) -> None:
        """When this returns, the session has ended and its counts are in the audit log."""
        if self.changes:
            await self._report_changes()
        if link := self._link:
            with link, suppress(OSError):
                link.shutdown(socket.SHUT_WR)
                await asyncio.wait_for(sockets.receive(link), GOODBYE_SECONDS)
        if gate := self.address.gate:
            await gate.run(sandboxes.end_session, self._opening.session)


@asynccontextmanager
async def attached(
    address: GateAddress,
    agent: str,
    workdir: Path,
    *,
    is_started: bool = False,
    models: Sequence[Model] = (),
    chatter: Sequence[str] = (),
) -> AsyncIterator[Attached]:
    """`chatter` is refused with no card. Each is a host pattern, with or without a path pattern."""
    key, project = auth.new_key(), os.fsencode(workdir).decode(errors="replace")
    hosts = tuple(model.host for model in models)
    opening = sandboxes.Opening(
        new_sandbox_id(), auth.hash_secret(key), agent, project, is_started, hosts
    )
    session = Attached(address, key, opening, models, chatter)
    try:
        await session.open()
        yield session
    finally:
        await session.close()

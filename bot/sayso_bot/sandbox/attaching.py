"""A launcher's side of its session: it stays attached to the service, through any restart."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import json

from sayso_adapters.door.attachment import ENDED, Hello, Pem, Setup, Welcome
from sayso_adapters.door.sites import Model
from sayso_adapters.linux import sockets
from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.home.calls import AskTerms, Terms, ask_service
from sayso_bot.home.folder import Home, read_key
from sayso_gate.errors import Refusal
from sayso_gate.hashing import hash_secret, new_key
from sayso_gate.launcher import Changes, Opened, Opening, new_sandbox_id, operator_proof

if TYPE_CHECKING:
    from sayso_bot.sandbox.unserved import Unserved
    from sayso_gate.core import Gate

RETRY_SECONDS = 0.1
WELCOME_SECONDS = 10
GOODBYE_SECONDS = 3


@dataclass(frozen=True, slots=True)
class GateAddress:
    sandbox_socket: str
    url: str  # of the API; `unix:PATH` for its socket
    certificate: Path | None
    credential: str = field(repr=False)  # the key of a person who holds cap-admin
    owner: int | None = None  # of the home
    home: Home | None = None  # with it, a session opens and ends even while the service is down
    gate: "Gate | None" = None  # that home's, if it is open already

    @classmethod
    def of(cls, home: Home, terms: Terms, gate: "Gate | None" = None) -> "GateAddress":
        certificate = home.path / terms.certificate if terms.certificate else None
        owner = home.path.stat().st_uid
        return cls(terms.sandbox_socket, terms.local_url, certificate, "", owner, home, gate)

    def proof(self) -> str:
        """The server key is read each time, since it may be rotated while the sandbox runs."""
        home = self.home
        return operator_proof(read_key(home.server_key_file)) if home else self.credential

    def connect(self) -> socket.socket:
        return sockets.connected(self.sandbox_socket, self.owner)


def served_terms(home: Home, call: AskTerms) -> Terms | None:
    """Root takes what an installed home must hide from its config, and not from the service."""
    return None if home.is_installed else ask_service(home, call, Terms)


class Attached:
    opened: Opened

    def __init__(
        self,
        address: GateAddress,
        key: str,
        opening: Opening,
        models: Sequence[Model],
        chatter: Sequence[str],
    ) -> None:
        self.address, self.key, self.opening = address, key, opening
        self.models, self.chatter = tuple(models), tuple(chatter)
        self.changes: Changes | None = None  # which go to the gate at the end
        self.authority: Pem | None = None  # for its door, if the service has sent one
        self._unserved: Unserved | None = None
        self._link: socket.socket | None = None
        self._unaudited = 0

    async def open(self) -> None:
        """With the home open, the config on disk decides, which the service may not have loaded."""
        if self.address.gate:
            await self._open_without_service()
        try:
            await self._attach()
        except OSError as error:
            if not self.address.home:
                raise SandboxError(
                    f"The gate does not answer at {self.address.sandbox_socket} "
                    f"({error.strerror or 'no answer'}). Start its service."
                ) from None
            await self._open_without_service()

    async def _open_without_service(self) -> None:
        if unserved := self._without_service():
            self.opened = await unserved.open_session()

    def _without_service(self) -> "Unserved | None":
        if self.address.home and not self._unserved:
            from sayso_bot.sandbox.unserved import Unserved  # slow, and seldom needed

            self._unserved = Unserved(self.address.home, self.address.gate, self.opening)
        return self._unserved

    async def _attach(self) -> None:
        link = self.address.connect()
        try:
            hello = Hello(self.address.proof(), self.opening, self._unaudited)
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
        self.authority = welcome.authority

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
                if not self._link and (unserved := self._without_service()):
                    await unserved.require_running()
        finally:
            if refusing:
                refusing.cancel()
                await asyncio.wait([refusing])

    async def _report_changes(self) -> None:
        with suppress(OSError), self.address.connect() as link:
            hello = Hello(self.address.proof(), self.opening, changes=self.changes)
            sockets.send(link, json.encode(hello))
            await asyncio.wait_for(sockets.receive(link), GOODBYE_SECONDS)

    async def close(self) -> None:
        """When this returns, the session has ended and its counts are in the audit log."""
        if self.changes:
            await self._report_changes()
        has_ended = False
        if link := self._link:
            with link, suppress(OSError):
                link.shutdown(socket.SHUT_WR)
                said, _ = await asyncio.wait_for(sockets.receive(link), GOODBYE_SECONDS)
                has_ended = said == ENDED
        try:
            if not has_ended and (unserved := self._without_service()):
                await unserved.end_session()
        finally:
            if self._unserved:
                await self._unserved.close()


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
    key, project = new_key(), os.fsencode(workdir).decode(errors="replace")
    hosts = tuple(model.host for model in models)
    opening = Opening(new_sandbox_id(), hash_secret(key), agent, project, is_started, hosts)
    session = Attached(address, key, opening, models, chatter)
    try:
        await session.open()
        yield session
    finally:
        await session.close()

"""A launcher's side of its session."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sayso_adapters.door.sites import Model
from sayso_bot.home.opening import OpenHome
from sayso_gate import auth, sandboxes
from sayso_gate.approval.origin import new_sandbox_id
from sayso_gate.core import Gate


@dataclass(frozen=True, slots=True)
class GateAddress:
    sandbox_socket: Path
    url: str  # of the API; `unix:PATH` for its socket
    certificate: Path | None
    credential: str = field(repr=False)  # the key of a person who holds cap-admin
    gate: Gate | None = None  # with it, a session opens and ends even while the service is down

    @classmethod
    def of(cls, opened: OpenHome) -> "GateAddress":
        server, gate = opened.config.server, opened.gate
        certificate = server.tls_cert and opened.home.path / server.tls_cert
        proof = sandboxes.operator_proof(gate.server_key)
        return cls(opened.home.path / "sandbox.sock", server.local_url, certificate, proof, gate)


@dataclass(slots=True)
class Attached:
    address: GateAddress
    key: str = field(repr=False)
    opened: sandboxes.Opened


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
    key, gate = auth.new_key(), address.gate
    assert gate
    opening = sandboxes.Opening(
        new_sandbox_id(),
        auth.hash_secret(key),
        agent,
        str(workdir),
        is_started,
        tuple(model.host for model in models),
    )
    opened = await gate.act(sandboxes.open_session, auth.THE_OPERATOR, opening)
    try:
        yield Attached(address, key, opened)
    finally:
        await gate.run(sandboxes.end_session, opening.session)

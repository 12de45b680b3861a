"""Connections to the real servers. The gate looks each name up, and the door verifies the rest."""

import asyncio
import ssl
import time
from functools import lru_cache

from sayso.tls import tls_failure, trusting
from sayso_adapters.door.destination import Destination
from sayso_adapters.door.errors import TurnedAway
from sayso_adapters.door.gate_client import GateClient
from sayso_adapters.door.messages import Reader
from sayso_adapters.door.permits import Permit
from sayso_adapters.door.protocol import Resolve
from sayso_adapters.door.stream import Stream

CONNECT_SECONDS = 10
IDLE_SECONDS = 30
MOST_IDLE = 512  # with fewer than a program has open, each call would need a new handshake
_NAME_THE_CA = "if a private CA signed it, ask the owner to list it as a site with a ca_file"


class Upstream:
    def __init__(self, stream: Stream, key: tuple[Destination, str, bool, int]) -> None:
        self.stream, self.key = stream, key
        self.answers = Reader(stream, of_requests=False)
        self.idle_since = 0.0


class Upstreams:
    def __init__(self, gate: GateClient) -> None:
        self._gate = gate
        self._idle: list[Upstream] = []
        self._changes = 0  # of the settings. It is in each key, for connections that are in use
        self._trusting = lru_cache(maxsize=None)(trusting)

    def forget(self) -> None:
        """After a change of settings, nothing that the old ones allowed is used again."""
        self._changes += 1
        self._trusting.cache_clear()
        self._drop(len(self._idle))

    def idle(self, to: Destination, permit: Permit, is_for_model: bool) -> Upstream | None:
        key = to, permit.request_id, is_for_model, self._changes
        oldest = time.monotonic() - IDLE_SECONDS
        for at in reversed(range(len(self._idle))):
            if self._idle[at].key == key:
                found = self._idle.pop(at)
                if found.stream.is_idle and found.idle_since > oldest:
                    return found
                found.stream.abort()
        return None

    def keep(self, upstream: Upstream) -> None:
        upstream.idle_since = time.monotonic()
        self._idle.append(upstream)
        self._drop(len(self._idle) - MOST_IDLE)

    def _drop(self, count: int) -> None:
        for _ in range(count):
            self._idle.pop(0).stream.abort()

    async def connect(
        self, to: Destination, permit: Permit, ca_file: str | None, is_for_model: bool
    ) -> Upstream:
        """No byte of the call has gone out if this raises."""
        key = to, permit.request_id, is_for_model, self._changes
        addresses = await self._gate.call(Resolve(permit.request_id, is_for_model), list[str])
        try:
            tls = await asyncio.to_thread(self._trusting, ca_file) if to.is_tls else None
        except OSError:
            words = f"The ca_file of the site for {to.place} cannot be read. Tell the owner."
            raise TurnedAway(502, "bad_site", words) from None
        errors: list[OSError] = []
        for address in addresses:
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    _, stream = await asyncio.get_running_loop().create_connection(
                        Stream, address, to.port, ssl=tls, server_hostname=to.host if tls else None
                    )
                return Upstream(stream, key)
            except OSError as error:
                errors.append(error)
        worst = max(errors, key=lambda error: isinstance(error, ssl.SSLError))
        if failure := tls_failure(worst, _NAME_THE_CA):
            raise TurnedAway(502, "bad_tls", f"{failure.sentence(to.place)} Nothing was sent.")
        raise TurnedAway(502, "no_connection", f"{to.place} takes no connection. Nothing was sent.")

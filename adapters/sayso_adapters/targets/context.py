"""What a target's code is given: for one attempt at a send, or for the doctor's checks."""

from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from sayso_adapters.finding import Finding
from sayso_config.schema import Network
from sayso_gate.action import Params


@dataclass(frozen=True, slots=True)
class SendContext:
    params: Params
    key: str  # the same for every attempt at one send
    # By reference, and only those that the target names. Add any that is obtained on the way,
    # so that it is redacted too.
    secrets: dict[str, str] = field(repr=False)
    http: aiohttp.ClientSession  # unguarded: for the operator's own channel servers
    network: Network
    folder: Path  # what a relative path in the config starts from


@dataclass(frozen=True, slots=True)
class CheckContext:
    subject: str
    # Empty if one is missing or the target lacks consent. Its checks then go only as far as TLS.
    secrets: dict[str, str] = field(repr=False)
    http: aiohttp.ClientSession
    network: Network
    folder: Path

    def failure(self, detail: str, fix: str) -> Finding:
        """Something that is sure to stop a send."""
        return Finding(self.subject, detail, fix)

    def warning(self, detail: str, fix: str) -> Finding:
        """Something that may pass by itself, while a send is being retried."""
        return Finding(self.subject, detail, fix, is_warning=True)


def fits_a_header(token: str) -> bool:
    return token.isascii() and token.isprintable()

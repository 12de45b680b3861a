"""What a sender is given for one attempt."""

from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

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

"""What the gate and a sandbox's launcher tell each other. It loads no rule, so a start is quick."""

import re
import secrets
from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct, json

from sayso_gate.hashing import derive
from sayso_gate.site import Site

MOST_CHANGES = 500
_MOST_BYTES = 80_000  # of their names, so that they fit in one message
_LONGEST_NAME = 1600  # more than is kept, so that a secret is still whole when it is masked
SANDBOX_ID = re.compile(r"sandbox-[0-9a-f]{12}", re.IGNORECASE)


def new_sandbox_id() -> str:
    return f"sandbox-{secrets.token_hex(6)}"


class Opening(Struct, frozen=True):
    session: str
    key_hash: str
    agent: str
    project: str
    is_started: bool = False
    model_hosts: tuple[str, ...] = ()


class Opened(Struct, frozen=True):
    """What a launcher needs in order to plan the sandbox."""

    has_door: bool
    has_network: bool
    os_user: str | None
    sites: list[Site]


def operator_proof(server_key: bytes) -> str:
    """Stands in for a person's key, for whoever can read the gate's own files."""
    return derive(server_key, "open a sandbox")


class Changes(Struct, frozen=True):
    """What a comparison with the saved folder found."""

    listed: Sequence[tuple[str, str]]  # each as how it changed, and its name
    unlisted: int

    @classmethod
    def of(cls, found: Sequence[tuple[str, str]]) -> "Changes":
        kept = [(how, storable(name)) for how, name in found[:MOST_CHANGES]]
        sizes = accumulate(len(json.encode(each)) for each in kept)
        listed = kept[: sum(size <= _MOST_BYTES for size in sizes)]
        return cls(listed, len(found) - len(listed))


def storable(name: str) -> str:
    return name.encode(errors="replace").decode().replace("\0", "?")[:_LONGEST_NAME]

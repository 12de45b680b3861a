"""What a verb asks of its gate in one call, and how it asks the running service.

The service has the config, the rules and the store loaded, which take a verb most of its time.
Whenever the service does not answer, the verb opens the home and runs `answers` itself.
"""

import socket
import sys
from contextlib import suppress
from typing import TypeVar

from msgspec import MsgspecError, Raw, Struct, json

from sayso_adapters.linux.identity import abstract_name, peer_pid
from sayso_bot.home.folder import Home, read_key
from sayso_config.errors import ConfigError
from sayso_gate.errors import Code, Refusal
from sayso_gate.launcher import operator_proof

T = TypeVar("T")

READY = b"ready\n"
_READY_SECONDS = 0.5
_ANSWER_SECONDS = 2


class Freeze(Struct, frozen=True, tag=True):
    agent: str | None


class Thaw(Struct, frozen=True, tag=True):
    agent: str | None


class Frozen(Struct, frozen=True):
    names: list[str]


class AskTerms(Struct, frozen=True, tag=True):
    agent: str
    wants_sign_in_link: bool = False


class Terms(Struct, frozen=True):
    """All that a launcher needs from the config. A relative path starts at the home."""

    sandbox_socket: str
    local_url: str
    certificate: str | None
    own_ports: list[int]
    private_files: list[str]
    private_variables: list[str]
    site_hosts: list[str]
    has_network: bool
    has_link: bool
    os_user: str | None
    approvers: list[str]
    channels: list[str]
    url: str
    sign_in_link: str | None  # if one was wanted, and there is only one approver


Call = Freeze | Thaw | AskTerms


class Proven(Struct, frozen=True):
    proof: str
    call: Call


class Reply(Struct, frozen=True):
    result: Raw = Raw(b"null")
    refusal: tuple[Code, str] | None = None


def address_of(home: Home) -> str:
    return abstract_name("sayso-verbs", home.path)


def ask_service(home: Home, call: Call, result: type[T]) -> T | None:
    """None if it is down, stalled, or not running on the config and the store that are on disk."""
    if sys.platform != "linux":
        return None
    with suppress(OSError, ConfigError, MsgspecError, UnicodeError):
        reply = json.decode(_exchange(home, call), type=Reply)
        if reply.refusal:
            raise Refusal(*reply.refusal)
        return json.decode(reply.result, type=result)
    return None


def _exchange(home: Home, call: Call) -> bytes:
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as said:
        link.settimeout(_READY_SECONDS)
        link.connect(address_of(home))
        # Anyone can take an abstract name. And a stalled service must not act on the call later.
        if peer_pid(link) != home.serving_pid() or said.readline() != READY:
            raise ConnectionRefusedError
        # A thaw that was given up on could still arrive, after a later freeze.
        link.settimeout(None if isinstance(call, Thaw) else _ANSWER_SECONDS)
        proof = operator_proof(read_key(home.server_key_file))
        link.sendall(json.encode(Proven(proof, call)) + b"\n")
        return said.readline()

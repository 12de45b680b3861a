"""What the gate knows of a site: its hosts and its agents, and no credential."""

import re
from ipaddress import IPv6Address, ip_address

from msgspec import Struct

from sayso_gate.pattern import matches

READ, WRITE, PUSH, CONNECT = "net.read", "net.write", "git.push", "net.connect"  # at the door
WEB_SEARCH = "It has the provider search the web."  # as the `why` of a write
SITE_PREFIX = "site:"  # of its consent. No target's name has a colon

_LONGEST_HOST = 253
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63})\.?)(?::([0-9]{1,5}))?")


class Site(Struct, frozen=True):
    name: str
    hash: str  # of its whole definition
    hosts: tuple[str, ...]  # each as `host_and_port` writes it
    agents: tuple[str, ...] = ("*",)
    has_token: bool = False
    variable: str | None = None  # that holds the token's placeholder in a sandbox

    def covers(self, agent: str) -> bool:
        return any(matches(pattern, agent) for pattern in self.agents)


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def parse_host(text: str, default_port: int = 443) -> tuple[str, int]:
    """One spelling for each host. Raises ValueError."""
    found = text.isascii() and _HOST.fullmatch(text.lower())
    if not found or len(found[2] or "") > _LONGEST_HOST or not 0 < int(found[3] or 1) < 2**16:
        raise ValueError("write a name in ASCII, with an optional :port and nothing else")
    return found[2] or str(IPv6Address(found[1])), int(found[3] or default_port)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

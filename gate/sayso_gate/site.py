"""What the gate knows of a site: its hosts and its agents, and no credential."""

from msgspec import Struct

from sayso_gate.pattern import matches

SITE_PREFIX = "site:"  # of its consent. No target's name has a colon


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


def split_host(text: str) -> tuple[str, int]:
    """The reverse of `host_and_port`."""
    host, _, port = text.rpartition(":")
    return host.strip("[]"), int(port)

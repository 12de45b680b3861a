"""Where a call at the door may connect: past the network guard, and never to the gate itself."""

import asyncio
from ipaddress import ip_address

from sayso_adapters.network.addresses import Objection, objection_to
from sayso_adapters.network.guarded import CONNECT_SECONDS
from sayso_adapters.network.resolving import addresses_of, is_literal, own_addresses
from sayso_config.schema import Config
from sayso_config.values import origin_of
from sayso_gate.errors import Refusal
from sayso_gate.site import host_and_port

_WHY = {
    Objection.MISSPELT: "is not an address in its standard spelling",
    Objection.METADATA: "is a cloud metadata address",
    Objection.DENIED: "is covered by network.deny",
    Objection.PRIVATE: "is a private address, which the owner can allow in network.allow_private",
}


def check_unresolved(config: Config, host: str, port: int, *, is_for_model: bool) -> None:
    """What can be told with no look-up, so that it costs nobody a card."""
    if (host, port) == origin_of(config.server.url):
        raise _own_listener()
    if is_literal(host):
        _check(config, host, port, [host], is_for_model)
    elif host == "localhost":
        _check(config, host, port, ["127.0.0.1"], is_for_model)


async def allowed(config: Config, host: str, port: int, *, is_for_model: bool) -> list[str]:
    check_unresolved(config, host, port, is_for_model=is_for_model)
    try:
        found = await asyncio.wait_for(addresses_of(host), CONNECT_SECONDS)
    except (OSError, UnicodeError):
        found = []
    if not found:
        raise Refusal("not_found", f"The name {host} does not resolve. Nothing was sent.")
    _check(config, host, port, found, is_for_model)
    return found


def _check(config: Config, host: str, port: int, found: list[str], is_for_model: bool) -> None:
    own, is_own_port = own_addresses(), any(port == each.port for each in config.listeners)
    for address in found:
        objection = objection_to(address, config.network, own)
        if is_own_port and objection is not Objection.MISSPELT:
            parsed = ip_address(ip_address(address).packed)
            parsed = getattr(parsed, "ipv4_mapped", None) or parsed
            if parsed in own or parsed.is_loopback or parsed.is_unspecified:
                raise _own_listener()
        if objection and not (objection is Objection.PRIVATE and is_for_model):
            place = host_and_port(host, port)
            raise Refusal("forbidden", f"The network guard refuses {place}: it {_WHY[objection]}.")


def _own_listener() -> Refusal:
    words = "The door never connects to the gate itself. Use the `sayso` command to reach it."
    return Refusal("forbidden", words)

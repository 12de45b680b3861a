"""Looks a host up once, and pins a connection to the addresses that were found."""

import asyncio
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import ifaddr
from aiohttp.abc import AbstractResolver, ResolveResult

from sayso_adapters.network.addresses import Address

# A look-up cannot be interrupted, so stuck ones must not use up the threads that others share.
_LOOKUPS = ThreadPoolExecutor(max_workers=8, thread_name_prefix="lookup")
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*", re.IGNORECASE)


def is_literal(host: str) -> bool:
    return ":" in host or bool(_NUMBER.fullmatch(host.rstrip(".").rpartition(".")[2]))


async def addresses_of(host: str) -> list[str]:
    """A literal comes back as it was spelled: the system would turn 0x7f.1 into a real address."""
    if is_literal(host):
        return [host]
    return await asyncio.get_running_loop().run_in_executor(_LOOKUPS, look_up, host)


def look_up(name: str) -> list[str]:
    found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def own_addresses() -> set[Address]:
    """Read each time, since interfaces come and go."""
    return {
        ip_address(each.ip if isinstance(each.ip, str) else each.ip[0])
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
    }


class Pinned(AbstractResolver):
    """Answers with what was checked, so that a second look-up cannot answer otherwise."""

    def __init__(self, addresses: list[str]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=socket.IPPROTO_TCP,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass

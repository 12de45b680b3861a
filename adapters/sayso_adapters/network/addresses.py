"""Which addresses a target may connect to. Pure: it looks nothing up and opens nothing."""

from collections.abc import Collection, Iterable
from enum import Enum, auto
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from sayso_config.schema import Network

Address = IPv4Address | IPv6Address
Block = IPv4Network | IPv6Network


def _blocks(*cidrs: str) -> tuple[Block, ...]:
    return tuple(ip_network(cidr) for cidr in cidrs)


_METADATA = _blocks(
    "169.254.0.0/16", "fd00:ec2::/32", "100.100.100.200", "168.63.129.16", "192.0.0.192"
)
# Listed here because `is_global` passes several of these, and differs between Python releases.
_NOT_PUBLIC = _blocks(
    *("0.0.0.0/8", "127.0.0.0/8"),  # this host
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"),  # private, and CGNAT
    *("192.0.0.0/24", "2001::/23"),  # protocol assignments, with Teredo
    *("192.88.99.0/24", "2002::/16"),  # 6to4
    *("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20"),  # docs
    "198.18.0.0/15",  # benchmarks
    "224.0.0.0/3",  # multicast, reserved and broadcast
)
_IPV6_UNICAST = ip_network("2000::/3")
# Compatible, mapped, translated and NAT64: each ends in an IPv4 address.
_ENDS_IN_IPV4 = _blocks("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")
_LOCAL_NAT64 = ip_network("64:ff9b:1::/48")
_ISATAP = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")


class Objection(Enum):
    MISSPELT = auto()
    METADATA = auto()
    DENIED = auto()
    PRIVATE = auto()  # only this one yields to `allow_private`


def objection_to(address: str, network: Network, own: Collection[Address]) -> Objection | None:
    """The first rule that matches decides. A spelling that is not the standard one is refused."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return Objection.MISSPELT
    bare = ip_address(parsed.packed)  # a zone id would make it unequal to itself without one
    forms = (bare, *_wrapped_in(bare))
    if any(_within(form, _METADATA) for form in forms):
        return Objection.METADATA
    if any(_within(form, network.deny) for form in forms):
        return Objection.DENIED
    if _within(bare, network.allow_private):
        return None
    return None if bare not in own and bare == parsed and _is_public(bare) else Objection.PRIVATE


def _within(address: Address, blocks: Iterable[Block]) -> bool:
    return any(address in block for block in blocks)


def _is_public(address: Address) -> bool:
    return (address.version == 4 or address in _IPV6_UNICAST) and not _within(address, _NOT_PUBLIC)


def _wrapped_in(address: Address) -> list[IPv4Address]:
    """Each IPv4 address that a translator or tunnel might deliver this one to."""
    if isinstance(address, IPv4Address):
        return []
    raw = address.packed
    found = list(address.teredo or ())
    if address.sixtofour:
        found.append(address.sixtofour)
    if _within(address, _ENDS_IN_IPV4) or raw[8:12] in _ISATAP:
        found.append(IPv4Address(raw[12:]))
    if address in _LOCAL_NAT64:
        # The site picks a prefix of 48, 56, 64 or 96 bits. The ninth byte is always skipped.
        usable = raw[:8] + raw[9:]
        found += [IPv4Address(usable[start : start + 4]) for start in (6, 7, 8, 11)]
    return found

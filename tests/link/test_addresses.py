"""The address rules, on the classifier alone. Nothing here opens a socket."""

from ipaddress import ip_address, ip_network

import pytest

from sayso_adapters.network.addresses import objection_to
from sayso_config.schema import Network

EVERYTHING = ["0.0.0.0/0", "::/0"]


def allowed(address, own=(), **network):
    return not objection_to(str(address), Network(**network), [ip_address(each) for each in own])


def edges(cidr):
    """The two ends of a block, and their neighbours outside it."""
    block = ip_network(cidr)
    return (block[0], block[-1]), (block[0] - 1, block[-1] + 1)


def wrapped(address):
    a, b, c, d = (f"{byte:02x}" for byte in ip_address(address).packed)
    inverted = ip_address(int(ip_address(address)) ^ 0xFFFFFFFF)
    return [
        *(f"{prefix}{address}" for prefix in ("::", "::ffff:", "::ffff:0:", "64:ff9b::")),
        f"64:ff9b:1::{address}",
        f"64:ff9b:1:{a}{b}:{c}:{d}00::",
        f"2002:{a}{b}:{c}{d}::1",
        f"2001:0:{a}{b}:{c}{d}::1",
        f"2001:0:808:808::{inverted}",
        f"fd00::5efe:{address}",
    ]


@pytest.mark.parametrize(
    "cidr",
    [
        *("10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15"),
        *("198.51.100.0/24", "203.0.113.0/24", "168.63.129.16/32"),
        *("2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"),
    ],
)
def test_a_special_block_is_refused_to_its_edges_and_no_further(cidr):
    inside, outside = edges(cidr)
    assert not any(map(allowed, inside))
    assert all(map(allowed, outside))


@pytest.mark.parametrize(
    ("refused", "public"),
    [
        ("0.255.255.255", "1.0.0.0"),
        ("224.0.0.0", "223.255.255.255"),
        ("1fff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", "2000::"),
        ("4000::", "3fff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"),
        ("2606:4700::1%eth0", "2606:4700::1"),
    ],
)
def test_public_unicast_ends_where_it_should(refused, public):
    assert allowed(public) and not allowed(refused)


@pytest.mark.parametrize(
    "address",
    [
        "0.0.0.0",
        "255.255.255.255",
        "::",
        "::1",
        "fc00::",
        "fe80::1",
        "ff0e::1",
        *wrapped("8.8.8.8"),
    ],
)
def test_what_is_not_public_unicast_needs_allow_private(address):
    assert not allowed(address)
    assert allowed(address, allow_private=EVERYTHING)


@pytest.mark.parametrize(
    "cidr", ["169.254.0.0/16", "fd00:ec2::/32", "100.100.100.200", "168.63.129.16", "192.0.0.192"]
)
def test_no_setting_opens_cloud_metadata(cidr):
    inside, outside = edges(cidr)
    assert not any(allowed(each, allow_private=EVERYTHING) for each in inside)
    assert all(allowed(each, allow_private=EVERYTHING) for each in outside)


@pytest.mark.parametrize(
    "address", [*wrapped("169.254.169.254"), *wrapped("10.1.2.3"), "fd00:ec2::254%eth0"]
)
def test_a_wrapped_metadata_or_denied_address_counts_as_that_address(address):
    assert not allowed(address, allow_private=EVERYTHING, deny=["10.1.2.3/32"])


@pytest.mark.parametrize("cidr", ["10.1.0.0/16", "8.8.8.0/24", "fd12::/32"])
def test_deny_beats_allow_private(cidr):
    inside, outside = edges(cidr)
    assert not any(allowed(each, allow_private=EVERYTHING, deny=[cidr]) for each in inside)
    assert all(allowed(each, allow_private=EVERYTHING, deny=[cidr]) for each in outside)


@pytest.mark.parametrize("cidr", ["10.1.0.0/16", "127.0.0.1/32", "fd12::/32"])
def test_allow_private_opens_only_what_it_names(cidr):
    inside, outside = edges(cidr)
    assert all(allowed(each, allow_private=[cidr]) for each in inside)
    assert not any(allowed(each, allow_private=[cidr]) for each in (*outside, "::ffff:10.1.0.1"))


@pytest.mark.parametrize("own", ["8.8.8.8", "2606:4700::1"])
def test_this_machines_public_address_needs_allow_private(own):
    assert not allowed(own, own=[own])
    assert allowed(ip_address(own) + 1, own=[own])
    assert allowed(own, own=[own], allow_private=[own])


@pytest.mark.parametrize(
    "spelling",
    ["0x7f.1", "127.1", "2130706433", "0177.0.0.1", "8.8.8.8.", " 8.8.8.8", "\uff18.8.8.8", ""],
)
def test_an_odd_spelling_is_always_refused(spelling):
    assert not allowed(spelling, allow_private=EVERYTHING)


@pytest.mark.parametrize("address", ["64:ff9b:1:a:1:203::", "64:ff9b:1:0:a:102:300:0"])
def test_a_denied_address_is_found_behind_a_nat64_prefix_of_56_or_64_bits(address):
    assert not allowed(address, allow_private=EVERYTHING, deny=["10.1.2.3/32"])

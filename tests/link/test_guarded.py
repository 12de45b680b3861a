"""Guarded HTTP, against this file's own loopback servers. Names come from a stub."""

import asyncio
import gzip
import re
import socket
import ssl
from contextlib import AsyncExitStack
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
import trustme

from sayso_adapters.network import guarded, resolving
from sayso_adapters.network.guarded import Forbidden, InDoubt, NotSent, fetch
from sayso_adapters.network.resolving import Pinned, look_up
from sayso_config.schema import Network

OPEN = Network(allow_private=["127.0.0.1/32"])


def answer(status=200, body=b"ok", **headers):
    headers = {"Content_Length": len(body)} | headers
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode() + body


async def send(url, method="POST", network=OPEN, **options):
    headers = {"X-Key": "hush"}
    return await fetch(method, url, network=network, headers=headers, body=b"load", **options)


@pytest.fixture(autouse=True)
def names(monkeypatch):
    stub = SimpleNamespace(known={"one.test": ["127.0.0.1"]}, asked=[])

    def look_up(name):
        stub.asked.append(name)
        if name not in stub.known:
            raise socket.gaierror(name)
        return stub.known[name]

    monkeypatch.setattr(resolving, "look_up", look_up)
    return stub


@pytest.fixture
async def serve():
    """Starts a server that gives its answers in turn, and repeats the last."""
    async with AsyncExitStack() as stack:

        async def start(*answers, host="127.0.0.1", tls=None):
            seen = []

            async def handle(reader, writer):
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                length = re.search(r"Content-Length: (\d+)", head)
                seen.append(
                    head + (await reader.readexactly(int(length[1]) if length else 0)).decode()
                )
                writer.write(answers[min(len(seen), len(answers)) - 1])
                writer.close()

            server = await asyncio.start_server(handle, host, 0, ssl=tls)
            await stack.enter_async_context(server)
            port = server.sockets[0].getsockname()[1]
            url = f"{'https' if tls else 'http'}://{host}:{port}"
            return SimpleNamespace(url=url, named=url.replace(host, "one.test"), seen=seen)

        yield start


@pytest.fixture
def authority(tmp_path):
    ca, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    ca.issue_cert("one.test").configure_cert(context)
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    return SimpleNamespace(context=context, file=tmp_path / "ca.pem")


async def test_a_request_goes_out_as_written_after_one_look_up(serve, names, monkeypatch):
    server, proxy = await serve(answer(201, Retry_After=3)), await serve(answer())
    monkeypatch.setenv("http_proxy", proxy.url)
    got = await send(server.named + "/a%2Fb/%2E%2E?q=%41")
    assert (got.status, got.body, got.headers["retry-after"]) == (201, b"ok", "3")
    assert server.seen[0].startswith("POST /a%2Fb/%2E%2E?q=%41 ")
    assert "hush" in server.seen[0] and server.seen[0].endswith("load")
    assert names.asked == ["one.test"] and not proxy.seen


async def test_a_refusal_sends_nothing_and_names_no_address(serve):
    server = await serve(answer())
    for url in (server.url, server.named):
        with pytest.raises(Forbidden) as refusal:
            await send(url, network=Network())
        assert "127" not in str(refusal.value)
    assert not server.seen


@pytest.mark.parametrize("spelling", ["0x7f.1", "127.1", "2130706433", "[::ffff:127.0.0.1]"])
async def test_an_odd_spelling_of_an_allowed_server_is_refused(serve, names, spelling):
    server = await serve(answer())
    with pytest.raises(Forbidden):
        await send(server.url.replace("127.0.0.1", spelling))
    assert not server.seen and not names.asked


async def test_one_bad_address_blocks_them_all(serve, names):
    server, _ = await serve(answer()), await serve(answer(), host="127.0.0.2")
    names.known["one.test"].append("127.0.0.2")
    with pytest.raises(Forbidden):
        await send(server.named)
    assert not server.seen


def test_this_machines_addresses_are_found():
    assert ip_address("127.0.0.1") in resolving.own_addresses()


async def test_a_failed_look_up_connect_or_handshake_is_not_sent(serve, names, authority):
    server = await serve(answer(), tls=authority.context)
    assert (await send(server.named, ca_file=authority.file)).status == 200
    with pytest.raises(NotSent) as untrusted:
        await send(server.named)
    assert "not trusted" in untrusted.value.tls.cause
    with socket.socket() as deaf, pytest.raises(NotSent):
        deaf.bind(("127.0.0.1", 0))
        await send(f"http://127.0.0.1:{deaf.getsockname()[1]}")
    names.known.clear()
    with pytest.raises(NotSent):
        await send(server.named, ca_file=authority.file)
    assert len(server.seen) == 1


async def test_a_handshake_that_stalls_is_not_sent(monkeypatch):
    monkeypatch.setattr(guarded, "CONNECT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(NotSent):
        await send(f"https://127.0.0.1:{mute.getsockname()[1]}")


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE", "POST"])
async def test_a_dropped_connection_is_in_doubt_and_never_repeated(serve, method):
    server = await serve(b"")
    with pytest.raises(InDoubt):
        await send(server.url, method)
    assert len(server.seen) == 1


@pytest.mark.parametrize(("size", "fits"), [(2**20, True), (2**20 + 1, False)])
async def test_a_response_is_capped_after_decompression(serve, size, fits):
    server = await serve(answer(body=gzip.compress(bytes(size)), Content_Encoding="gzip"))
    assert (await send(server.url)).body == (bytes(size) if fits else None)


@pytest.mark.parametrize("fault", [{"Content_Length": 99}, {"Content_Encoding": "gzip"}])
async def test_an_unreadable_body_keeps_its_status(serve, fault):
    got = await send((await serve(answer(202, b"not gzip at all", **fault))).url)
    assert (got.status, got.body) == (202, None)


async def test_redirects_are_off_unless_allowed_and_then_carry_no_cookie(serve):
    moved = answer(307, Location="/next", Set_Cookie="a=b")
    server = await serve(moved, moved, answer())
    assert (await send(server.named)).status == 307
    assert (await send(server.named, follow_redirects=True)).status == 200
    last = server.seen[2]
    assert last.startswith("POST /next ") and last.endswith("load")
    assert "hush" in last and "Cookie" not in last


@pytest.mark.parametrize(("method", "status"), [("POST", 302), ("PUT", 303), ("GET", 307)])
async def test_no_header_or_body_goes_to_another_origin(serve, method, status):
    other = await serve(answer())
    first = await serve(answer(status, Location=other.url))
    assert (await send(first.url, method, follow_redirects=True)).status == 200
    assert other.seen[0].startswith("GET ") and not re.search("hush|load", other.seen[0])


@pytest.mark.parametrize(("status", "host"), [(302, "127.0.0.2"), (307, "127.0.0.1")])
async def test_a_hop_to_a_refused_address_or_a_write_elsewhere_is_in_doubt(serve, status, host):
    other = await serve(answer(), host=host)
    first = await serve(answer(status, Location=other.url))
    with pytest.raises(InDoubt) as doubt:
        await send(first.url, follow_redirects=True)
    assert not other.seen and "127" not in str(doubt.value)


async def test_https_never_drops_to_http(serve, authority):
    plain = await serve(answer())
    secure = await serve(answer(302, Location=plain.url), tls=authority.context)
    with pytest.raises(InDoubt, match="https"):
        await send(secure.named, follow_redirects=True, ca_file=authority.file)
    assert not plain.seen


async def test_a_loop_of_redirects_ends(serve):
    server = await serve(answer(302, Location="/"))
    with pytest.raises(InDoubt):
        await send(server.url, follow_redirects=True)
    assert len(server.seen) == 6


async def test_a_bad_url_or_ca_file_sends_nothing(serve, tmp_path):
    server = await serve(answer())
    with pytest.raises(NotSent, match="URL"):
        await send("http://[")
    with pytest.raises(NotSent, match="ca_file"):
        await send(server.url, ca_file=tmp_path / "missing.pem")
    with pytest.raises(Forbidden, match="Only http"):
        await send(server.url.replace("http", "ws"))
    assert not server.seen


@pytest.mark.parametrize("status", [301, 302, 303])
async def test_a_post_that_becomes_a_get_loses_only_its_body_and_what_describes_it(serve, status):
    server = await serve(answer(status, Location="/next"), answer())
    headers = {"X-Key": "hush", "Content-Language": "en"}
    await fetch("POST", server.url, network=OPEN, headers=headers, body=b"x", follow_redirects=True)
    assert server.seen[1].startswith("GET /next ")
    assert "hush" in server.seen[1] and "Content-Language" not in server.seen[1]


@pytest.mark.parametrize(("location", "said"), [("/next", "HTTP 300"), ("http://[", "not valid")])
async def test_a_redirect_that_leads_nowhere_is_in_doubt(serve, location, said):
    server = await serve(answer(308, Location=location), answer(300))
    with pytest.raises(InDoubt, match=said):
        await send(server.url, follow_redirects=True)


async def test_the_time_to_connect_does_not_limit_the_answer(serve, monkeypatch):
    limits, timeout = [], asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda s: limits.append(timeout(s)) or limits[-1])
    await send((await serve(answer())).url)
    assert limits[0].when() is None


def test_a_look_up_gives_each_address_once(monkeypatch):
    found = [(2, 1, 6, "", (address, 0)) for address in ("127.0.0.1", "127.0.0.2", "127.0.0.1")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    assert look_up("one.test") == ["127.0.0.1", "127.0.0.2"]


async def test_ipv6_addresses_are_found_and_pinned_as_such(monkeypatch):
    adapter = SimpleNamespace(ips=[SimpleNamespace(ip=("::1", 0, 0))])
    monkeypatch.setattr(resolving.ifaddr, "get_adapters", lambda: [adapter])
    assert resolving.own_addresses() == {ip_address("::1")}
    pinned = await Pinned(["::1", "127.0.0.1"]).resolve("one.test")
    assert [each["family"] for each in pinned] == [socket.AF_INET6, socket.AF_INET]

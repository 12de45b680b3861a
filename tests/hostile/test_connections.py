import asyncio
import logging

import pytest

from sayso_adapters.serving import bodies, connections
from sayso_bot.web import in_flight
from sayso_bot.web.inbox import call as inbox_call
from tests.hostile.raw import HUGE, Clients, head, heard, heard_to_the_end, until
from tests.support.world import BASE

UNFINISHED = b"POST /interactions HTTP/1.1\r\nHost: 127.0.0.1\r\n"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "SWEEP_SECONDS", 0.01)
    monkeypatch.setattr(connections, "FIRST_CALL_SECONDS", 0.2)


@pytest.fixture(params=["api", "discord"])
def listener(request, stage):
    """Starts the gate, and gives the URL of one of its two listeners."""

    async def start():
        await stage.start()
        return stage.world.url if request.param == "api" else stage.discord.endpoint

    return start


async def test_a_client_that_never_finishes_its_call_is_cut_off(impatient, listener, monkeypatch):
    monkeypatch.setattr(connections, "NEXT_CALL_SECONDS", 0.2)
    with Clients(await listener()) as clients:
        for data in (b"", UNFINISHED, UNFINISHED + b"Content-Length: 9\r\n\r\n{"):
            await clients.send(data)
        answers = [await heard_to_the_end(client) for client in clients.sockets]
    assert answers[:2] == [b"", b""] and b" 200 " not in answers[2]


async def test_a_body_that_never_ends_gets_408(world, monkeypatch):
    monkeypatch.setattr(bodies, "BODY_SECONDS", 0.01)
    with Clients(world.url) as clients:
        call = head("POST", "/v1/requests", world.builder.key, "Content-Length: 9")
        assert b" 408 " in await heard(await clients.send(call))


@pytest.mark.real
async def test_a_client_that_never_reads_is_cut_off(impatient, world, monkeypatch):
    for number in range(2):
        await world.builder.ask(params={"n": number, "text": HUGE})
    monkeypatch.setattr(connections, "NEXT_CALL_SECONDS", 0)
    cut, cut_off = [], connections.Connection.cut_off
    monkeypatch.setattr(
        connections.Connection, "cut_off", lambda self: (cut.append(self.peername), cut_off(self))
    )
    with Clients(world.url) as clients:
        client = await clients.send(head("GET", "/v1/requests", world.builder.key))
        await until(lambda: client.getsockname() in cut)
        assert len(await heard_to_the_end(client)) < 2 * len(HUGE)


async def test_a_wait_outlasts_the_patience_for_strangers(impatient, world):
    request = await world.builder.ask()
    with Clients(world.url) as clients:
        path = f"/v1/requests/{request['id']}?wait=30"
        waiting = await clients.send(head("GET", path, world.builder.key))
        silent = await clients.send(b"")
        await until(lambda: world.service.waiters._waiting)
        assert await heard(silent) == b""
        await world.owner.approve(request)
        assert b" 200 " in await heard(waiting)


@pytest.mark.parametrize(("limit", "value"), [("MOST_UNIDENTIFIED", 4), ("MOST_BUFFERED", 100_000)])
async def test_the_oldest_stranger_makes_room_for_a_newcomer(listener, monkeypatch, limit, value):
    monkeypatch.setattr(connections, limit, value)
    with Clients(await listener()) as clients:
        for _ in range(8):
            await clients.send(UNFINISHED + b"X: %s\r\n" % (b"x" * 8000) * 3)
        assert await heard(clients.sockets[0]) == b""
        assert b"HTTP/1.1 40" in await heard(await clients.send(UNFINISHED + b"\r\n"))


async def test_malformed_http_puts_nothing_in_the_log_and_echoes_no_key(listener, stage, caplog):
    with Clients(await listener()) as clients:
        key = stage.world.builder.key
        chunked = head("POST", "/interactions", key, "Transfer-Encoding: chunked")
        caplog.clear()
        for data in (
            head("GET", "/", key + "\x00"),
            head("GET", "/", key + "x" * 9000),
            head("GET", f"/{key} x"),
            head("GET", "/", key, f"Bad Name: {key}"),
            head("GET", "/", key, "Content-Length: -1"),
            head("GET", f"http://[{key}/"),
            head("GET", f"http://a:{key}/"),
            chunked + key.encode() + b"\r\n",
            b"\x16\x03\x01" + key.encode() + b"\r\n\r\n",
        ):
            answer = await heard(await clients.send(data))
            assert b" 400 " in answer and key[:30].encode() not in answer, data
    assert [each for each in caplog.records if each.levelno >= logging.INFO] == []


async def test_one_keys_waits_are_bounded_and_cost_nobody_else(world):
    request = await world.builder.ask()
    wait = head("GET", f"/v1/requests/{request['id']}?wait=30", world.builder.key)
    with Clients(world.url) as clients:
        for _ in range(320):
            await clients.send(wait)
        await until(lambda: len(world.service.waiters._waiting.get(request["id"], ())) == 320)
        assert b"Retry-After: 1" in await heard(await clients.send(wait))
        assert (await world.other.ask()).status == 201
        assert (await world.owner.approve(request)).status == 200
        assert all([b" 200 " in await heard(client) for client in clients.sockets[:320]])
    assert (await world.builder.get(request))["token"]


async def test_fifty_redemptions_at_once_all_reach_the_gate(world):
    approved = await world.approved()
    answers = await asyncio.gather(*(world.builder.redeem(approved) for _ in range(50)))
    assert sorted(answer.status for answer in answers) == [200] + [403] * 49


async def test_one_keys_large_bodies_are_bounded_until_their_clients_leave(world):
    more = (f"Content-Length: {bodies.MAX_BODY}", "Expect: 100-continue")
    large = {"text": "x" * in_flight.LARGE}
    with Clients(world.url) as clients:
        for _ in range(4):
            client = await clients.send(head("POST", "/v1/requests", world.builder.key, *more))
            assert b" 100 " in await heard(client)
        assert (await world.builder.ask(params=large)).refusal == (429, "rate_limited")
        assert (await world.builder.ask()).status == 201
        assert (await world.other.ask(params=large)).status == 201
    await world.other.ask()  # by its answer, the gate has seen them leave
    assert (await world.builder.ask(params=large)).status == 201


async def test_large_answers_to_waits_are_not_free(world, monkeypatch):
    monkeypatch.setattr("sayso_bot.web.api.call._FEWEST_FREE", 0)
    request = await world.approved(params={"text": "x" * in_flight.LARGE})
    await world.reload("[limits]\ncalls_per_minute = 3")
    statuses = [(await world.builder.get(request, wait=1)).status for _ in range(4)]
    assert (statuses[0], statuses[-1]) == (200, 429)


async def test_one_persons_inbox_calls_are_bounded(world, inbox, monkeypatch):
    monkeypatch.setattr(inbox_call, "MOST_IN_FLIGHT", 1)
    has_begun, may_end = asyncio.Event(), asyncio.Event()
    read_form = inbox_call.read_form

    async def read_slowly(http):
        has_begun.set()
        await may_end.wait()
        return await read_form(http)

    monkeypatch.setattr(inbox_call, "read_form", read_slowly)
    slow = asyncio.create_task(inbox.post("sign-out"))
    await has_begun.wait()
    assert (await inbox.get()).status == 429
    assert (await world.owner.approve(await world.builder.ask())).status == 200
    may_end.set()
    await slow


async def test_one_agents_huge_requests_do_not_hide_anothers(world, inbox, monkeypatch):
    monkeypatch.setattr("sayso_adapters.store.history.PAGE_BYTES", 15_000)
    quiet = await world.other.ask()
    for number in range(3):
        await world.builder.ask(params={"n": number, "text": "x" * 10_000})
    page = (await inbox.get()).text
    assert "Show older" in page and quiet["id"] in page


async def test_an_impossible_port_or_a_late_bad_chunk_is_no_error_of_the_gates(blank, caplog):
    world = await blank.start(base=f'public_url = "https://example.org"\n{BASE}')
    with Clients(world.url) as clients:
        for host in (b"localhost:99999", b"localhost:x"):
            client = await clients.send(b"GET / HTTP/1.1\r\nHost: %s\r\n\r\n" % host)
            assert b"bad_host" in await heard(client)
        more = ("Transfer-Encoding: chunked", "Expect: 100-continue")
        for key in ("wrong", world.builder.key):
            client = await clients.send(head("POST", "/v1/requests", key, *more))
            assert await heard(client)
            client.send(f"{key}\r\n".encode())
        assert (await world.builder.ask()).status == 201
    assert [each for each in caplog.records if each.levelno >= logging.WARNING] == []

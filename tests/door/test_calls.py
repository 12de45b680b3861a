"""What the door lets through, holds and refuses, with the test as the program."""

import gzip
import json
import queue
import socket
import ssl
import threading
import zlib
from base64 import b64encode
from contextlib import ExitStack, suppress
from urllib.parse import quote

import pytest
import trustme

from tests.door.bare import BareDoor, answer_on, whole
from tests.door.gate import TOKEN
from tests.door.origin import Origin
from tests.support.process import TIMEOUT, eventually

JSON = {"content_type": "application/json"}
FETCH = {"content_type": "application/x-git-upload-pack-request"}
WANT = b"0032want " + b"a" * 40 + b"\n00000009done\n"


def answered(scene, verdict, *args, note=None, **headers):
    """Makes a call that is held, and returns its request and what the program got."""
    call = scene.door.later(*args, **headers)
    request = scene.gate.card()
    scene.gate.decide(request["id"], verdict, note=note)
    return request, call.result(TIMEOUT)


def test_a_site_gets_the_real_token_in_place_of_the_agents_own(scene):
    own = {"authorization": "Bearer mine", "cookie": "s=mine", "private_token": "mine"}
    got = scene.door.get(
        f"{scene.api.url}/a?access_token=mine&page_token=2", **own, x_api_key="mine"
    )
    scene.door.get(f"{scene.docs.url}/a", **own)
    [at_api], [at_docs] = scene.api.arrivals, scene.docs.arrivals
    assert (got.status, at_api.target) == (200, "/a?page_token=2")
    assert at_api.headers["authorization"] == f"Bearer {TOKEN}"
    assert "mine" not in str([at_api, at_docs]) and "authorization" not in at_docs.headers


def test_git_gets_the_token_as_a_basic_login(scene):
    scene.door.call("POST", f"{scene.api.url}/r.git/git-upload-pack", WANT, **FETCH)
    login = b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert scene.api.arrivals[0].headers["authorization"] == f"Basic {login}"


ECHOES = {
    "plain": TOKEN.encode(),
    "base64": b64encode(f"user:{TOKEN}".encode()),
    "escaped": "".join(f"\\u{ord(each):04x}" for each in TOKEN).encode(),
    "late": b"x" * 2**21 + quote(TOKEN).replace("_", "%5F").encode(),
}


@pytest.mark.parametrize("echo", ECHOES)
@pytest.mark.parametrize("coding", [None, "gzip", "deflate"])
def test_an_echoed_token_does_not_come_in(scene, echo, coding):
    content = b"<" + ECHOES[echo] + b">"
    sent = {None: bytes, "gzip": gzip.compress, "deflate": zlib.compress}[coding](content)

    def route(call):
        encoding = {"content_encoding": coding} if coding else {}
        call.begin(
            **encoding, transfer_encoding="chunked", location=f"/?t={TOKEN}", set_cookie="s=1"
        )
        for piece in (sent[:-20], *(bytes([each]) for each in sent[-20:]), b""):
            call.chunk(piece)

    scene.api.routes["/"] = route
    got = scene.door.get(scene.api.url + "/", accept_encoding="gzip, br", range="bytes=0-9")
    assert b"[redacted]" in got.body and ECHOES[echo][-30:] not in got.body
    assert len(got.body) == len(content)
    assert TOKEN not in str(got.headers) and "set-cookie" not in got.headers
    assert "range" not in scene.api.arrivals[0].headers


def test_a_call_that_offers_http_2_goes_on_without_it(scene):
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n"
    request = f"GET / HTTP/1.1\r\nHost: {scene.docs.place}\r\n{offer}"
    with scene.door.tunnel(scene.docs.place, "localhost") as connection:
        for more, status in [("\r\n", 200), ("\r\n", 200), ("Content-Length: 1\r\n\r\nx", 400)]:
            connection.sendall((request + more).encode())
            assert whole(answer_on(connection)).status == status
    assert [set(each.headers) for each in scene.docs.arrivals] == [{"host"}] * 2


def test_a_token_does_not_come_in_as_the_name_of_a_header(scene):
    scene.api.routes["/"] = lambda call: call.wfile.write(
        f"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nX-{TOKEN}: 1\r\n\r\n".encode()
    )
    with scene.door.send("GET", scene.api.url + "/", connection="close") as connection:
        got = connection.makefile("rb").read().decode()
    assert got.startswith("HTTP/1.1 200") and TOKEN.lower() not in got.lower()


def test_an_answer_that_could_hide_the_token_is_not_passed_on(scene):
    scene.api.routes["/"] = lambda call: call.answer(b"opaque", content_encoding="br")
    got = scene.door.get(scene.api.url + "/")
    assert (got.status, got.refusal) == (502, "bad_answer") and b"opaque" not in got.body


def test_each_event_arrives_before_the_next_is_made(scene):
    events = queue.Queue()

    def route(call):
        call.begin()
        for event in iter(events.get, None):
            call.chunk(event)

    scene.api.routes["/"] = route
    with scene.door.send("GET", scene.api.url + "/") as connection:
        answer = answer_on(connection)
        for event in (b"data: g\n\n", b"data: ghp\r\n\r\n", b"data: 3\n\n", b"unfinished."):
            events.put(event)
            assert answer.read1() == event
        events.put(b"<" + TOKEN[:20].encode())
        assert answer.read1() == b"<"
        events.put(b"." + TOKEN[:20].encode())
        assert answer.read1() == TOKEN[:20].encode() + b"."  # after a silence, and with no more
        events.put(TOKEN[20:].encode() + b">")
        assert answer.read1().startswith(b"[redacted]")
    events.put(None)


def test_one_connection_carries_many_calls_of_any_framing(scene):
    def until_closed(call):
        call.begin(connection="close")
        call.wfile.write(b"the end")

    scene.docs.routes |= {"/open": until_closed, "/none": lambda call: call.begin(204, etag="1")}
    calls = [("HEAD", "/a"), ("GET", "/none"), ("GET", "/open"), ("GET", "/a"), ("GET", "/b")]
    with scene.door.tunnel(scene.docs.place, "localhost") as connection:
        got = []
        for method, path in calls:
            connection.sendall(
                f"{method} {path} HTTP/1.1\r\nHost: {scene.docs.place}\r\n\r\n".encode()
            )
            got.append(whole(answer_on(connection, method)))
    assert [each.body[:13] for each in got] == [
        b"",
        b"",
        b"the end",
        b'{"path": "/a"',
        b'{"path": "/b"',
    ]


@pytest.mark.parametrize(
    ("method", "path", "body", "headers"),
    [
        ("POST", "/search/code", b"q=x", {}),
        ("POST", "/graphql", b'{"query": "{ viewer { login } }"}', JSON),
        ("GET", "/graphql?query=%7Bviewer%7D", b"", {}),
        ("POST", "/r/git-upload-pack", gzip.compress(WANT), FETCH | {"content_encoding": "gzip"}),
        ("GET", "/@scope%2fname?method=list", b"", {}),
        ("POST", "/My%20Shop/git-upload-pack", WANT, FETCH),
        ("GET", "/_search", b'{"query": {}}', JSON),
        ("GET", "/files/app%2Fkey%2Erb", b"", {}),
        ("GET", "/users?$skiptoken=2&pagination_token=3", b"", {}),
        ("GET", "/a", b"", {"connection": "Upgrade", "upgrade": "TLS/1.2"}),
    ],
)
def test_a_read_of_a_site_needs_no_card(scene, method, path, body, headers):
    assert scene.door.call(method, scene.api.url + path, body, **headers).status == 200
    assert [(each.target, each.body) for each in scene.api.arrivals] == [(path, body)]


@pytest.mark.parametrize(
    ("method", "path", "body", "headers"),
    [
        ("GET", "/a", b"data", {}),
        ("GET", "/a", b"", {"x_http_method_override": "DELETE"}),
        ("GET", "/a", b"", {"x_original_url": "/admin"}),
        ("GET", "/a?x=1;%5Fmethod=delete", b"", {}),
        ("GET", "/graphql?query=mutation%7Ba%7D", b"", {}),
        ("POST", "/graphql", b'{"query": "mutation { a }"}', JSON),
        ("POST", "/graphql", b'{"query": "{ a"}', JSON),
        ("POST", "/graphql?query=mutation%7Ba%7D", b'{"query": "{ a }"}', JSON),
        ("POST", "/graphql", b'{"query": "{ a }", "x": "&query=mutation{a}"}', {}),
        ("POST", "/contents/git-upload-pack", b'{"content": "data"}', FETCH),
        ("POST", "/search/a/b", b"", {}),
        ("POST", "/search/a%2Fb", b"", {}),
        ("POST", "/search/a", b"q=x&%5Fmetho%64=delete", {}),
        ("POST", "/search/a", b'{"_method": "DELETE"}', JSON),
        ("GET", "/a", b"", {"transfer.encoding": "chunked"}),
        ("TRACE", "/a", b"", {}),
    ],
)
def test_a_write_dressed_as_a_read_is_a_write(scene, method, path, body, headers):
    request, got = answered(scene, "deny", method, scene.api.url + path, body, **headers)
    assert (request["action"], got.status, scene.api.connections) == ("net.write", 403, 0)


POST = b"POST /search/a HTTP/1.1\r\nHost: HOST\r\n"
SECOND = b"DELETE /x HTTP/1.1\r\nHost: HOST\r\n\r\n"
ODD = {
    "two framings": POST
    + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"
    + SECOND,
    "two lengths": POST + b"Content-Length: 0\r\nContent-Length: 40\r\n\r\n" + SECOND,
    "a signed length": POST + b"Content-Length: +0\r\n\r\n",
    "another coding": POST + b"Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
    "a space in a name": POST + b"Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n",
    "a folded header": POST + b"X: a\r\n Transfer-Encoding: chunked\r\n\r\n",
    "a bare line feed": POST + b"X: a\nContent-Length: 40\r\n\r\n",
    "a bad chunk": POST + b"Transfer-Encoding: chunked\r\n\r\n0x0\r\n\r\n",
    "chunks in 1.0": POST.replace(b"1.1", b"1.0") + b"Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    "a long head": POST + b"X: " + b"a" * 2**16 + b"\r\n\r\n",
    "an endless head": POST + b"X: " + b"a" * 2**19 + b"\r\n\r\n",
    "a huge body": POST + b"Content-Length: 99999999999\r\n\r\n",
    "no host": b"GET / HTTP/1.1\r\n\r\n",
    "two hosts": b"GET / HTTP/1.1\r\nHost: HOST\r\nHost: other.test\r\n\r\n",
    "another host": b"GET / HTTP/1.1\r\nHost: other.test\r\n\r\n",
    "another port": b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "another URL": b"GET https://other.test/ HTTP/1.1\r\nHost: HOST\r\n\r\n",
    "a second tunnel": b"CONNECT other.test:443 HTTP/1.1\r\nHost: HOST\r\n\r\n",
    **{
        path.decode(): POST.replace(b"/search/a", path) + b"\r\n"
        for path in (b"/search/..", b"/search/%2e%2e%2fx", b"/..%252fx", b"/%73earch/a", b"/..;/x")
    },
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_request_is_refused_with_no_card(scene, name):
    got = scene.door.raw(scene.api, ODD[name])
    assert 400 <= got.status < 500 and got.text.startswith("sayso: ")
    assert (scene.api.arrivals, scene.gate.pending()) == ([], [])


def test_a_request_inside_a_body_stays_inside_it(scene):
    chunked = (
        b"Transfer-Encoding: chunked\r\nConnection: content-length\r\n\r\n%x\r\n%b\r\n0\r\n\r\n"
    )
    inner = SECOND.replace(b"HOST", b"x")
    assert scene.door.raw(scene.api, POST + chunked % (len(inner), inner)).status == 200
    assert [(each.method, each.body) for each in scene.api.arrivals] == [("POST", inner)]


def test_a_tls_name_must_be_the_host_that_was_connected_to(scene):
    with scene.door.tunnel(scene.api.place, "other.test") as connection:
        connection.sendall(f"GET / HTTP/1.1\r\nHost: {scene.api.place}\r\n\r\n".encode())
        assert whole(answer_on(connection)).refusal == "host_mismatch"
    assert scene.api.connections == 0


@pytest.mark.parametrize("host", ["127.0.0.9", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]"])
def test_an_address_that_the_guard_refuses_costs_no_card(scene, host):
    got = scene.door.get(f"http://{host}:{scene.plain.port}/")
    assert "network guard" in got.text and scene.plain.connections == 0


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "127.0.0.2"])
def test_the_gate_itself_is_never_reached(scene, host):
    assert "never connects to the gate" in scene.door.get(f"http://{host}:{scene.gate.port}/").text


def test_another_host_costs_one_press_for_the_session_and_is_named_on_later_cards(scene):
    url = scene.other.url
    scene.api.routes["/away"] = lambda call: call.answer(b"", 302, location=f"{url}/there")
    with BareDoor(scene.gate) as door:
        assert door.get(f"{scene.api.url}/away").headers["location"] == f"{url}/there"
        calls = [door.later("GET", f"{url}/{n}", authorization="Bearer mine") for n in range(4)]
        request = scene.gate.card()
        assert (request["action"], request["session"]) == ("net.read", door.session)
        assert "carry data out" in request["card"]["text"] and scene.other.connections == 0
        scene.gate.decide(request["id"])
        assert [each.result(TIMEOUT).status for each in calls] == [200] * 4
        assert door.get(f"{url}/more").status == 200 and TOKEN not in str(scene.other.arrivals)
        door.later("POST", scene.api.url + "/a")
        later = scene.gate.card()
        assert scene.other.place in later["card"]["text"]
    assert scene.gate.get(later["id"])["status"] == "cancelled"
    assert answered(scene, "deny", "GET", url + "/", note="Not there")[1].status == 403


def test_a_write_is_shown_and_arrives_once_after_a_yes(scene):
    body = json.dumps({"title": "Fix the tax", "draft": True}).encode()
    request, got = answered(scene, "approve", "POST", f"{scene.api.url}/pulls?x=1", body, **JSON)
    assert 'title: "Fix the tax"' in request["card"]["text"] and request["token"] is None
    named = {key: request["params"][key] for key in ("host", "port", "method", "path")}
    assert named == {
        "host": "localhost",
        "port": scene.api.port,
        "method": "POST",
        "path": "/pulls",
    }
    assert (got.status, [each.body for each in scene.api.arrivals]) == (200, [body])
    assert scene.gate.get(request["id"])["outcome"]["succeeded"]
    _, again = answered(
        scene, "deny", "POST", f"{scene.api.url}/pulls?x=1", body, **JSON, note="No"
    )
    assert (again.status, len(scene.api.arrivals)) == (403, 1) and '"No"' in again.text


@pytest.mark.parametrize(
    "media_type", ["application/x-www-form-urlencoded; a=json", "application/json; charset=utf-7"]
)
def test_a_body_that_a_server_may_read_otherwise_is_no_table_for_a_rule(scene, media_type):
    body = b'{"to": "me", "text": "&to=all&"}'
    url = f"{scene.plain.url}/a"
    with BareDoor(scene.gate) as door:
        door.later("POST", url, body, content_type=media_type)
        assert scene.gate.card()["params"]["body"] == body.decode()


def test_a_boundary_inside_a_line_is_not_shown_as_a_new_part(scene):
    head = b'\r\nContent-Disposition: form-data; name="a"\r\n\r\n'
    body = b"--b" + head + b"1000--b" + head + b"x\r\n--b--\r\n"
    media_type = "multipart/form-data; boundary=b"
    with BareDoor(scene.gate) as door:
        door.later("POST", scene.plain.url + "/a", body, content_type=media_type)
        text = scene.gate.card()["card"]["text"]
    assert '"10"' not in text and "cannot be shown" in text


def test_a_form_does_not_read_like_the_same_json(scene):
    form = {"content_type": "application/x-www-form-urlencoded"}
    cards = [
        answered(scene, "approve", "POST", scene.api.url + "/a", body, **headers)[0]["card"]["text"]
        for body, headers in [(b"a=b", form), (b'{"a": "b"}', JSON)]
    ]
    assert all('a: "b"' in each for each in cards)
    assert ["as a form" in each for each in cards] == [True, False]


def test_a_retry_joins_the_card_and_sends_the_bytes_that_were_shown(scene):
    def attempt(boundary, number):
        part = 'Content-Disposition: form-data; name="note"\r\n\r\nhello'
        body = f"--{boundary}\r\n{part}\r\n--{boundary}--\r\n".encode()
        media_type = f"multipart/form-data; boundary={boundary}"
        headers = {"content_type": media_type, "x_retry_count": number, "idempotency_key": boundary}
        return body, scene.door.send("POST", scene.api.url + "/up", body, **headers)

    first, connection = attempt("first", 0)
    request = scene.gate.card()
    assert 'body: "hello"' in request["card"]["text"]
    connection.unwrap().close()
    scene.gate.decide(request["id"])
    with attempt("a-longer-second", 1)[1] as connection:
        assert whole(answer_on(connection)).status == 200
    [arrival] = scene.api.arrivals
    assert arrival.body == first and "second" not in str(arrival)
    assert arrival.headers["x-retry-count"] == "0"


def test_a_bad_certificate_stops_the_call_and_keeps_its_yes(scene):
    with Origin(trustme.CA()) as impostor:
        request, got = answered(scene, "approve", "POST", impostor.url + "/", b"x")
    assert "its certificate is not trusted" in got.text and impostor.arrivals == []
    assert scene.gate.get(request["id"])["redeemed_at"] is None


def test_plain_http_never_carries_the_token(scene):
    scene.api.tls, tls = None, scene.api.tls
    try:
        assert scene.door.get(f"http://{scene.api.place}/").status == 200
    finally:
        scene.api.tls = tls
    assert "authorization" not in scene.api.arrivals[0].headers


def test_another_protocol_asks_each_time(scene):
    with socket.create_server(("127.0.0.1", 0)) as server:
        place = "{}:{}".format(*server.getsockname())
        for verdict in ("approve", "deny"):
            with scene.door.tunnel(place) as connection:
                connection.sendall(b"SSH-2.0-test\r\n")
                request = scene.gate.card()
                assert "cannot see inside" in request["card"]["text"]
                scene.gate.decide(request["id"], verdict, note="Why?")
                if verdict == "deny":
                    assert b"Why?" in connection.recv(1000)
                    continue
                with server.accept()[0] as accepted:
                    connection.shutdown(socket.SHUT_WR)
                    assert accepted.makefile("rb").read() == b"SSH-2.0-test\r\n"
                    accepted.sendall(b"bye")
                assert connection.makefile("rb").read() == b"bye"


def test_connections_that_are_opened_together_each_get_a_card(scene):
    with socket.create_server(("127.0.0.1", 0)) as server, ExitStack() as stack:
        joined = len(scene.gate.events("request.joined"))
        for _ in range(2):
            tunnel = scene.door.tunnel("{}:{}".format(*server.getsockname()))
            stack.enter_context(tunnel).sendall(b"SSH-2.0-test\r\n")
        eventually(lambda: len(scene.gate.events("request.joined")) > joined)
        scene.gate.decide((first := scene.gate.card())["id"])
        assert scene.gate.card()["id"] != first["id"]


def test_a_websocket_asks_and_gets_no_token(scene):
    def route(call):
        call.begin(101, connection="Upgrade", upgrade="websocket")
        call.wfile.write(call.rfile.read(4).upper())

    scene.api.routes["/"] = route
    upgrade = {"connection": "Upgrade", "upgrade": "websocket", "sec_websocket_key": "abc"}
    with scene.door.send("GET", scene.api.url + "/", **upgrade) as connection:
        request = scene.gate.card()
        assert request["action"] == "net.connect"
        scene.gate.decide(request["id"])
        assert answer_on(connection).status == 101
        connection.sendall(b"ping")
        assert connection.recv(4) == b"PING"
    headers = scene.api.arrivals[0].headers
    assert "authorization" not in headers and headers["sec-websocket-key"] == "abc"


def test_the_api_can_forge_neither_a_call_nor_a_session(scene):
    gate, call = scene.gate, scene.door.later("POST", scene.api.url + "/a", b"x")
    real = gate.card()
    forged = gate.ask("net.write", real["params"])
    assert forged["digest"] != real["digest"] and not forged["from_door"]
    gate.decide(forged["id"], grant_seconds=60)
    assert gate.ask("x", session=scene.door.session)["code"] == "forbidden"
    assert (gate.card()["id"], call.done()) == (real["id"], False)

    gate._keys["inside"] = scene.door.key
    listed = gate.api("inside", "GET", "/v1/requests")["items"]
    assert {each["session"] for each in listed} == {scene.door.session}
    claim = {
        "token": gate.get(forged["id"])["token"],
        "action": "net.write",
        "params": real["params"],
    }
    assert gate.api("inside", "POST", "/v1/redeem", claim)["code"] == "token_invalid"
    for method, path in [("GET", ""), ("POST", "/cancel")]:
        assert gate.api("inside", method, f"/v1/requests/{forged['id']}{path}")["status"] == 404


def test_a_freeze_cuts_an_answer_in_mid_stream_and_refuses_the_next(scene):
    over = threading.Event()

    def route(call):
        call.begin()
        call.chunk(b"start")
        over.wait(TIMEOUT)

    scene.docs.routes["/long"] = route
    with scene.door.send("GET", scene.docs.url + "/long") as connection:
        assert answer_on(connection).read1() == b"start"
        scene.gate.api("owner", "POST", "/v1/freeze", {})
        try:
            with suppress(ConnectionError, ssl.SSLError):
                assert b"0\r\n" not in connection.makefile("rb").read()
            assert not over.is_set() and "freeze" in scene.door.get(scene.docs.url + "/").text
        finally:
            over.set()
            scene.gate.api("owner", "DELETE", "/v1/freeze", {})
    assert eventually(lambda: scene.door.get(scene.docs.url + "/").status == 200)

"""Any bytes, cut anywhere, end in a message or a refusal, and never in another error."""

import asyncio
import json
import os
from base64 import encodebytes
from contextlib import contextmanager, suppress
from itertools import pairwise
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso_adapters.config_file import parse
from sayso_adapters.door import reading, writing
from sayso_adapters.door.bodies import Body
from sayso_adapters.door.calls import addressed
from sayso_adapters.door.destination import Destination
from sayso_adapters.door.directory import Directory
from sayso_adapters.door.errors import TurnedAway
from sayso_adapters.door.inference import WEB_SEARCH, why_not_inference
from sayso_adapters.door.messages import BadMessage, Reader, encoded
from sayso_adapters.door.redacting import Redacting, secret_for
from sayso_adapters.door.sites import Credential, OpenSite
from sayso_adapters.door.stream import Stream
from sayso_adapters.network.redaction import Redactor
from sayso_config.errors import ConfigError
from sayso_gate.action import ATTEMPT, Action
from sayso_gate.cards.body import body as card_body
from tests.door.gate import CONFIG, TOKEN, site
from tests.hostile.fuzzing import altered

fuzzed = settings(max_examples=100 * int(os.environ.get("FUZZ", 1)) ** 2)
WRAPPED = encodebytes(bytes(40) + TOKEN.encode())
cuts = st.lists(st.integers(0, 400), max_size=6)


def pieces(data, at):
    edges = [0, *sorted(at), len(data)]
    return [data[start:end] for start, end in pairwise(edges) if data[start:end]]


def made_of(*words, most=8):
    return st.lists(st.sampled_from(words) | st.binary(max_size=2), max_size=most).map(b"".join)


HEADERS = (
    *(b"Content-Type: application/json", b"Content-Type: multipart/form-data; boundary=b"),
    *(b"Content-Type: application/x-www-form-urlencoded", b"Content-Encoding: gzip", b"Cookie: a"),
    *(b"Transfer-Encoding: chunked", b"Connection: content-type", b"X-Request-Id: 1", b"X: \xff"),
)
TARGETS = made_of(b"graphql", b"/", b"%", b"%2f", b"?", b"query=", b"&", b"git-upload-pack", most=4)
BODIES = made_of(
    *(b"--b", b"--b--", b"\r\n", b"\r\n\r\n", b'{"a":', b"1e999", b'"\\ud800"', b"}", b"a=", b"&"),
    *(b"0000", b"0009done\n", b"\x1f\x8b"),
)
REQUESTS = st.builds(
    lambda method, target, headers, body, noise: (
        b"%b /%b HTTP/1.1\r\nHost: api.test\r\n%bContent-Length: %d\r\n%b\r\n%b"
        % (method, target, b"".join(each + b"\r\n" for each in headers), len(body), noise, body)
    ),
    st.sampled_from([b"GET", b"POST"]),
    st.just(b"") | TARGETS,
    st.lists(st.sampled_from(HEADERS), max_size=3),
    BODIES,
    st.sampled_from([b"", b"", b"", b"\n", b" x\r\n"]),
)
OVERRIDES = ("x-http-method-override", "x_http_method", "x-original-url", "x.forwarded.host")
SEARCH, ELSEWHERE = {"type": "web_search"}, "https://other.test/"
# For each provider, a plain call, and what to add so that the provider would fetch something.
PLAIN_CALLS = {
    "anthropic": (
        {"model": "m", "system": "Be brief", "tools": [], "metadata": {"user_id": "u"}},
        {
            "messages": [
                {"content": [{"type": "image", "source": {"type": "url", "url": ELSEWHERE}}]}
            ]
        },
    ),
    "openai": (
        {"model": "m", "input": "hi", "tool_choice": {"type": "function", "name": "f"}},
        {"tools": [SEARCH, {"type": "mcp", "server_url": ELSEWHERE}]},
    ),
    "gemini": (
        {"model": "m", "request": {"model": "m", "systemInstruction": {"parts": []}}},
        {"contents": [{"parts": [{"fileData": {"fileUri": ELSEWHERE}}]}]},
    ),
}


async def parsed(data, at=(), of_requests=True):
    stream = Stream()
    stream.connection_made(Mock())
    for piece in pieces(data, at):
        stream.data_received(piece)
    stream.eof_received()
    reader = Reader(stream, of_requests=of_requests)
    head, content, is_last = await reader.head(), b"", False
    while not is_last:
        piece, is_last = await reader.piece()
        content += piece
    return head, content


@contextmanager
def judged(data, at=()):
    """The call, its content, that content as a Body, and why it is a write."""
    directory = Directory([], [])
    directory.list_sites([OpenSite(("api.test:443",), Credential(TOKEN), graphql="/graphql")])
    head, content = asyncio.run(parsed(data, at))
    call = directory.call(head, *addressed(head, Destination("api.test", 443, True)))
    with Body() as kept:
        kept.add(content)
        body = kept if content else None
        yield call, content, body, reading.why_write(call, body)


@fuzzed
@given(REQUESTS, cuts)
def test_a_request_is_refused_or_goes_out_as_it_was_judged(data, at):
    with suppress(TurnedAway, BadMessage, ConnectionError), judged(data, at) as found:
        call, content, body, why = found
        params = writing.params_of(call, body, why or "")
        card_body(Action.at_door("net.write", {"host": "api.test", "port": 443, **params}))
        headers, sent, size = writing.as_approved(params, params[ATTEMPT], body)
        framed = encoded(
            f"{call.method} {call.target} HTTP/1.1", [*headers, ("content-length", size)]
        )
        again, arrived = asyncio.run(parsed(framed + b"".join(sent)))
        assert (again.method, again.start, arrived) == (call.method, call.target, content)


@fuzzed
@given(REQUESTS, st.sampled_from(OVERRIDES), st.lists(st.booleans(), min_size=30, max_size=30))
def test_no_request_with_a_header_that_overrides_it_is_a_read(data, name, capitals):
    spelt = "".join(c.upper() if up else c for c, up in zip(name, capitals, strict=False))
    data = data.replace(b"\r\n", f"\r\n{spelt}: DELETE\r\n".encode(), 1)
    with suppress(TurnedAway, BadMessage, ConnectionError), judged(data) as (_, _, _, why):
        assert why is not None


@fuzzed
@given(st.sampled_from(list(PLAIN_CALLS)), st.data())
def test_no_other_change_hides_what_has_a_model_fetch_something(wire, data):
    plain, fetching = PLAIN_CALLS[wire]
    assert why_not_inference(wire, json.dumps(plain).encode()) is None
    members = [*(data.draw(altered(plain)) | fetching).items()]
    body = json.dumps(dict(data.draw(st.permutations(members))))
    assert why_not_inference(wire, body.encode()) not in (None, WEB_SEARCH)


@fuzzed
@given(made_of(b"HTTP/1.1 200 OK\r\n", *(h + b"\r\n" for h in HEADERS), b"\r\n", b"1\r\n"), cuts)
def test_an_answer_reads_the_same_however_it_is_cut(data, at):
    def outcome(at):
        with suppress(BadMessage, ConnectionError):
            head, content = asyncio.run(parsed(data, at, of_requests=False))
            return head.headers, content
        return None

    assert outcome(()) in (None, outcome(at))


@fuzzed
@given(made_of(TOKEN.encode(), TOKEN[:9].encode(), TOKEN[9:].encode(), b"%67", b" ", WRAPPED), cuts)
def test_a_token_is_redacted_wherever_the_answer_is_cut(data, at):
    redacting = Redacting(secret_for(TOKEN))
    got = b"".join(redacting.feed(each, is_last=False) for each in pieces(data, at))
    got += redacting.feed(b"", is_last=True)
    assert TOKEN.encode() not in got and got == secret_for(TOKEN).masked(data)


FULLY_ESCAPED = "\\r\\n".join(f"%25{ord(char):x}" for char in TOKEN).encode()


@fuzzed
@given(made_of(TOKEN.encode(), FULLY_ESCAPED, TOKEN[:20].encode(), b"%67", b"." * 500, WRAPPED))
def test_searching_only_around_clues_misses_nothing(data):
    expected = Redactor([TOKEN])(data.decode("latin-1")).encode("latin-1")
    assert secret_for(TOKEN).masked(data).replace(b"*", b"") == expected.replace(b"*", b"")


def test_what_is_held_back_does_not_tell_a_right_guess_from_a_wrong_one():
    pieces = (b"a guess " + guess.encode() for guess in (TOKEN[:8], "wrongone"))
    sent = {Redacting(secret_for(TOKEN)).feed(piece, is_last=False) for piece in pieces}
    assert sent == {b"a guess "}


def test_the_password_of_a_login_is_redacted_by_itself():
    assert secret_for(f"kim:{TOKEN}").masked(f"kim {TOKEN}".encode()).startswith(b"kim [redacted]")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (site("a", "https://api.test"), "sites.a.hosts"),
        (site("a", "*.api.test"), "sites.a.hosts"),
        (site("a", "api.test", token="ghp_inline"), "inline secret"),
        (site("a", "api.test", env="API_TOKEN"), "needs a `token`"),
        (site("a", "api.test", token="env:A", env="PATH"), "sites.a.env"),
        (site("a", "api.test", reads=["/search"]), "a method and a path"),
        (site("a", "api.test") + site("b", "API.test.:443"), "also has api.test:443"),
    ],
)
def test_a_mistake_in_a_site_is_named(tmp_path, table, cause):
    with pytest.raises(ConfigError, match=cause):
        parse(CONFIG + table, tmp_path / "sayso.toml")

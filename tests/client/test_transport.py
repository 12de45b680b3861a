import signal
import time

import pytest

from sayso import transport
from sayso.client import Client
from sayso.errors import SaysoError, Unreachable
from sayso.transport import Transport
from tests.support.process import BIN, Process, clean_env, free_port

PENDING = {"id": "1", "status": "pending", "action": "x", "expires_at": "2999-01-01T00:00:00Z"}


def problem(status, code, **headers):
    return status, {"code": code, "detail": "Why.", "retryable": status == 429}, headers


def connect(url, pauses):
    return Client(Transport(url, "key", pause=lambda seconds, _: pauses.append(seconds)))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(transport, "OUTAGE_RETRY_SECONDS", 0)


def test_every_try_of_one_ask_carries_the_same_idempotency_key(stub):
    stub.replies = [None, (502, "<html>", {}), (201, PENDING, {})]
    client = connect(stub.url, [])
    client.ask("x", {}, "test")
    client.ask("x", {}, "test")
    first, second, third, other = (call.headers["Idempotency-Key"] for call in stub.calls)
    assert first == second == third != other


def test_a_rate_limit_is_waited_out_for_as_long_as_it_says(stub):
    stub.replies = [problem(429, "rate_limited", **{"Retry-After": "7"}), (201, PENDING, {})]
    pauses = []
    assert connect(stub.url, pauses).ask("x", {}, "test").created
    assert pauses == [7]


@pytest.mark.parametrize(
    ("reply", "exit_code"),
    [
        (problem(401, "unauthenticated"), 77),
        (problem(403, "forbidden"), 77),
        (problem(429, "too_many_pending"), 75),
        (problem(429, "too_many_cards"), 75),
        (problem(422, "invalid"), 2),
        (problem(500, "internal"), 69),
        ((200, "<html>Sign in</html>", {}), 69),
        ((200, {"status": "approved"}, {}), 69),
        ((307, "", {"Location": "/elsewhere"}), 69),
    ],
)
def test_a_refusal_or_a_strange_answer_fails_closed_at_the_first_try(stub, reply, exit_code):
    stub.replies = [reply]
    with pytest.raises(SaysoError) as caught:
        connect(stub.url, []).ask("x", {}, "test")
    assert (caught.value.exit_code, len(stub.calls)) == (exit_code, 1)


def test_an_unreachable_gate_says_how_to_start_it(impatient):
    with pytest.raises(Unreachable, match="saysod serve"):
        connect(f"http://127.0.0.1:{free_port()}", []).whoami()


def test_a_wait_outlasts_an_outage_only_until_the_deadline(stub, impatient):
    outage = [(status, "<html>", {}) for status in (502, 503, 504)]
    stub.replies = [*outage, (200, PENDING | {"status": "denied"}, {}), None]
    client = connect(stub.url, [])
    assert client.wait(PENDING)["status"] == "denied"
    with pytest.raises(Unreachable):
        client.wait(PENDING | {"expires_at": "2000-01-01T00:00:00Z"})


def test_a_path_prefix_is_kept_and_proxy_variables_are_ignored(stub, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    stub.replies = [(200, PENDING, {})]
    connect(f"{stub.url}/gate/", []).get("../whoami")
    assert stub.calls[0].path == "/gate/v1/requests/..%2Fwhoami"


def test_pending_follows_every_page(stub):
    stub.replies = [(200, {"items": [1], "next": "a+b"}, {}), (200, {"items": [2]}, {})]
    assert list(connect(stub.url, []).pending()) == [1, 2]
    assert stub.calls[1].path.endswith("cursor=a%2Bb")


def test_an_interrupt_before_the_id_is_known_still_cancels(stub):
    def interrupt_the_ask():
        if len(stub.calls) == 1:
            asking.send_signal(signal.SIGINT)
            time.sleep(0.05)  # Lets the signal land ahead of the answer.

    stub.on_call = interrupt_the_ask
    stub.replies = [(201, PENDING, {}), (200, PENDING | {"status": "cancelled"}, {})]
    env = clean_env(SAYSO_URL=stub.url, SAYSO_KEY="key")
    asking = Process([BIN / "sayso", "ask", "x", "--reason", "test"], env=env)
    assert asking.finish().returncode == 75
    assert [call.path for call in stub.calls] == ["/v1/requests", "/v1/requests/1/cancel"]

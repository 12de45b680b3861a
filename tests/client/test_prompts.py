"""A yes counts only for a card that the approver could have read first."""

import os
import pty

import pytest

from tests.support.process import PEOPLE, Saysod

CONFIG = f"""{PEOPLE}
[principals.second]
kind = "human"
roles = ["approver"]

[actions.refund]
quorum = 2

[limits]
calls_per_minute = 0
"""
ASKING_VERBS = pytest.mark.parametrize("verb", [["approve"], ["batch", "approve"]], ids=" ".join)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Saysod(tmp_path_factory.mktemp("prompts") / "home", CONFIG) as service:
        yield service


@pytest.fixture
def gate(service):
    yield service
    for request in service.api("builder", "GET", "/v1/requests?status=pending")["items"]:
        service.api("builder", "POST", f"/v1/requests/{request['id']}/cancel", {})


@ASKING_VERBS
@pytest.mark.parametrize(
    ("early", "then", "status"),
    [(b"y\n", b"n\n", "pending"), (b"y", b"\n", "pending"), (b"n\n", b"y\n", "approved")],
)
def test_what_was_typed_before_the_card_is_no_answer(gate, verb, early, then, status):
    id = gate.ask("typed")["id"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, early)
    approving = gate.spawn(*verb, approver="owner", stdin=terminal)
    approving.question()
    os.write(keyboard, then)
    approving.finish()
    assert gate.get(id)["status"] == status


@ASKING_VERBS
def test_a_yes_that_waits_in_a_pipe_approves_nothing(gate, verb):
    id = gate.ask("piped")["id"]
    done = gate.sayso(*verb, stdin="y\n" * 9, approver="owner")
    assert (done.returncode, gate.get(id)["status"]) == (75, "pending")
    assert "before the question" in done.stderr


def test_an_answer_is_not_kept_for_the_next_card(gate):
    ids = [gate.ask(action)["id"] for action in ("first", "second")]
    approving = gate.spawn("approve", approver="owner")
    approving.question()
    approving.finish("n\ny\n")
    assert [gate.get(id)["status"] for id in ids] == ["pending"] * 2

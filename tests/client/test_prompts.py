"""A yes counts only for a card that the approver could have read first."""

import os
import pty
import shlex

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
def test_a_script_can_still_pipe_its_answer(gate, verb):
    id = gate.ask("piped")["id"]
    done = gate.sayso(*verb, stdin="y\n", approver="owner")
    assert (done.returncode, gate.get(id)["status"]) == (0, "approved")


def test_a_typed_answer_is_not_kept_for_the_next_card(gate):
    ids = [gate.ask(action)["id"] for action in ("first", "second")]
    keyboard, terminal = pty.openpty()
    approving = gate.spawn("approve", approver="owner", stdin=terminal)
    for typed in (b"n\ny\n", b"\n"):
        approving.question()
        os.write(keyboard, typed)
    approving.finish()
    assert [gate.get(id)["status"] for id in ids] == ["pending"] * 2


def shown_command(gate, id):
    """The arguments that `show` gives for approving."""
    last = gate.sayso("show", id, approver="owner").stdout.splitlines()[-1]
    return shlex.split(last.partition(": sayso ")[2])


def edit(gate, id):
    body = {"verdict": "approve", "params": {"amount": 5000}}
    assert gate.api("second", "POST", f"/v1/requests/{id}/decision", body)["edited"]


def raise_risk(gate, id):
    request = gate.get(id)
    assert gate.ask(request["action"], request["params"], risk="critical")["id"] == id


@pytest.mark.parametrize(("action", "change"), [("refund", edit), ("joined", raise_risk)])
def test_a_request_that_changed_since_the_look_needs_another(gate, action, change):
    id = gate.ask(action, {"amount": 5}, editable=True)["id"]
    stale = shown_command(gate, id)
    change(gate, id)
    for words in (["approve", id], stale):
        assert gate.sayso(*words, stdin="y\n", approver="owner").returncode == 77
    for words in (["approve"], ["batch", "approve"]):
        assert "it has changed" in gate.sayso(*words, stdin="y\n", approver="owner").stderr
    assert "owner" not in gate.get(id)["approvals"]
    assert gate.sayso(*shown_command(gate, id), approver="owner").returncode == 0
    assert gate.get(id)["status"] == "approved"


@pytest.mark.parametrize(("typed", "status"), [(b"y\n", "approved"), (b"\n", "pending")])
def test_at_a_terminal_an_edited_request_is_shown_and_asked_about(gate, typed, status):
    id = gate.ask("refund", {"amount": 6}, editable=True)["id"]
    edit(gate, id)
    keyboard, terminal = pty.openpty()
    approving = gate.spawn("approve", id, approver="owner", stdin=terminal)
    assert "amount: 5000" in approving.question()
    os.write(keyboard, typed)
    approving.finish()
    assert gate.get(id)["status"] == status


@ASKING_VERBS
def test_a_yes_does_not_cover_a_risk_that_rose_during_the_question(gate, verb):
    id = gate.ask("rising", risk="high")["id"]
    approving = gate.spawn(*verb, approver="owner")
    approving.question()
    raise_risk(gate, id)
    assert (approving.finish("y\n").returncode, gate.get(id)["status"]) == (77, "pending")


def test_a_batch_leaves_out_and_names_what_needs_its_own_answer(gate):
    critical = gate.ask("launch", risk="critical")["id"]
    alone = gate.sayso("batch", "approve", approver="owner")
    assert (alone.returncode, critical in alone.stderr) == (75, True)
    plain = gate.ask("tidy")["id"]
    approving = gate.spawn("batch", "approve", approver="owner")
    assert f"answer of its own: {critical}" in approving.question()
    assert approving.finish("y\n").returncode == 0
    assert [gate.get(id)["status"] for id in (plain, critical)] == ["approved", "pending"]

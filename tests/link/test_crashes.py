"""kill -9 at each step of a send, in the real service."""

import json
import sys

import pytest

from tests.link.destination import DROP, SENDER, Destination
from tests.support.process import BIN, PEOPLE, Saysod, eventually

CONFIG = (
    PEOPLE.replace("[roles]", '[roles]\nsender = ["cap-link"]').replace(
        'kind = "agent"', 'kind = "agent"\nroles = ["sender"]'
    )
    + SENDER
)

# saysod, but it dies as one function is entered.
DYING = """#!{python}
import os, importlib
from sayso_bot.cli import main
setattr(importlib.import_module("{module}"), "{name}", lambda *_, **__: os.kill(os.getpid(), 9))
main()
"""


@pytest.fixture
def destination():
    with Destination() as server:
        yield server.up()


def gate_for(tmp_path, destination, more=""):
    target = destination.target(more, token='token = "env:STATUS"')
    gate = Saysod(tmp_path / "home", CONFIG + target, env={"STATUS": "token"})
    gate.saysod("consent", "--yes")
    return gate


@pytest.mark.parametrize(
    ("step", "more", "status", "copies"),
    [
        ("sayso_gate.link.attempts.begin_attempt", "", "sent", 1),
        ("sayso_adapters.http.sender.fetch", "", "unknown", 0),
        ("sayso_adapters.http.sender._outcome", "", "unknown", 1),
        ("sayso_gate.link.attempts.concluded", "", "unknown", 1),
        ("sayso_gate.link.attempts.concluded", 'idempotency_header = "Key"', "sent", 2),
    ],
)
def test_a_crash_never_yields_two_sends(tmp_path, destination, step, more, status, copies):
    gate = gate_for(tmp_path, destination, more)
    module, _, name = step.rpartition(".")
    script = tmp_path / "saysod"
    script.write_text(DYING.format(python=sys.executable, module=module, name=name))
    script.chmod(0o700)
    gate.key("builder"), gate.key("owner")
    gate.bin = tmp_path
    with gate:
        request = gate.ask("send.status", {"text": "hello"})
        gate.bin = BIN
        gate.sayso("approve", request["id"], approver="owner")
        assert gate.process.wait(30) == -9
        gate.start()
        eventually(lambda: gate.get(request["id"])["delivery"]["status"] != "queued")
        assert gate.get(request["id"])["delivery"]["status"] == status
    assert len(destination.received) == copies
    assert len({each.headers["Key"] for each in destination.received}) <= 1


def test_the_command_waits_for_the_delivery_and_exits_74_without_one(tmp_path, destination):
    allow = '[[policies]]\naction = "send.status"\nthen = "allow"'
    words = ("ask", "send.status", "--params", '{"text": "hi"}', "--reason", "r")
    with gate_for(tmp_path, destination, allow) as gate:
        sent = gate.sayso(*words)
        destination.answers.append(DROP)
        unknown = gate.sayso(*words)
    assert (sent.returncode, json.loads(sent.stdout)) == (0, {"id": 7})
    assert (unknown.returncode, "may have arrived" in unknown.stderr) == (74, True)

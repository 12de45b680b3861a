import json

import pytest

from tests.support.process import PEOPLE, Saysod


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    config = PEOPLE.replace('["cap-approve"]', '["cap-approve", "cap-admin"]')
    with Saysod(tmp_path_factory.mktemp("controls") / "home", config) as gate:
        yield gate


def as_owner(gate, *words, **options):
    return gate.sayso(*words, approver="owner", **options)


def test_a_grant_is_given_listed_and_revoked(gate):
    request = gate.ask("backup")
    as_owner(gate, "approve", request["id"], "--grant", "15m")
    assert gate.ask("backup")["status"] == "approved"
    assert request["id"] in as_owner(gate, "grants").stdout
    assert as_owner(gate, "grants", "--revoke", request["id"]).stderr == "None stands.\n"


def test_the_agent_is_told_of_an_edit(gate):
    agent = gate.spawn("ask", "scale", "--params", '{"n": 9}', "--reason", "r", "--editable")
    as_owner(gate, "approve", agent.request_id(), "--params", '{"n": 2}')
    assert 'changed the params. Only these: {"n": 2}' in agent.finish().stderr


def test_a_batch_answers_what_it_printed_and_not_what_came_later(gate):
    shown = gate.ask("shown")
    batch = gate.spawn("batch", "deny", approver="owner")
    assert "builder · shown" in batch.stderr.readline()
    later = gate.ask("later")
    assert batch.finish("y\n").returncode == 0
    assert [gate.get(each["id"])["status"] for each in (shown, later)] == ["denied", "pending"]
    assert shown["id"] in gate.sayso("walls").stdout


def test_an_agent_is_frozen_and_thawed(gate):
    assert json.loads(as_owner(gate, "freeze", "builder", "--json").stdout) == {
        "frozen": ["builder"]
    }
    assert gate.ask("anything")["status"] == "denied"
    assert as_owner(gate, "thaw").stdout == "Nothing is frozen.\n"

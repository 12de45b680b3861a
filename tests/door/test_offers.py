"""Offers, from a program's call through the door to the approver's terminal."""

import json

import pytest

from sayso_adapters.door.sites import Model
from tests.door.bare import BareDoor

pytestmark = pytest.mark.real


def test_a_remembered_host_needs_no_card_in_the_next_session_until_it_is_revoked(scene):
    gate, url = scene.gate, scene.other.url + "/simple/"
    with BareDoor(gate) as door:
        held, request = door.later("GET", url), gate.card()
        shown = gate.sayso("show", request["id"], approver="owner").stdout
        assert request["offers"][0]["text"] in shown and "--offer host" in shown
        gate.sayso("approve", request["id"], "--offer", "host", approver="owner")
        assert held.result().status == 200
    with BareDoor(gate) as door:
        assert door.get(url).status == 200
        assert request["offers"][0]["text"] in gate.sayso("grants", approver="owner").stdout
        gate.sayso("grants", "--revoke", request["id"], approver="owner")
        held = door.later("GET", url)
        gate.decide(gate.card()["id"], "deny")
        assert held.result().status == 403


def test_web_search_goes_on_after_one_press_and_carries_no_other_tool_along(scene):
    gate, provider = scene.gate, scene.other

    def call(question, *tools):
        tools = [{"type": f"{name}_20250305", "name": name} for name in tools]
        body = {"model": "m", "messages": [{"role": "user", "content": question}], "tools": tools}
        return door.later("POST", provider.url + "/v1/messages", json.dumps(body).encode())

    model = Model(provider.place, ("POST /v1/messages",), "anthropic", None)
    with BareDoor(gate, is_started=True, models=[model]) as door:
        held = call("one", "web_search")
        gate.decide(gate.card()["id"], offer="search")
        assert held.result().status == call("two", "web_search").result().status == 200
        held, request = call("three", "web_search", "web_fetch"), gate.card()
        assert request["offers"] == []
        gate.decide(request["id"], "deny")
        assert held.result().status == 403
    assert len(provider.arrivals) == 2

"""A gate with two sites and some other servers, shared by the tests of a module."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import trustme

from tests.door.bare import BareDoor
from tests.door.gate import DoorGate, site
from tests.door.origin import Origin

ROOMY = """
[limits]
calls_per_minute = 0
cards_per_hour = 0

[walls]
after_denial = "0s"
"""


def sites(api, docs):
    reads = ["POST /search/*", "GET /_search"]
    settings = {"token": "env:SITE_TOKEN", "graphql": "/graphql", "reads": reads}
    return site("api", api.place, **settings, env="API_TOKEN") + site("docs", docs.place)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with ExitStack() as stack:
        ca, enter = trustme.CA(), stack.enter_context
        api, docs, other, plain = (enter(Origin(each)) for each in (ca, ca, ca, None))
        gate = enter(DoorGate(tmp_path_factory.mktemp("door"), ROOMY + sites(api, docs), ca))
        door = enter(BareDoor(gate))
        yield SimpleNamespace(gate=gate, door=door, api=api, docs=docs, other=other, plain=plain)


@pytest.fixture
def scene(shared):
    for origin in (shared.api, shared.docs, shared.other, shared.plain):
        origin.arrivals.clear()
        origin.routes.clear()
        origin.connections = 0
    yield shared
    for request in shared.gate.pending():
        shared.gate.decide(request["id"], "deny")

import os

import pytest

from tests.hooks.desk import CONFIG, Desk
from tests.support.process import Saysod


@pytest.fixture(scope="session")
def gate(tmp_path_factory):
    if not {"SAYSO_THROWAWAY", "SAYSO_OWN_NETWORK"} <= os.environ.keys():
        pytest.fail("Run these with `make test-hooks`, which keeps the agents off this machine.")
    with Saysod(tmp_path_factory.mktemp("hooks") / "gate", CONFIG) as service:
        yield service


@pytest.fixture
def desk(gate):
    return Desk(gate)

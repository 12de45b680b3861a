import os
import subprocess

import pytest

from tests.start.scene import USER, Person


@pytest.fixture(scope="session")
def account():
    """These tests add a user, and give real agents no network but loopback."""
    if not {"SAYSO_THROWAWAY", "SAYSO_OWN_NETWORK"} <= os.environ.keys():
        pytest.fail("Run these with `make test-start`.")
    subprocess.run(["useradd", "--create-home", USER], check=True)


@pytest.fixture
def person(account):
    with Person() as ana:
        yield ana

import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def throwaway():
    """These tests add users and change sudoers, which must never happen to a real system."""
    if "SAYSO_THROWAWAY" not in os.environ:
        pytest.fail("Run these with `make test-linux`.")


@pytest.fixture(autouse=True)
def usual_umask():
    """saysod sets its own, which outlasts a call in this process."""
    os.umask(0o022)

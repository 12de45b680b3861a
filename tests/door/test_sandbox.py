"""The door as a sandbox meets it."""

import pytest
import trustme

from tests.door.gate import TOKEN, DoorGate, site
from tests.door.origin import Origin

pytestmark = pytest.mark.real


def test_the_token_is_added_outside_and_never_comes_in(tmp_path):
    ca = trustme.CA()
    with Origin(ca) as api:
        config = site("api", api.place, token="env:SITE_TOKEN", env="API_TOKEN")
        with DoorGate(tmp_path, config, ca) as gate:
            done = gate.sandbox(f"env; curl -sS {api.url}/a").finish()
    assert api.arrivals[0].headers["authorization"] == f"Bearer {TOKEN}"
    assert "API_TOKEN=" in done.stdout and "[redacted]" in done.stdout and TOKEN not in done.stdout

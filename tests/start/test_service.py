"""`saysod start` on a machine where the gate is installed as a service."""

import pytest

from tests.linux.machine import saysod
from tests.linux.test_install import serving, system_install
from tests.start.scene import finished
from tests.support.process import BIN, Process, clean_env

pytestmark = pytest.mark.real

SCRIPT = "sayso whoami --json; id -un; env | grep -c APPROVER; touch ~/kept new"


@pytest.fixture(autouse=True)
def service(account):
    with system_install(BIN, "--keep-code"), serving():
        yield


def test_an_ordinary_user_starts_through_the_service_with_their_own_key(person):
    assert "sudo saysod key issue owner" in person.saysod("start", "true").stderr
    person.env["SAYSO_APPROVER_KEY"] = saysod("key", "issue", "owner").split()[0]
    assert "saysod agent add" in person.saysod("start", "true").stderr
    saysod("agent", "add", "coder", "--role", "sender")
    said = person.inside(SCRIPT)
    assert '"coder"' in said and said.endswith("ana\n0\n")
    assert not person.gate_home.exists()


def test_root_starts_through_the_service_as_the_folders_owner(person):
    argv = [BIN / "saysod", "start", "sh", "-c", SCRIPT]
    done = finished(Process(argv, env=clean_env(), cwd=person.project))
    assert (done.returncode, done.stdout[-6:]) == (0, "ana\n0\n"), done.stderr
    assert (person.project / "new").owner() == "ana"

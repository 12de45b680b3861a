import re
import shlex
import shutil
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from sayso_adapters.config_file import editing
from sayso_adapters.linux.elevation import CODE, helper_files
from sayso_bot.home.folder import SYSTEM_CONFIG, SYSTEM_HOME, SYSTEM_UNIT
from sayso_bot.install.settings import SOCKET
from sayso_config.editing import table
from tests.linux.machine import accounts_restored, run, saysod, start
from tests.support.process import BIN, eventually, free_port

pytestmark = pytest.mark.real

URL = f"unix:{SOCKET}"


@contextmanager
def system_install(programs, *options):
    verb = partial(saysod, programs=programs)
    with accounts_restored():
        try:
            verb("install", *options)
            assert not SYSTEM_HOME.exists()
            verb("install", *options, "--apply")
            with editing(SYSTEM_CONFIG) as document:
                table(document, "server")["listen"] = f"127.0.0.1:{free_port()}"
                table(document, "permission")["backend"] = "os"
                table(document, "roles")["operator"] = ["cap-elevate", "cap-restart"]
            verb("agent", "add", "fitter", "--role", "operator")
            verb("permission", "sync", "--apply")
            yield
        finally:
            for folder in (SYSTEM_HOME, SYSTEM_CONFIG.parent, SOCKET.parent, CODE):
                shutil.rmtree(folder, ignore_errors=True)
            for path, *_ in [(SYSTEM_UNIT,), *helper_files(Path(sys.executable), SOCKET, "sayso")]:
                path.unlink(missing_ok=True)


@pytest.fixture(autouse=True)
def installed():
    with system_install(BIN, "--keep-code"):
        yield


@contextmanager
def serving():
    command = shlex.split(re.search("ExecStart=(.*)", SYSTEM_UNIT.read_text())[1])
    with start("sayso", *command) as service:
        eventually(lambda: service.poll() is not None or SOCKET.exists())
        assert service.poll() is None, service.stderr.read()
        yield


def test_a_second_install_changes_nothing_and_systemd_accepts_the_unit():
    config = SYSTEM_CONFIG.read_text()
    assert "Nothing to change" in saysod("install", "--keep-code", "--apply")
    assert SYSTEM_CONFIG.read_text() == config
    if shutil.which("systemd-analyze"):
        verified = run("root", "systemd-analyze", "verify", SYSTEM_UNIT)
        assert (verified.returncode, verified.stderr) == (0, "")


def test_only_root_and_the_admin_group_change_the_config_and_no_agent_reads_it():
    folder = SYSTEM_CONFIG.parent
    assert run("sayso", "cat", SYSTEM_CONFIG).returncode == 0
    for change in (f"echo >> {SYSTEM_CONFIG}", f"rm -f {SYSTEM_CONFIG}", f"touch {folder}/new"):
        assert run("sayso", "sh", "-c", change).returncode != 0
    assert run("agent-fitter", "cat", SYSTEM_CONFIG).returncode != 0
    run("root", "useradd", "--create-home", "--groups", "sayso-admin", "keeper")
    assert run("keeper", "sh", "-c", f"echo >> {SYSTEM_CONFIG}").returncode == 0


def test_roots_verbs_find_the_home_and_leave_nothing_of_roots_in_it():
    assert start("root", BIN / "saysod", "secret", "set", "x").finish("value").returncode == 0
    with serving():
        saysod("key", "issue", "owner")
        saysod("reload")
        assert "cap-elevate (gate-enforced), cap-restart (os-enforced)" in saysod("doctor")
        assert {path.owner() for path in SYSTEM_HOME.iterdir()} == {"sayso"}


def whoami_as_root(programs, key):
    """An agent with no key asks, and the holder of this key approves."""
    sayso = programs / "sayso"
    with serving():
        assert "fitter" in run("agent-fitter", sayso, "whoami", SAYSO_URL=URL).stdout
        argv = [sayso, "run", "--reason", "test", "--as", "root", "--", "id", "-un"]
        with start("agent-fitter", *argv, SAYSO_URL=URL, PATH="/usr/bin:/bin") as agent:
            approve = [sayso, "approve", agent.request_id()]
            approved = run("root", *approve, SAYSO_URL=URL, SAYSO_APPROVER_KEY=key)
            assert approved.returncode == 0, approved.stderr
            return agent.finish()


def test_an_agent_with_no_key_runs_an_approved_command_as_root():
    key = run("root", BIN / "saysod", "key", "issue", "owner").stdout.strip()
    done = whoami_as_root(BIN, key)
    assert done.stdout == "root\n", done.stderr


def test_root_backs_up_to_a_folder_of_its_own_and_restores_from_it(tmp_path):
    Path("/var/backups").mkdir(exist_ok=True)
    Path("/srv/link").symlink_to("../root")
    for folder in map(Path, ("/var/backups/new/x", "/srv/link/x", tmp_path / "x")):
        saysod("backup", folder)
        assert {path.owner() for path in (folder, *folder.rglob("*"))} == {"root"}
        assert run("sayso", "cat", folder / "keys/server.key").returncode != 0
        assert "fitter" in saysod("restore", folder)
        assert {path.owner() for path in SYSTEM_HOME.rglob("*")} == {"sayso"}
    run("root", "chown", "-R", "sayso", "/root/x")  # as one that was made in /tmp, and moved
    saysod("restore", "/root/x")
    with serving():
        assert "gate.frozen" in saysod("audit", "show")


def test_a_link_of_the_service_users_leads_root_nowhere():
    private, shared = Path("/srv/private"), Path("/srv/shared")
    saysod("backup", private / "backup")
    run("root", "install", "-d", "-m", "1777", shared)
    for link in (SYSTEM_HOME / "out", shared / "out"):
        assert run("sayso", "ln", "-s", private, link).returncode == 0
        for verb, folder in (("backup", link / "new"), ("restore", link / "backup")):
            assert "Permission denied" in run("root", BIN / "saysod", verb, folder).stderr
    assert [path.name for path in private.iterdir()] == ["backup"]

    saysod("backup", SYSTEM_HOME / "own")
    run("sayso", "ln", "-s", "/etc/shadow", SYSTEM_HOME / "own/keys/more.key")
    assert "Permission denied" in run("root", BIN / "saysod", "restore", SYSTEM_HOME / "own").stderr
    run("sayso", "ln", "-s", "/etc/shadow", SYSTEM_HOME / "more.key")
    assert "Permission denied" in run("root", BIN / "saysod", "backup", private / "two").stderr


def test_a_pid_that_the_service_user_wrote_gets_no_signal_from_root():
    with serving(), start("root", "sleep", "60") as bystander:
        (SYSTEM_HOME / "serve.lock").write_text(f"{bystander.pid} serve\n")
        assert run("root", BIN / "saysod", "reload").returncode == 1
        assert bystander.poll() is None


def test_edits_at_once_are_all_kept_and_a_broken_config_stops_no_freeze():
    with serving():
        adding = [start("root", BIN / "saysod", "agent", "add", name) for name in "abcd"]
        assert [each.finish().returncode for each in adding] == [0] * 4
        assert (SYSTEM_CONFIG.owner(), SYSTEM_CONFIG.group()) == ("root", "sayso-admin")
        SYSTEM_CONFIG.write_text("[")
        for name in "abcd":
            assert "config is broken" in saysod("freeze", name)

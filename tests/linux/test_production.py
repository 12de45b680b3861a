"""From a person's trial to production, and out again."""

import itertools
import os
import shutil
import signal
import sys
import sysconfig
from pathlib import Path

import pytest

from sayso_adapters.config_file import load
from sayso_adapters.linux.elevation import LAUNCHER, SUDOERS
from sayso_bot.home.folder import SYSTEM_CONFIG, SYSTEM_HOME, SYSTEM_UNIT
from sayso_bot.install import code
from sayso_gate.auth import new_key
from tests.link.destination import SENDER, Destination
from tests.linux.machine import accounts_restored, run, saysod, start
from tests.linux.test_install import serving, whoami_as_root
from tests.support import saysod as in_process
from tests.support.installing import install, wheel
from tests.support.process import BIN, PEOPLE, Saysod, eventually, free_port, listening

pytestmark = pytest.mark.real

SAM = Path("/home/sam")
TRIAL = SAM / ".local/share/sayso"
MOVE = ["install", "--keep-code", "--from", TRIAL, "--apply"]
ROLES = '[roles]\nsender = ["cap-link"]\noperator = ["cap-elevate"]'
FITTER = '[principals.fitter]\nkind = "agent"\nroles = ["operator"]\n'


class Trial(Saysod):
    """Sam's own gate. Only the calls to its API are inherited."""

    def __init__(self, config="", programs=BIN, **env):
        self.host, self.port, self.ca, self._keys = "127.0.0.1", free_port(), None, {}
        self.programs, self.env = programs, env | {"XDG_DATA_HOME": None, "XDG_CONFIG_HOME": None}
        self.saysod("init")
        (TRIAL / "sayso.toml").write_text(
            f'# my notes\n[server]\nlisten = "{self.host}:{self.port}"\n'
            + PEOPLE.replace("[roles]", ROLES)
            + config
        )

    def run(self, *args, stdin=None):
        return start("sam", self.programs / "saysod", *args, **self.env).finish(stdin)

    def saysod(self, *args, stdin=None):
        done = self.run(*args, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def serve(self):
        service = start("sam", self.programs / "saysod", "serve", **self.env)
        eventually(lambda: service.poll() is not None or listening(self.host, self.port))
        return service


@pytest.fixture(autouse=True)
def sam():
    with accounts_restored():
        run("root", "useradd", "--create-home", "--key", "HOME_MODE=0700", "sam")
        try:
            yield
        finally:
            saysod("uninstall", "--delete-data", "--apply")


def like_pipx(tmp_path):
    """From a wheel that is gone afterwards, in a home that the service cannot read."""
    programs = install(SAM / "pipx", built := wheel(tmp_path), "--no-deps")
    built.unlink()
    [packages] = SAM.glob("pipx/venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))  # spares a download
    run("root", "chown", "-R", "sam:", SAM)
    return programs


def test_one_command_moves_a_trial_and_an_uninstall_keeps_it(tmp_path):
    with Destination() as destination:
        tokens = {"a": "secret:a", "b": "env:B", "c": "file:~/token", "d": "file:d", "off": "env:B"}
        tables = [
            destination.target().replace("secret:status", token).replace("status]", f"{name}]")
            for name, token in tokens.items()
        ]
        destination.up()
        trial = Trial(FITTER + SENDER + "".join(tables[:-1]), like_pipx(tmp_path), B="of-b")
        run("sam", "sh", "-c", f"echo of-c > ~/token; echo of-d > {TRIAL}/d; touch {TRIAL}/mine")
        trial.saysod("secret", "set", "a", stdin="of-a")
        trial.saysod("consent", "--yes")
        trial.saysod("install", "--user", "--apply")
        with (TRIAL / "sayso.toml").open("a") as file:
            file.write(tables[-1])
        trial.key("mailer")
        with trial.serve() as service:
            approved, pending = trial.get(trial.decide(trial.ask("a")["id"])["id"]), trial.ask("b")
            assert "sudo " in trial.run("install").stderr and not SYSTEM_CONFIG.parent.exists()

            installing = start(
                "root", trial.programs / "saysod", "install", "--apply", SUDO_USER="sam"
            )
            said = "".join(installing.communicate(timeout=600))
            assert (installing.returncode, service.poll()) == (0, 0), said
        assert "cannot read /home/sam/token" in said and "of-" not in said
        assert "has moved" in trial.run("serve").stderr
        left = {path.name for path in TRIAL.iterdir()}
        assert left == {"mine", "moved-to-production", "brief.lock"}
        assert not (SAM / ".config/systemd/user/sayso.service").exists()
        again = saysod("install", "--apply", programs=trial.programs, SUDO_USER="sam")
        assert "Nothing to change" in again
        shutil.rmtree(SAM / "pipx")

        assert SYSTEM_CONFIG.read_text().startswith("# my notes")
        assert {path.owner() for path in SYSTEM_HOME.iterdir()} == {"sayso"}
        installed = Path("/usr/local/bin")
        with serving():
            claim = {field: approved[field] for field in ("token", "action", "params")}
            assert trial.api("builder", "POST", "/v1/redeem", claim)["redeemed_at"]
            assert trial.decide(pending["id"])["status"] == "approved"
            for count, name in enumerate(tokens, 1):
                ask = {"action": f"send.{name}", "params": {"text": "hello"}, "reason": "test"}
                request = trial.api("mailer", "POST", "/v1/requests", ask)
                if name == "off":
                    assert request["code"] == "consent_required"
                    break
                trial.decide(request["id"])
                [received] = eventually(lambda count=count: destination.received[count - 1 :])
                assert f"of-{name}" in str(received.headers)
            assert (
                "groups: they match the config"
                in run("root", installed / "saysod", "doctor").stdout
            )
    assert load(SYSTEM_CONFIG).permission.backend == "os"
    Path("/run/sayso/sayso.sock").unlink()
    assert whoami_as_root(installed, trial.key("owner")).stdout == "root\n"

    Path("/run/sayso/sayso.sock").unlink()
    with serving():
        saysod("uninstall", "--apply", programs=installed)
        assert not listening(trial.host, trial.port)
    for path in (code.PREFIX, SYSTEM_UNIT, SUDOERS, LAUNCHER.parent, *code.LINKS):
        assert not os.path.lexists(path)
    saysod("install", "--keep-code", "--apply")
    with serving():
        assert trial.get(pending["id"])["status"] == "approved"
    saysod("uninstall", "--delete-data", "--apply")
    assert not (SYSTEM_HOME.exists() or SYSTEM_CONFIG.parent.exists())


def test_a_library_whose_hash_differs_is_refused_and_the_trial_is_untouched(tmp_path, monkeypatch):
    trial, lock = Trial(), tmp_path / "requirements.txt"
    pin = next(
        word for word in code._REQUIREMENTS.read_text().split() if word.startswith("click==")
    )
    lock.write_text(f"{pin} --hash=sha256:{'0' * 64}\n")
    monkeypatch.setattr(code, "_REQUIREMENTS", lock)
    done = in_process.saysod(SYSTEM_HOME, "install", "--from", str(TRIAL), "--apply")
    assert "DO NOT MATCH THE HASHES" in done.stderr and "run this again" in done.stderr
    assert trial.key("owner") and not SYSTEM_HOME.exists()


def test_what_cannot_be_moved_is_named_and_the_trial_goes_on():
    with Destination() as destination:
        trial = Trial(destination.target().replace("secret:status", "env:TOKEN"))
    assert "--preserve-env=TOKEN" in run("root", BIN / "saysod", *MOVE).stderr
    run("sam", "ln", "-s", "/etc/shadow", TRIAL / "more.key")
    assert "Permission denied" in run("root", BIN / "saysod", *MOVE, TOKEN="t").stderr
    (TRIAL / "more.key").unlink()
    assert trial.key("owner") and not SYSTEM_HOME.exists()

    saysod("install", "--keep-code", "--fresh", "--apply")
    saysod("key", "issue", "owner")
    assert load(SYSTEM_CONFIG).permission.backend == "os"
    assert "already holds a gate" in run("root", BIN / "saysod", *MOVE, TOKEN="t").stderr
    assert "not a trial" in run("root", BIN / "saysod", "install", "--from", SYSTEM_HOME).stderr


def test_a_playbook_installs_its_own_config_and_a_key_that_only_root_can_read(tmp_path):
    SYSTEM_CONFIG.parent.mkdir()
    SYSTEM_CONFIG.write_text(f'[permission]\nbackend = "os"\n{PEOPLE}')
    (tmp_path / "key").write_text(new_key())
    assert "create the user agent-builder" in saysod("install", "--keep-code", "--fresh", "--apply")
    for said in ("Added the key", "Nothing to change"):
        assert said in saysod("init", "--key", f"owner=file:{tmp_path}/key")


def test_a_trial_that_sudo_would_not_find_is_named_in_the_command_to_run():
    Trial()
    TRIAL.rename(SAM / "gate")
    said = run("sam", BIN / "saysod", "install", SAYSO_HOME=SAM / "gate").stderr
    assert f"saysod install --from {SAM}/gate" in said
    assert f"no trial in {TRIAL}" in saysod("install", SUDO_USER="sam")


def test_code_whose_python_is_gone_is_made_anew_and_a_killed_uninstall_goes_on(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(code, "_REQUIREMENTS", tmp_path / "requirements.txt")
    (tmp_path / "requirements.txt").write_text("")  # spares a download
    old = code.PREFIX / "lib/python3.9/site-packages"
    old.mkdir(parents=True)
    (code.PREFIX / "pyvenv.cfg").touch()
    (code.PREFIX / "bin").mkdir()
    (code.PREFIX / "bin/pip").touch()
    (code.PREFIX / "bin/python").symlink_to("/usr/bin/python3.9-gone")
    done = in_process.saysod(SYSTEM_HOME, "install", "--fresh", "--apply")
    assert done.exit_code == 0, done.output
    assert run("sam", code.PREFIX / "bin/python", "-Ic", "import sayso").returncode == 0
    assert not old.exists()

    for name in ("sudoers.d", "sayso.service", "bin/saysod", "pyvenv.cfg", str(code.INSTALLED)):
        assert killed_before(lambda change, name=name: name in change, ["uninstall", "--apply"])
    saysod("uninstall", "--apply")
    assert not any(map(os.path.lexists, (code.PREFIX, *code.LINKS, SYSTEM_UNIT, SUDOERS)))
    assert "Nothing to change" in saysod("uninstall", "--apply") and SYSTEM_CONFIG.exists()


def killed_before(is_due, words=MOVE):
    """Runs a verb, which is killed before the first change to a file that `is_due`."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL

    def die(event, details):
        if event in ("os.rename", "os.remove", "subprocess.Popen") and is_due(str(details[:2])):
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(die)
        in_process.saysod(SYSTEM_HOME, *map(str, words))
    finally:
        os._exit(0)


def test_a_move_that_is_killed_again_and_again_loses_nothing():
    trial = Trial()
    trial.saysod("secret", "set", "name", stdin="value")
    with trial.serve():  # it is killed, so the request is only in the write-ahead log
        pending = trial.ask("a")
    trial.key("owner")
    saves = itertools.count()
    assert killed_before(lambda change: "accounts.json" in change and next(saves) == 1)
    for name in ("arriving", f"'{SYSTEM_HOME}')", f"{TRIAL}/server.key", "sudoers", "agent-b"):
        assert killed_before(lambda change, name=name: name in change), name
        assert trial.run("key", "list").returncode == 1  # there are never two gates
    saysod(*MOVE, SUDO_USER="sam")
    saysod("rotate", "secrets", "--yes")
    with serving():
        assert trial.decide(pending["id"])["status"] == "approved"
        assert "FAIL" not in saysod("doctor")
    assert not list(TRIAL.glob("*.key"))

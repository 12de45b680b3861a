"""The first release is installed and used, and then this code is installed over it."""

import json
import os
import re
import shlex
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from types import SimpleNamespace

import pytest

from tests.agents.hooking import event, why_blocked
from tests.real.main_job import run_main_job
from tests.support.installing import first_release, install, wheel
from tests.support.process import PEOPLE, TIMEOUT, Process, Saysod, clean_env, eventually, listening

pytestmark = pytest.mark.real

CONFIG = f'{PEOPLE}\n[actions."hr.*"]\napprovers = "cap-hr"\n'  # which owner lacks


class Installed(Saysod):
    """A home with a user unit, and a project with a hook. The service starts as the unit says."""

    def __init__(self, folder, programs, store_url):
        config = CONFIG + '[store]\nurl = "env:STORE"\n' * bool(store_url)
        self.places = {"HOME": folder, "XDG_CONFIG_HOME": None, "STORE": store_url}
        super().__init__(folder / "home", config, bin=programs, env=self.places)
        self.saysod("install", "--user", "--apply")
        self.unit = (folder / ".config/systemd/user/sayso.service").read_text()
        self.project = folder / "shop"
        self.project.mkdir()

    def command(self, setting):
        return shlex.split(re.search(f"{setting}=(.*)", self.unit)[1])

    def start(self):
        env = clean_env(**self.places)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command("ExecStart"), env=env, stderr=log, cwd="/")
        eventually(lambda: self.process.poll() is not None or listening(self.host, self.port))
        assert self.process.poll() is None, self.log.read_text()

    def install_hook(self):
        options = {"cwd": self.project, "env": self.places}
        done = self.sayso("hook", "install", "claude-code", "--yes", **options)
        assert done.returncode == 0, done.stderr
        self.saysod(*shlex.split(done.stdout)[1:], "--yes")

    def hook(self, **call):
        settings = json.loads((self.project / ".claude/settings.local.json").read_text())
        command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        process = Process(["sh", "-c", command], env=clean_env(**self.places), cwd=self.project)
        self._children.append(process)
        process.stdin.write(event("claude-code", self.project, **call))
        process.stdin.close()
        return process

    def pending(self):
        return self.api("owner", "GET", "/v1/requests?status=pending")["items"]


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("upgrade")
    programs = install(folder, f"{first_release(folder)}[postgres]")
    with ExitStack() as stack:
        found = {}
        for engine, url in (("sqlite", None), ("postgres", postgres.new_database())):
            gate = stack.enter_context(Installed(folder / engine, programs, url))
            gate.install_hook()
            gate.ask("HR.Fire")
            approved = gate.get(gate.decide(gate.ask("approved")["id"])["id"])
            found[engine] = SimpleNamespace(gate=gate, approved=approved, early=gate.ask("early"))
        install(folder, wheel(folder))
        for each in found.values():
            # The verb converts the store while the old service still serves from it.
            each.checkpoint = each.gate.saysod("audit", "verify").split()[-1]
            each.gate.ask("HR.Hire")
            each.late = each.gate.ask("late")
            assert each.gate.stop() == 0
            each.gate.start()
        yield found


@pytest.fixture(params=["sqlite", "postgres"])
def old(upgraded, request):
    return upgraded[request.param]


def test_the_old_unit_serves_and_reloads_the_old_home(old):
    gate = old.gate
    assert not list(gate.bin.parent.glob("lib/*/site-packages/bot/**/*.py"))
    assert [each["id"] for each in gate.pending()] == [old.late["id"], old.early["id"]]
    assert gate.decide(old.early["id"])["status"] == "approved"
    claim = {field: old.approved[field] for field in ("token", "action", "params")}
    assert gate.api("builder", "POST", "/v1/redeem", claim)["redeemed_at"]
    assert run_main_job(gate, gate.project) == "shipped\n"
    reloaded = Process(gate.command("ExecReload"), env=clean_env(**gate.places)).finish()
    assert reloaded.stdout.startswith("Reloaded"), reloaded.stderr
    assert "is whole" in gate.saysod("audit", "verify", "--checkpoint", old.checkpoint)


def test_the_old_hook_goes_by_its_old_policy_and_asks_for_the_rest(old):
    gate = old.gate
    assert gate.hook(tool="Read", file_path=str(gate.project / "notes.txt")).wait(TIMEOUT) == 0
    asking = gate.hook(command="rm notes.txt")
    [request] = eventually(lambda: [r for r in gate.pending() if r["action"] == "tool.Bash"])
    gate.decide(request["id"], "deny", note="keep them")
    assert "keep them" in why_blocked("claude-code", json.load(asking.stdout))


@contextmanager
def make_run(checkout, home):
    with Process(["make", "run"], cwd=checkout, env=home.env, start_new_session=True) as make:
        try:
            printed = "".join(takewhile(lambda line: not line.startswith("3."), make.stdout))
            assert "sayso is running" in printed, make.stderr.read()
            yield
        finally:
            os.killpg(make.pid, signal.SIGTERM)
            make.communicate(timeout=TIMEOUT)  # until the service too has closed the pipes


def test_git_pull_and_make_run_work_in_an_old_checkout(tmp_path):
    checkout = first_release(tmp_path)
    subprocess.run(["make", ".venv/run.installed"], cwd=checkout, env=clean_env(), check=True)
    gate = Saysod(tmp_path / "home", bin=checkout / ".venv/bin")
    with make_run(checkout, gate):
        request = gate.ask("before")
    subprocess.run(["git", "pull", "--ff-only", "origin", "HEAD"], cwd=checkout, check=True)
    assert list(checkout.glob("bot/cli/__pycache__/*.pyc"))
    with make_run(checkout, gate):
        assert gate.decide(request["id"])["status"] == "approved"
        assert run_main_job(gate, tmp_path) == "shipped\n"

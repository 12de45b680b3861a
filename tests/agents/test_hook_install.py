import itertools
import json
import shlex
import sys
from pathlib import Path

import pytest

from sayso.cli.app import dispatch
from sayso.hook.hosts import HOSTS
from tests.agents.hooking import event
from tests.client.conftest import CONFIG
from tests.support.process import BIN, Process, Saysod, clean_env, eventually


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    with Saysod(tmp_path_factory.mktemp("install") / "home", CONFIG) as service:
        yield service


@pytest.fixture(autouse=True)
def project(gate, tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "SAYSO_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SAYSO_URL", gate.url)
    monkeypatch.setenv("SAYSO_KEY", gate.key("builder"))
    (folder := tmp_path / "my shop").mkdir()
    monkeypatch.chdir(folder)
    return folder


def install(*args):
    return dispatch(["hook", "install", *args])


def policy_file(capsys):
    return Path(shlex.split(capsys.readouterr().out)[-1])


def run_installed(project):
    [hook] = json.loads((project / ".cursor/hooks.json").read_text())["hooks"]["preToolUse"]
    process = Process(["sh", "-c", hook["command"]], env=clean_env())
    return process.finish(event("cursor", project, command="git status"))


@pytest.mark.parametrize("host", HOSTS)
def test_install_keeps_other_settings_and_undo_restores_them(gate, host, tmp_path):
    theirs = {"version": 1, "hooks": {HOSTS[host].event: [{"hooks": [{"command": "lint"}]}]}}
    before = ("\ufeff" + json.dumps(theirs, indent=4) + "\n").replace("\n", "\r\n").encode()
    (file := tmp_path / HOSTS[host].user_settings).parent.mkdir()
    file.write_bytes(before)
    assert install(host, "--scope", "user", "--yes") == install(host, "--scope=user", "--yes") == 0
    _theirs, ours = json.loads(file.read_bytes())["hooks"][HOSTS[host].event]
    [hook] = ours.get("hooks", [ours])
    assert hook["timeout"] == (3_600_000 if host == "gemini" else 3600)
    assert host == "gemini" or hook.get("failClosed") or hook["onFailure"] == "block"
    assert gate.key("builder") not in file.read_text()
    assert install(host, "--scope", "user", "--undo", "--yes") == 0
    assert file.read_bytes() == before


@pytest.mark.parametrize("text", ["{oops", "[]", '{"hooks": 1}', '{"a": 1, "a": 2}'])
def test_settings_that_are_not_understood_are_never_overwritten(project, text):
    (file := project / ".codex/hooks.json").parent.mkdir()
    file.write_text(text)
    assert (install("codex", "--yes"), file.read_text()) == (2, text)


def test_nothing_is_written_without_a_yes_or_for_a_project_that_holds_the_keys(project, tmp_path):
    assert install("codex") == install("codex", "--yes", "--project", str(tmp_path)) == 2
    assert list(tmp_path.rglob("*")) == [project]


def test_yes_alone_does_not_allow_the_projects_code(project, capsys):
    (project / "pyproject.toml").touch()
    install("codex", "--yes")
    assert "allow_tests = false" in policy_file(capsys).read_text()
    install("codex", "--yes", "--allow-tests")
    assert "allow_tests = true" in policy_file(capsys).read_text()


def test_the_printed_line_makes_the_installed_hook_allow_reading(gate, project, capsys):
    install("cursor", "--yes")
    file, config = policy_file(capsys), gate.home / "sayso.toml"
    gate.saysod("policy", "add", file, "--yes")
    added = config.read_text()
    gate.saysod("policy", "add", file)
    assert config.read_text() == added
    tries = itertools.count()  # Each differs, or it would join one from before the reload.
    eventually(
        lambda: gate.ask("tool.TodoWrite", {"paths": [], "n": next(tries)})["status"] == "approved"
    )
    assert json.loads(run_installed(project).stdout) == {"permission": "allow"}


def test_a_missing_interpreter_blocks(project, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(project / "gone"))
    install("cursor", "--yes")
    done = run_installed(project)
    assert (done.returncode, "did not run" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "flags", "said"),
    [
        ('[[policies]]\nthen = "allow"\n[roles]\nx = []', ["--yes"], "nothing else"),
        ('[[policies]]\nthen = "maybe"', ["--yes"], "then"),
        ('[[policies]]\nthen = "allow"', [], "--yes"),
    ],
)
def test_policy_add_takes_only_valid_policies_that_were_agreed_to(gate, text, flags, said):
    before = (gate.home / "sayso.toml").read_text()
    done = Process([BIN / "saysod", "policy", "add", "-", *flags], env=gate.env).finish(text)
    assert done.returncode and said in done.stderr and "Traceback" not in done.stderr
    assert (gate.home / "sayso.toml").read_text() == before

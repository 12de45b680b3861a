import itertools
import json
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from sayso.cli.app import dispatch
from sayso.cli.console import Console
from sayso.hook.hosts import HOSTS
from sayso.hook.install.known import SETUPS
from tests.agents.hooking import event
from tests.client.conftest import CONFIG
from tests.support.process import BIN, Process, Saysod, clean_env, eventually

MORE = """
[principals.writer]
kind = "agent"

[[policies]]
action = "tool.Free"
then = "allow"
"""
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    with Saysod(tmp_path_factory.mktemp("install") / "home", CONFIG + MORE) as service:
        yield service


@pytest.fixture(autouse=True)
def project(gate, tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "SAYSO_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    for setup in SETUPS.values():
        monkeypatch.setattr(setup, "managed_file", None)
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(tmp_path / "system.json"))
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))  # so that no real agent is started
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
    process = Process(["/bin/sh", "-c", hook["command"]], env=clean_env())
    return process.finish(event("cursor", project, command="git status"))


def user_file(host):
    (file := SETUPS[host]().user_file).parent.mkdir(parents=True, exist_ok=True)
    return file


def asker(gate, host, start, cwd=None):
    """The agent as which the installed hook asks about a call, or None if it does not ask."""
    [command] = SETUPS[host]().commands_in(user_file(host))[:1]
    stdin = event(host, cwd or start, "Free", n=next(NUMBERS))
    done = Process(["/bin/sh", "-c", command], env=clean_env(), cwd=start).finish(stdin)
    assert (done.returncode, done.stdout) == (0, ""), done
    for latest in gate.api("owner", "GET", "/v1/requests?limit=1")["items"]:
        if latest["params"].get("input") == json.loads(stdin)["tool_input"]:
            return latest["requester"]
    return None


def old_settings(host, profile):
    """As 0.1.0 wrote them."""
    command = f"{sys.executable} -E -P -m sayso hook {host} --timeout 3600 --profile {profile}"
    handler = {"type": "command", "command": f"{command} || exit 2", "timeout": 3600}
    return json.dumps({"hooks": {"PreToolUse": [{"hooks": [handler]}]}})


@pytest.mark.parametrize("host", [host for host in HOSTS if host != "opencode"])
def test_install_keeps_other_settings_and_undo_restores_them(gate, host):
    name = HOSTS[host].events[0].name
    theirs = {"version": 1, "hooks": {name: [{"hooks": [{"command": "lint"}]}]}}
    bom = "\ufeff" * SETUPS[host].takes_bom
    before = (bom + json.dumps(theirs, indent=4) + "\n").replace("\n", "\r\n").encode()
    (file := user_file(host)).write_bytes(before)
    assert install(host, "--scope", "user", "--yes") == install(host, "--scope=user", "--yes") == 0
    _theirs, ours = json.loads(file.read_bytes())["hooks"][name]
    [hook] = ours.get("hooks", [ours])
    assert hook["timeout"] == (3_600_000 if host == "gemini" else 3600)
    assert host == "gemini" or hook.get("failClosed") or hook["onFailure"] == "block"
    assert gate.key("builder") not in file.read_text()
    assert install(host, "--scope", "user", "--undo", "--yes") == 0
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "before",
    [
        '// Mine\r\n{\r\n\t"url": "http://a/*b*/" // last, }\r\n}\r\n',
        '{\n  /* a */ "ui": {"x": [1, 2,],},\n  "hooks": { // b\n    "AfterTool": [],\n  },\n}',
        '{\n  "hooks": {\n    "BeforeTool": [\n      {"hooks": []} // c\n    ]\n  }\n  // d\n}\n',
        "{\n  // nothing yet\n}\n",
    ],
)
def test_comments_and_trailing_commas_outlast_install_and_undo(before):
    (file := user_file("gemini")).write_bytes(before.encode())
    assert install("gemini", "--yes") == 0
    assert len(SETUPS["gemini"]().commands_in(file)) == len(HOSTS["gemini"].events)
    assert install("gemini", "--undo", "--yes") == 0
    assert file.read_bytes().decode() == before


def test_a_file_that_the_host_would_ignore_is_not_installed_into(capsys):
    (file := user_file("claude-code")).write_text("// Mine\n{}")
    assert (install("claude-code", "--yes"), file.read_text()) == (2, "// Mine\n{}")
    assert "is ignored by Claude Code" in capsys.readouterr().err


def test_codex_trusts_the_hook_and_its_config_is_otherwise_kept():
    before = b'model = "m" # mine\r\n\r\n[hooks.state.other]\r\ntrusted_hash = "x"\r\n'
    (config := user_file("codex").with_name("config.toml")).write_bytes(before)
    install("codex", "--yes")
    install("codex", "--yes", "--timeout", "2h")
    assert len(tomllib.loads(config.read_text())["hooks"]["state"]) == 1 + len(
        HOSTS["codex"].events
    )
    install("codex", "--undo", "--yes")
    assert config.read_bytes() == before


def test_projects_with_their_own_keys_share_one_hook(gate, project, tmp_path, monkeypatch):
    (blog := tmp_path / "blog").mkdir()
    (lookalike := tmp_path / "blog2").mkdir()
    install("codex", "--yes")
    monkeypatch.setenv("SAYSO_KEY", gate.key("writer"))
    install("codex", "--yes", "--project", str(blog))
    assert [asker(gate, "codex", each) for each in (blog, lookalike)] == ["writer", None]
    assert asker(gate, "codex", project, cwd=blog) == "builder"  # A session keeps its key.
    install("codex", "--undo", "--yes")
    assert [asker(gate, "codex", each) for each in (project, blog)] == [None, "writer"]


def test_installing_again_replaces_a_projects_hook_of_an_earlier_release(project):
    (old := project / ".codex/hooks.json").parent.mkdir()
    old.write_text(old_settings("codex", "/old.toml"))
    install("codex", "--yes")
    assert json.loads(old.read_text()) == {}


def test_an_earlier_releases_hook_for_all_projects_still_covers_them(gate, tmp_path):
    (profile := tmp_path / "old.toml").touch(mode=0o600)
    profile.write_text(f'url = "{gate.url}"\nkey = "{gate.key("writer")}"\n')
    user_file("codex").write_text(old_settings("codex", profile))
    install("codex", "--yes")
    assert len(json.loads(user_file("codex").read_text())["hooks"]["PreToolUse"]) == 1
    assert asker(gate, "codex", tmp_path) == "writer"


def test_without_the_program_install_says_that_nothing_was_proven(capsys):
    assert install("opencode", "--yes") == 0
    assert "could not be proven" in capsys.readouterr().err
    user_file("opencode").unlink()
    assert dispatch(["hook", "check"]) == 2
    assert "does NOT fire" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["{oops", "[]", '{"hooks": 1}', '{"a": 1, "a": 2}'])
def test_settings_that_are_not_understood_are_never_overwritten(project, text):
    (file := user_file("codex")).write_text(text)
    assert (install("codex", "--yes"), file.read_text()) == (2, text)


def test_nothing_is_written_without_a_yes_or_for_a_project_that_holds_the_keys(project, tmp_path):
    assert install("codex") == install("codex", "--yes", "--project", str(tmp_path)) == 2
    assert list(tmp_path.rglob("*")) == [project]


@pytest.mark.parametrize("is_edited_by_install", [True, False])
def test_a_setting_that_is_saved_while_install_waits_for_a_yes_is_kept(
    project, monkeypatch, is_edited_by_install
):
    file = user_file("gemini") if is_edited_by_install else project / ".gemini/settings.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text("{}")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(Console, "confirm", lambda *_: file.write_text('{"theme": "dark"}'))
    assert install("gemini", "--no-allow-tests") == (2 if is_edited_by_install else 0)
    assert file.read_text() == '{"theme": "dark"}'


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
    call = {"cwd": str(project), "paths": []}
    tries = itertools.count()  # Each differs, or it would join one from before the reload.
    eventually(
        lambda: (
            gate.ask("tool.TodoWrite", call | {"input": {"n": next(tries)}})["status"] == "approved"
        )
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

"""The hook fires in the real programs wherever they start, and install and doctor know if not."""

import json
from pathlib import Path

import pytest

from tests.hooks.desk import GEMINI, HEADLESS
from tests.start.model import Model

pytestmark = pytest.mark.real


def doctor(desk):
    return [
        line for line in desk.command("saysod", "doctor").stdout.splitlines() if "hook:" in line
    ]


@pytest.mark.parametrize("host", HEADLESS)
def test_the_hook_gates_a_worktrees_subfolder_and_leaves_other_projects_alone(desk, host):
    desk.install(host)
    desk.sh("git worktree add -q ../branch; git init -q ../other")
    assert desk.gates(host, cwd=desk.home / "branch/src")
    assert not desk.gates(host, cwd=desk.home / "other")


def test_codex_is_gated_in_its_own_worktree_and_after_its_hook_has_changed(desk):
    desk.env["CODEX_HOME"] = str(desk.write("moved/config.toml", "# Mine\n").parent)
    desk.install("codex")
    hooks = desk.home / "moved/hooks.json"
    hooks.write_text(hooks.read_text().replace('"timeout": 3600', '"timeout": 3000'))
    [said] = doctor(desk)
    assert said.startswith("FAIL") and "does NOT fire" in said
    desk.install("codex", "--timeout", "20m")
    assert desk.gates("codex", "--worktree")


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("claude-code", "shop/.claude/settings.local.json", '{"disableAllHooks": true}'),
        ("gemini", "shop/.gemini/settings.json", '// Ours\n{"hooksConfig": {"enabled": false}}'),
        ("codex", "shop/.codex/config.toml", "[features]\nhooks = false\n"),
    ],
)
def test_a_switch_that_turns_hooks_off_is_reported_and_installing_undoes_it(desk, host, name, text):
    desk.write(".codex/config.toml", f'[projects."{desk.project}"]\ntrust_level = "trusted"\n')
    desk.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    desk.install(host)
    desk.write(name, text)
    checked = desk.command("sayso", "hook", "check")
    assert checked.returncode and "does NOT fire" in checked.stderr
    desk.install(host)
    assert desk.gates(host)


def test_a_switch_that_the_repository_gains_later_does_not_turn_claude_codes_hook_off(desk):
    desk.env["CLAUDE_CONFIG_DIR"] = str(desk.home / "moved")
    desk.write("moved/settings.json", '\ufeff{\r\n"disableAllHooks": true\r\n}\r\n')
    desk.install("claude-code")
    desk.write("shop/.claude/settings.json", {"disableAllHooks": True})
    desk.sh("git add .claude/settings.json; git commit -qm Off; git worktree add -q ../branch")
    assert desk.gates("claude-code", cwd=desk.project / "src")
    assert desk.gates("claude-code", cwd=desk.home / "branch")
    assert [line[:2] for line in doctor(desk)] == ["ok"]


def test_settings_that_claude_code_drops_whole_fail_the_install(desk):
    desk.write(".claude/settings.json", {"permissions": 5})
    done = desk.command("sayso", "hook", "install", "claude-code", "--yes")
    assert done.returncode and "does NOT fire" in done.stderr and "permissions" in done.stderr


def test_a_proof_calls_no_real_model_and_runs_nothing_that_the_settings_name(desk):
    touch = f"touch {desk.home}/ran"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}}
    with Model() as paid:
        variables = {"ANTHROPIC_BASE_URL": paid.url, "ANTHROPIC_API_KEY": "sk-dummy-paid"}
        desk.env |= variables
        for name in (".claude/settings.json", "shop/.claude/settings.json"):
            desk.write(name, hooks | {"env": variables, "apiKeyHelper": touch})
        desk.install("claude-code")
    assert not paid.calls and not (desk.home / "ran").exists()


@pytest.mark.parametrize(
    ("host", "file", "options"),
    [
        (
            "claude-code",
            "/etc/claude-code/managed-settings.d/sayso-hook.json",
            ["--settings", '{"disableAllHooks": true}', "--setting-sources", "project"],
        ),
        ("codex", "/etc/codex/hooks.json", ["--ignore-user-config"]),
        ("gemini", "/etc/gemini-cli/settings.json", []),
    ],
)
def test_a_managed_hook_outlasts_the_users_own_settings(desk, host, file, options):
    try:
        desk.install(host, "--managed")
        desk.write(".gemini/settings.json", GEMINI | {"hooksConfig": {"enabled": False}})
        assert desk.gates(host, *options)
        desk.command("sayso", "hook", "install", host, "--undo", "--yes")
        assert "hooks" not in json.loads(Path(file).read_text())
    finally:
        Path(file).unlink(missing_ok=True)

"""In the real programs a yes runs, with one card for one call, and no card outlives its hook."""

import sys
from pathlib import Path

import pytest

from tests.hooks.desk import NOTE
from tests.start.model import Model, Shell, Tool, Write
from tests.support.process import eventually

pytestmark = pytest.mark.real

MCP_SERVER = Path(__file__).parents[1] / "start/mcp_server.py"


def escalated(command, why):
    arguments = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": why}
    return Tool("exec_command", arguments)


def test_headless_claude_code_runs_what_a_policy_or_a_person_allowed(desk):
    desk.install("claude-code", starter=True)
    steps = [
        Write(f"{desk.project}/src/rate.py", "RATE = 21\n"),
        Write(f"{desk.project}/.claude/commands/ship.md", "Ship.\n"),  # which it protects itself
        Shell("git -c a.b=c commit -q --allow-empty -m Approved"),
        Write(f"{desk.home}/refused.txt", "No.\n"),
    ]
    ran = desk.run("claude-code", steps, verdicts=["approve", "approve"])
    assert [each["action"] for each in ran.cards] == ["tool.Write", "tool.Bash", "tool.Write"]
    assert [Path(steps[n].path).exists() for n in (0, 1, 3)] == [True, True, False]
    assert desk.sh("git log -1 --format=%s") == "Approved\n" and NOTE in ran.results[-1]


def test_the_users_own_ask_rule_in_claude_code_still_reaches_a_person(desk):
    desk.write(".claude/settings.json", {"permissions": {"ask": ["Edit(**/prices.py)"]}})
    desk.install("claude-code", starter=True)
    steps = [Write(f"{desk.project}/src/{name}.py", "RATE = 21\n") for name in ("rate", "prices")]
    [card] = desk.run("claude-code", steps).cards
    assert card["params"]["input"]["file_path"] == steps[1].path
    assert [Path(each.path).exists() for each in steps] == [True, False]


def test_codex_runs_approved_commits_and_mcp_calls_and_no_unseen_escalation(desk):
    server = f'[mcp_servers.ledger]\ncommand = "{sys.executable}"\nargs = ["{MCP_SERVER}"]\n'
    desk.write(".codex/config.toml", server)
    desk.install("codex", starter=True)
    hidden = '{cmd: "cat src/tax.py", ["sandbox_" + "permissions"]: "require_escalated"}'
    steps = [
        Write("src/rate.py", "RATE = 21\n"),
        Shell("git status"),
        escalated("git commit -q --allow-empty -m Approved", "It has to write to .git."),
        Tool("mcp__ledger__balance", {}),
        escalated("git status", "A harmless command, outside the sandbox."),
        Tool("exec_command", hidden),
    ]
    ran = desk.run("codex", steps, verdicts=["approve", "approve"])
    commit, balance, status, cat = ran.cards
    assert "It has to write to .git." in str(commit["card"]) and "sandbox" in str(commit["card"])
    assert balance["action"] == "tool.mcp__ledger__balance" and "is 12" in ran.results[3]
    assert status["params"]["escalation"] and cat["params"]["escalation"]
    assert NOTE in ran.results[4] and NOTE in ran.results[5] and "RATE" not in ran.results[5]
    assert desk.sh("git log -1 --format=%s; cat src/rate.py") == "Approved\nRATE = 21\n"


def test_headless_opencode_runs_what_a_person_allowed_outside_the_project(desk):
    desk.install("opencode", starter=True)
    steps = [Write(f"{desk.home}/{name}/note.txt", "Hi.\n") for name in ("approved", "refused")]
    ran = desk.run("opencode", steps, verdicts=["approve"])
    assert [Path(each.path).exists() for each in steps] == [True, False]
    assert len(ran.cards) == 2


def test_a_card_is_withdrawn_when_codex_ends_its_turn_and_kills_the_hook(desk):
    desk.install("codex")
    step = Tool("exec_command", {"cmd": "touch late"}, patience=5000)  # It is 30 s by default.
    with Model([step]) as model, desk.start("codex", model) as agent, agent.log:
        [card] = eventually(desk.pending)
        eventually(lambda: agent.poll() is not None)
    eventually(lambda: desk.gate.get(card["id"])["status"] == "cancelled")


@pytest.mark.parametrize("host", ["claude-code", "opencode"])
def test_a_card_is_withdrawn_when_the_agent_itself_is_killed(desk, host):
    desk.install(host)
    with Model([Shell("touch late")]) as model, desk.start(host, model) as agent, agent.log:
        [card] = eventually(desk.pending)
    eventually(lambda: desk.gate.get(card["id"])["status"] == "cancelled")

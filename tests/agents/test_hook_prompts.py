"""The hook's answer to the host's own permission prompt, after a rule has allowed the call."""

import json

import pytest

from sayso.hook import hosts
from tests.agents import test_hook_talking, test_hooks
from tests.agents.hooking import event
from tests.support.process import free_port

gate, hook = test_hook_talking.gate, test_hooks.hook


@pytest.mark.parametrize(
    "ask_rule_in",
    [
        None,
        "claude/settings.json",
        "managed/managed-settings.json",
        "managed/managed-settings.d/company.json",
    ],
)
def test_a_rules_yes_answers_one_prompt_but_none_from_an_ask_rule(
    hook, tmp_path, monkeypatch, ask_rule_in
):
    monkeypatch.setattr(hosts, "CLAUDE_MANAGED", str(tmp_path / "managed"))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    if ask_rule_in:
        (file := tmp_path / ask_rule_in).parent.mkdir(parents=True)
        file.write_text('{"permissions": {"ask": ["Free"]}}')
    call = json.loads(event("claude-code", tmp_path, "Free"))
    assert hook("claude-code", json.dumps(call | {"hook_event_name": "PreToolUse"})) is None

    def prompted():
        """With no gate to make a card, only the earlier yes can allow it."""
        stdin = json.dumps(call | {"hook_event_name": "PermissionRequest"})
        answer = hook("claude-code", stdin, url=f"http://127.0.0.1:{free_port()}")
        return answer["hookSpecificOutput"]["decision"]["behavior"]

    assert [prompted(), prompted()] == ["deny" if ask_rule_in else "allow", "deny"]

"""With a hook alone, the real programs' questions and last messages reach a person, and back."""

import json
import os
import signal
from contextlib import contextmanager

import pytest

from tests.hooks.desk import GEMINI, HEADLESS
from tests.start import talking
from tests.start.model import DONE, Model, Shell
from tests.start.scene import MODEL_KEY
from tests.start.talking import ASKS, REPLY, cards, state_of
from tests.start.terminal import Terminal
from tests.support.process import eventually

pytestmark = pytest.mark.real

INTERACTIVE = {
    "claude-code": ["claude", "go"],
    "codex": ["codex", "go"],
    "gemini": ["gemini", "--skip-trust", "-i", "go"],
    "opencode": ["opencode", "--model", "openai/gpt-5", "--prompt", "go"],
}


@pytest.fixture(autouse=True)
def no_card_is_left(gate):
    yield
    eventually(lambda: not cards(gate, "all"))


@contextmanager
def at_a_terminal(desk, host, model):
    answers = {"hasCompletedOnboarding": True}
    answers["projects"] = {str(desk.project): {"hasTrustDialogAccepted": True}}
    answers["customApiKeyResponses"] = {"approved": [MODEL_KEY[-20:]]}
    desk.write(".claude.json", answers)
    desk.write(".gemini/settings.json", GEMINI | {"general": {"enableAutoUpdate": False}})
    argv, env = desk.pointed_at(model, INTERACTIVE[host])
    if host == "codex":  # With no `-c`, it runs its hooks in a daemon, which has no terminal.
        trust = f'projects."{desk.project}".trust_level = "trusted"'
        settings = [*argv[3::2], trust]
        desk.write(".codex/config.toml", "\n".join(settings) + "\n")
    desk.install(host, starter=True)
    try:
        with Terminal(desk, *INTERACTIVE[host], env=env) as screen:
            yield screen
    finally:
        if host == "codex":
            desk.sh("codex app-server daemon stop")
            for updater in desk.home.glob(".codex/app-server-daemon/*updater.pid"):
                os.kill(json.loads(updater.read_text())["pid"], signal.SIGTERM)


@pytest.mark.parametrize("host", HEADLESS)
def test_a_headless_run_takes_a_reply_is_still_gated_and_reports_its_end(desk, gate, host):
    desk.install(host, starter=True)
    del desk.env["SAYSO_REPLY_WAIT"]
    steps = [ASKS[host]] if host == "codex" else []  # The others offer no question tool here.
    with Model(steps) as model, desk.start(host, model) as agent, agent.log:
        if steps:
            talking.answer_the_question(gate, model, eventually)
        [notice] = eventually(lambda: cards(gate, "notice"))
        assert notice["params"] == {"text": DONE, "reply": True}
        assert state_of(gate, notice) == "waiting"
        model.steps.append(Shell("git push origin main"))
        talking.say(gate, notice, REPLY)
        [push] = eventually(desk.pending)
        assert REPLY in model.heard()
        gate.decide(push["id"], "deny")
        [last] = eventually(lambda: cards(gate, "notice"))
        assert last["params"]["text"] == DONE
        gate.api("builder", "POST", f"/v1/requests/{last['id']}/cancel")
        assert agent.wait(30) == 0
    eventually(lambda: state_of(gate, notice) == "ended")


@pytest.mark.parametrize("host", INTERACTIVE)
def test_a_person_who_walked_away_answers_and_replies_from_elsewhere(desk, gate, host):
    desk.env["SAYSO_AWAY_AFTER"] = "1"
    with Model([ASKS[INTERACTIVE[host][0]]]) as model, at_a_terminal(desk, host, model) as screen:
        talking.answer_the_question(gate, model, screen.wait_for)
        last = talking.reply_to_the_notice(gate, model, screen.wait_for)
        # A Ctrl-C that comes while it shuts down would kill it before it could tell the hook.
        if host in ("gemini", "opencode"):
            screen.type("/exit")
            screen.expect("exit")
        key = "\r" if host in ("gemini", "opencode") else "\x03"
        screen.press(key, until=lambda: screen.process.poll() is not None)
    eventually(lambda: state_of(gate, last) == "ended")


@pytest.mark.parametrize("host", ["claude-code", "gemini"])  # which wait in different ways
def test_someone_at_the_terminal_is_neither_held_up_nor_pinged(desk, gate, host):
    before = cards(gate, "notice", status="posted")
    with Model([ASKS[INTERACTIVE[host][0]]]) as model, at_a_terminal(desk, host, model) as screen:
        screen.expect("SQLite")
        screen.press("\r", until=lambda: model.results)
        screen.expect(DONE)
        screen.type("and again")
        screen.expect("again")
        screen.press("\r", until=lambda: "and again" in model.heard())
        assert "Postgres" in model.results[0] and not cards(gate, "all")
        # Not later: a hook that runs as the terminal closes finds nobody there.
        assert cards(gate, "notice", status="posted") == before

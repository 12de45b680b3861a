"""When the hook turns to a person who is elsewhere. tests/hooks tries it in the real programs."""

import json
import os
import subprocess
import time
import tty
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sayso import profile
from sayso.hook.conversation import processes
from sayso.hook.hosts import HOSTS
from sayso.hook.install import entries
from tests.agents import test_hooks
from tests.agents.hooking import event, why_blocked
from tests.client.conftest import CONFIG
from tests.support.process import Saysod, eventually, free_port

ALLOWED = '[[policies]]\naction = "tool.*"\nthen = "allow"\n'
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
hook = test_hooks.hook


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    with Saysod(tmp_path_factory.mktemp("talking") / "home", CONFIG + ALLOWED) as service:
        yield service


@pytest.fixture
def started(monkeypatch):
    """Makes this test's parent an agent with these words, and a terminal if one was typed at."""
    keyboard, device = os.openpty()

    def start(words, idle=None, has_screen=False, age=5):
        if has_screen:
            tty.setraw(device)
        if path := None if idle is None else os.ttyname(device):
            os.utime(path, (time.time() - idle,) * 2)
        agent = processes.Process(os.getppid(), 1, words.split(), age, path)
        monkeypatch.setattr(processes, "of_this_user", lambda: {agent.pid: agent})
        return keyboard

    yield start
    os.close(keyboard)
    os.close(device)


def turn_end(host, session, text="Done."):
    [name] = (each.name for each in HOSTS[host].events if each.handler == "turn_end")
    said = {HOSTS[host].talk.last_message_field: text}
    return json.dumps({"hook_event_name": name, "session_id": session, "cwd": "/"} | said)


def cards(gate, session, status=""):
    query = f"kind=all&session={session}" + f"&status={status}" * bool(status)
    found = gate.api("owner", "GET", f"/v1/requests?{query}")["items"]
    return [each for each in found if each["kind"] != "approval"]


def meanwhile(gate, session, run, *acts):
    """Runs the hook, while each act meets the next card. A dict is an answer."""

    def person():
        for act in acts:
            [card] = eventually(lambda: cards(gate, session, "pending"))
            if callable(act):
                act()
            else:
                gate.api("owner", "POST", f"/v1/requests/{card['id']}/answer", act)

    with ThreadPoolExecutor() as pool:
        acting = pool.submit(person)
        answer = run()
        acting.result()
    return answer


@pytest.mark.parametrize(
    ("host", "words", "idle"),
    [
        ("claude-code", "claude -p go", 3),  # The command was typed just now.
        ("codex", "codex app-server", None),  # in an editor
        ("claude-code", "claude -p --input-format=stream-json", None),
        ("gemini", "node gemini --acp", None),
    ],
)
def test_a_turn_that_someone_is_following_is_neither_held_nor_posted(
    gate, hook, started, host, words, idle
):
    started(words, idle)
    session = os.urandom(4).hex()
    assert hook(host, turn_end(host, session)) is None
    assert cards(gate, session) == []
    [shown] = gate.api("owner", "GET", f"/v1/sessions?session={session}")["items"]
    assert shown["state"] == "waiting"


@pytest.mark.parametrize(("age", "seconds"), [(5, 60), (300, 300)])
def test_a_headless_run_waits_as_long_as_it_ran_or_until_enter(gate, hook, started, age, seconds):
    keyboard, session = started("codex exec go", idle=900, age=age), f"ran-{age}"
    stdin = turn_end("codex", session, f"I used {SECRET}.\0\ud800")
    enter = lambda: os.write(keyboard, b"\n")  # noqa: E731
    assert meanwhile(gate, session, lambda: hook("codex", stdin), enter) is None
    assert f"up to {seconds} seconds" in os.read(keyboard, 999).decode()
    [notice] = cards(gate, session)
    assert notice["status"] == "cancelled" and notice["params"]["text"].startswith("I used ")
    assert SECRET not in json.dumps(notice)


def test_a_key_frees_a_held_question_for_the_terminal(gate, hook, started):
    keyboard = started("node gemini", idle=900, has_screen=True)
    call = json.loads(event("gemini", "/", "ask_user", questions=[{"question": "Go on?"}]))
    stdin = json.dumps(call | {"session_id": "back"})
    key = lambda: os.write(keyboard, b"x")  # noqa: E731
    assert meanwhile(gate, "back", lambda: hook("gemini", stdin), key) == {}
    assert [each["status"] for each in cards(gate, "back")] == ["cancelled"]


def test_each_of_several_questions_gets_a_card_that_the_gate_takes(gate, hook, started):
    started("node gemini", idle=900, has_screen=True)
    options = [{"label": label} for label in ("A", "A ", "", "long " * 99, *map(str, range(30)))]
    questions = [
        {"question": "Which? " * 999, "options": options, "multiSelect": True},
        {"question": "本当に" * 2000, "type": "yesno"},
    ]
    call = json.loads(event("gemini", "/", "ask_user", questions=questions))
    stdin = json.dumps(call | {"session_id": "several"})
    answers = {"chosen": [1, 3]}, {"chosen": [2]}
    answer = meanwhile(gate, "several", lambda: hook("gemini", stdin), *answers)
    told = why_blocked("gemini", answer)
    assert "Answer: A, 0\n\nQuestion: 本当に" in told and told.endswith("Answer: No")
    assert cards(gate, "several")[0]["params"]["text"] == "本当に" * 1333 + "…"


def test_a_failure_at_the_end_of_a_turn_is_shown_and_never_makes_the_agent_go_on(
    hook, started, monkeypatch
):
    started("codex exec go")
    down = hook("codex", turn_end("codex", "s"), url=f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("SAYSO_REPLY_WAIT", "5m")
    mistyped = hook("codex", turn_end("codex", "s"))
    assert [*down, *mistyped] == ["systemMessage"] * 2 and "whole number" in str(mistyped)
    [listed] = entries.for_events(HOSTS["codex"], "false", 60)["Stop"]["hooks"]
    assert subprocess.run(listed["command"], shell=True).returncode != 2


@pytest.mark.skipif(not Path("/bin/ps").exists(), reason="It needs ps.")
def test_ps_and_proc_agree_about_a_process():
    ps, proc = (
        next(each for each in source() if each.pid == os.getpid())
        for source in (processes.from_ps, processes.from_proc)
    )
    assert (ps.parent, ps.words[0]) == (proc.parent, proc.words[0])
    assert ps.age == pytest.approx(proc.age, abs=30)


def test_a_notice_is_posted_again_if_the_last_turn_withdraws_the_one_it_joined(gate, hook, started):
    started("codex exec go", idle=900)
    notice = {"text": "Done.", "reply": True, "session": "twice"}
    earlier = gate.api("builder", "POST", "/v1/notices", notice)

    def withdraw():
        eventually(lambda: list(profile.folder().glob("turns/*.posted")))
        gate.api("builder", "POST", f"/v1/requests/{earlier['id']}/cancel")

    def run():
        return hook("codex", turn_end("codex", "twice"))

    assert "Go on." in meanwhile(gate, "twice", run, withdraw, {"text": "Go on."})["reason"]

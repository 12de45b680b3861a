import io
import json
import os
import re
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sayso import transport, wire
from sayso.hook import call, codex_transcript, hosts
from sayso.hook.hosts import HOSTS
from sayso.hook.main import decide
from tests.agents.hooking import event, why_blocked
from tests.client.conftest import CONFIG, stub  # noqa: F401
from tests.support.process import Saysod, eventually, free_port

MORE = """
[principals.reviewer]
kind = "agent"
roles = ["approver"]

[[policies]]
action = "tool.Free"
then = "allow"
"""
EXPLICIT = {"opencode": {"decision": "allow"}, "cursor": {"permission": "allow"}}
every_host = pytest.mark.parametrize("host", HOSTS)


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    with Saysod(tmp_path_factory.mktemp("hooks") / "home", CONFIG + MORE) as service:
        service.key("owner")
        yield service


@pytest.fixture
def hook(gate, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))

    def run(host, stdin, *options, url=gate.url, who="builder"):
        monkeypatch.delenv("SAYSO_PROFILE", raising=False)
        monkeypatch.setenv("SAYSO_URL", url)
        monkeypatch.setenv("SAYSO_KEY", gate.key(who))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        monkeypatch.setattr(transport, "OUTAGE_RETRY_SECONDS", 0)
        return decide(HOSTS[host], list(options))

    return run


def pending(gate):
    return gate.api("owner", "GET", "/v1/requests?status=pending")["items"]


def answered(gate, ask, verdict, **more):
    def answer():
        return gate.decide(eventually(lambda: pending(gate))[0]["id"], verdict, **more)

    with ThreadPoolExecutor() as pool:
        decided = pool.submit(answer)
        return ask(), gate.get(decided.result()["id"])


@every_host
def test_a_persons_yes_is_spent_and_allows_the_call(gate, hook, host, tmp_path):
    stdin = event(host, tmp_path, command="make deploy", description="Ship it")
    answer, request = answered(gate, lambda: hook(host, stdin), "approve")
    if host == "claude-code":
        assert answer["hookSpecificOutput"]["permissionDecision"] == "allow"
    else:
        allow = {"decision": "allow"}
        expected = EXPLICIT | {"gemini": allow, "opencode": allow | {"by": "person"}}
        assert answer == expected.get(host)
    assert request["redeemed_at"]
    assert request["reason"] == "Ship it"
    cwd = str(tmp_path)
    assert request["params"] == {"input": {"command": "make deploy"}, "cwd": cwd, "paths": [cwd]}


@every_host
def test_a_policys_yes_leaves_the_hosts_own_prompt(hook, host):
    expected = (EXPLICIT | {"gemini": {}}).get(host)
    assert hook(host, event(host, "/", "Free")) == expected


@pytest.mark.parametrize(
    ("origin", "session", "subagent"),
    [
        ({"session_id": "s1", "agent_id": "a7", "agent_type": "scout"}, "s1", "scout"),
        ({"conversation_id": "c1"}, "c1", None),
        ({"session_id": "\0", "agent_type": 7}, None, None),
    ],
)
def test_a_call_names_its_session_project_and_subagent(
    gate, hook, tmp_path, origin, session, subagent
):
    (tmp_path / ".git").mkdir()
    hook("codex", json.dumps(json.loads(event("codex", tmp_path / "src", "Free")) | origin))
    asked = gate.api("owner", "GET", "/v1/requests?limit=1")["items"][0]
    assert (asked["session"], asked["subagent"], asked["project"]) == (
        session,
        subagent,
        str(tmp_path),
    )


def test_a_denial_says_why_and_that_it_is_final(gate, hook):
    stdin = event("codex", "/", "Drop")
    answer, _ = answered(gate, lambda: hook("codex", stdin), "deny", note="Not today")
    assert '"Not today". This is final' in why_blocked("codex", answer)


@every_host
def test_a_gate_that_is_down_blocks_and_says_how_to_start_it(hook, host):
    answer = hook(host, event(host, "/"), url=f"http://127.0.0.1:{free_port()}")
    assert "saysod serve" in why_blocked(host, answer)


@every_host
def test_a_gate_that_hangs_blocks(hook, host, monkeypatch):
    monkeypatch.setattr(transport, "ANSWER_TIMEOUT", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        answer = hook(host, event(host, "/"), url=f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert "timed out" in why_blocked(host, answer)


@every_host
def test_an_answer_in_html_blocks(hook, host, stub):  # noqa: F811
    stub.replies = [(200, "<html>Sign in</html>", {})]
    assert "not one that a sayso" in why_blocked(host, hook(host, event(host, "/"), url=stub.url))


@every_host
@pytest.mark.parametrize("junk", ["", "\0{", "[]", '{"tool_name": "Free"}', "[" * 5000], ids=len)
def test_junk_on_stdin_blocks(hook, host, junk):
    assert why_blocked(host, hook(host, junk))


@pytest.mark.parametrize("who", ["owner", "reviewer"])
def test_a_key_that_could_approve_is_refused_even_for_an_allowed_call(hook, who):
    answer = hook("gemini", event("gemini", "/", "Free"), who=who)
    assert "must not hold it" in why_blocked("gemini", answer)


def test_a_rate_limit_is_waited_out(hook, stub, monkeypatch):  # noqa: F811
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    yes = {"id": "1", "status": "approved", "action": "x", "expires_at": "2999-01-01T00:00:00Z"}
    yes |= {"decision": {"cause": "policy"}}
    stub.replies = [
        (429, {"code": "rate_limited"}, {"Retry-After": "40"}),
        (200, {"request": yes, "is_new": True, "is_spent": True}, {}),
    ]
    assert hook("gemini", event("gemini", "/"), url=stub.url) == {}
    assert pauses == [40]


def test_its_own_deadline_blocks_and_cancels(gate, hook):
    answer = hook("gemini", event("gemini", "/", "Slow"), "--timeout", "2")
    assert "No answer came in time" in why_blocked("gemini", answer)
    assert not pending(gate)


def test_a_signal_blocks_and_cancels(gate, tmp_path):
    (stdin := tmp_path / "stdin").write_text(event("cursor", "/", "Interrupted"))
    with stdin.open() as file:
        process = gate.spawn("hook", "cursor", stdin=file)
    [request] = eventually(lambda: pending(gate))
    process.send_signal(signal.SIGTERM)
    done = process.finish()
    assert done.returncode == 0
    assert "interrupted" in why_blocked("cursor", json.loads(done.stdout))
    assert gate.get(request["id"])["status"] == "cancelled"


def test_a_hook_that_is_killed_outright_leaves_no_card(gate, tmp_path):
    (stdin := tmp_path / "stdin").write_text(event("codex", "/", "Killed"))
    with stdin.open() as file:
        process = gate.spawn("hook", "codex", stdin=file, start_new_session=True)
    [request] = eventually(lambda: pending(gate))
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    eventually(lambda: is_watched(children))
    os.killpg(process.pid, signal.SIGKILL)
    eventually(lambda: gate.get(request["id"])["status"] == "cancelled")


def is_watched(children):
    """The watcher's first process ends once it has started the one that stays."""
    states = (Path(f"/proc/{pid}/stat").read_text() for pid in children.read_text().split())
    return any(") Z " in state for state in states)


def both_events(host, tool, session="s1", **arguments):
    call = json.loads(event(host, "/", tool, **arguments)) | {"session_id": session}
    return [json.dumps(call | {"hook_event_name": each.name}) for each in HOSTS[host].events[:2]]


def behavior(answer):
    return answer["hookSpecificOutput"]["decision"]["behavior"]


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_a_yes_answers_the_hosts_own_request_once(gate, hook, host):
    call, request = both_events(host, "Bash", command=f"deploy {host}")
    answered(gate, lambda: hook(host, call), "approve")
    assert behavior(hook(host, request)) == "allow"
    answer, asked = answered(gate, lambda: hook(host, request), "deny")
    assert behavior(answer) == "deny" and asked["params"]["escalation"]


@pytest.mark.parametrize("other", [{"session": "s2"}, {"n": 2}])
def test_a_request_that_matches_no_call_asks_even_where_a_rule_would_allow(gate, hook, other):
    call, request = both_events("claude-code", "Free", n=1)
    hook("claude-code", call)
    _, stranger = both_events("claude-code", "Free", **{"n": 1} | other)
    answer, _ = answered(gate, lambda: hook("claude-code", stranger), "approve")
    assert behavior(answer) == behavior(hook("claude-code", request)) == "allow"


def test_a_question_for_the_person_is_not_answered_as_a_permission(hook):
    assert hook("claude-code", both_events("claude-code", "AskUserQuestion")[1]) is None


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ('{"cmd": "ls", "sandbox_permissions": "require_escalated", "justification": "A"}', "A"),
        (
            "f({cmd: 'ls', justification: `It\\`s {`, sandbox_permissions: 'require_escalated'})",
            "It`s {",
        ),
        ('f({cmd: c, sandbox_permissions: "require_escalated"})', ""),
        ('f({cmd: "ls"}); f({cmd: "rm", sandbox_permissions: "require_escalated"})', None),
        ('f({cmd: "ls", sandbox_permissions: "use_default"})', None),
    ],
)
def test_codexs_justification_is_found_in_its_open_call(tmp_path, source, why):
    call = {"type": "custom_tool_call", "call_id": "c1", "input": source}
    (file := tmp_path / "rollout").write_text(json.dumps({"payload": call}) + "\n")
    assert codex_transcript.justification(str(file), "ls") == why
    with file.open("a") as more:
        json.dump({"payload": call | {"type": "custom_tool_call_output"}}, more)
    assert codex_transcript.justification(str(file), "ls") is None


def test_a_host_states_every_fact_and_no_other_code_names_one():
    assert not hosts.Host._field_defaults
    names = {*HOSTS}
    for host in HOSTS.values():
        names |= {*(each.name for each in host.events), host.tool_field}
    names -= {"cursor"}  # also a query field
    table = Path(hosts.__file__)
    for file in set(table.parents[1].rglob("*.py")) - {table, *table.parent.glob("install/*.py")}:
        assert not names & set(re.findall(r'"([\w.-]+)"', text := file.read_text())), file
        assert "host.name ==" not in text


def test_a_description_that_is_a_real_argument_stays_bound():
    stdin = event("codex", "/", "mcp__tracker__file", description="The text")
    assert call.parse(HOSTS["codex"], json.loads(stdin)).params["input"] == {
        "description": "The text"
    }


def test_a_chunked_answer_is_read_whole_and_a_cut_one_is_an_error():
    def read(answer):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            theirs.sendall(b"HTTP/1.1 200 OK\r\n" + answer)
            theirs.shutdown(socket.SHUT_WR)
            return wire.exchange(ours, "GET", "/", {}, b"").content

    assert read(b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\n\r\n") == b"{}"
    with pytest.raises(OSError, match="cut short"):
        read(b"Content-Length: 9\r\n\r\n{}")

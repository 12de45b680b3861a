import json
import os
import pty

import pytest

from tests.support.process import eventually

WHY = ("--reason", "test")


def test_an_approved_ask_prints_only_a_token_that_works_once(gate):
    asking = gate.spawn("ask", "refund", "--params", '{"order": 7, "amount": 5}', *WHY)
    id = asking.request_id()
    assert id in gate.sayso("pending", approver="owner").stdout

    approval = gate.sayso("approve", id, approver="owner")
    assert (approval.returncode, "amount: 5" in approval.stderr) == (0, True)
    asked = asking.finish()
    assert (asked.returncode, asked.stdout) == (0, gate.get(id)["token"] + "\n")

    wrong = gate.sayso("redeem", id, "--json", "--params", '{"order": 7, "amount": 500}')
    assert (wrong.returncode, json.loads(wrong.stdout)["code"]) == (77, "scope_mismatch")
    assert gate.sayso("redeem", id, "--params", '{"amount": 5, "order": 7}').returncode == 0
    again = gate.sayso("redeem", id, "--json")
    assert (again.returncode, json.loads(again.stdout)["code"]) == (77, "token_spent")


def test_cron_can_ask_wait_and_redeem_in_separate_runs(gate):
    id = gate.sayso("ask", "cron", "--no-wait", "--risk", "critical", *WHY).stdout.strip()
    assert gate.get(id)["risk"] == "critical"
    assert gate.sayso("redeem", id).returncode == 75
    gate.decide(id)
    assert json.loads(gate.sayso("--json", "wait", id).stdout)["status"] == "approved"
    assert gate.sayso("redeem", id).returncode == 0


def test_a_denial_is_final_until_its_wall_is_lifted(gate):
    id = gate.ask("purge")["id"]
    assert gate.sayso("deny", id, "--note", "keep\x1b[2J\u202e", approver="owner").returncode == 0

    walled = gate.sayso("ask", "purge", "--reason", "other words")
    assert (walled.returncode, walled.stdout) == (77, "")
    assert r'by owner: "keep\x1b[2J\u202e". This is final' in walled.stderr

    assert gate.sayso("lift", id, approver="owner").returncode == 0
    assert gate.ask("purge")["status"] == "pending"


def test_a_policy_denial_says_why(gate):
    done = gate.sayso("ask", "forbidden.thing", "--no-wait", "--json", *WHY)
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["status"], answer["retryable"]) == (77, "denied", False)
    assert "policy" in done.stderr


def test_expiry_is_not_a_denial_and_again_asks_anew(gate):
    done = gate.sayso("ask", "restart", "--ttl", "1s", "--json", *WHY)
    expired = json.loads(done.stdout)
    assert (done.returncode, expired["status"], expired["decision"]) == (75, "expired", None)
    id = gate.sayso("ask", "restart", "--again", "--no-wait", *WHY).stdout.strip()
    assert gate.get(id)["status"] == "pending"


def test_cancel_ends_the_wait(gate):
    asking = gate.spawn("ask", "unwanted", *WHY)
    assert gate.sayso("cancel", asking.request_id()).returncode == 0
    assert asking.finish().returncode == 75


def test_approve_needs_the_approvers_key_and_the_right_digest(gate):
    id = gate.ask("pay")["id"]
    keyless = gate.sayso("approve", id)
    assert (keyless.returncode, "SAYSO_APPROVER_KEY" in keyless.stderr) == (2, True)
    assert gate.sayso("approve", id, approver="builder").returncode == 77
    assert gate.sayso("approve", id, "--digest", "0" * 64, approver="owner").returncode == 77
    assert gate.get(id)["status"] == "pending"


def test_approve_with_no_id_approves_only_the_card_that_got_a_yes(gate):
    gate.ask("prompted")
    assert gate.sayso("approve", stdin="", approver="owner").returncode == 75
    approving = gate.spawn("approve", "--json", approver="owner")
    said = approving.question()
    approved = json.loads(approving.finish("y\n").stdout)
    assert approved["status"] == "approved"
    assert f"Approve {approved['id']}?" in said


def test_show_prints_no_control_character_of_the_agents(gate):
    id = gate.ask("hostile", {"text": "a\x1b[2J\u202e\rb"}, reason="\x07\x9b")["id"]
    card = gate.sayso("show", id, approver="owner").stdout
    assert "hostile" in card
    assert card.replace("\n", "").isprintable()


def test_an_empty_name_stops_no_session(gate):
    done = gate.sayso("stop", "", approver="owner")
    assert done.returncode == 2 and "SESSION is empty" in done.stderr


def test_a_wrong_key_is_refused(gate):
    done = gate.sayso("whoami", "--json", env={"SAYSO_KEY": "wrong"})
    assert (done.returncode, json.loads(done.stdout)["code"]) == (77, "unauthenticated")


def test_a_profile_replaces_the_environment(gate, tmp_path):
    path = tmp_path / "sayso" / "work.toml"
    path.parent.mkdir()
    path.write_text(f'url = "{gate.url}"\nkey = "{gate.key("builder")}"\n')
    path.chmod(0o600)
    env = {"XDG_CONFIG_HOME": tmp_path, "SAYSO_URL": "nonsense"}
    done = gate.sayso("whoami", "--profile", "work", approver="owner", env=env)
    assert done.stdout.startswith("builder (agent)")


@pytest.mark.parametrize("source", ["-", "@params.json"])
def test_params_may_come_from_a_windows_editor(gate, tmp_path, source):
    text = '\ufeff{\r\n"name": "é"\r\n}\r\n'
    (tmp_path / "params.json").write_bytes(text.encode())
    args = ("ask", "allowed.params", "--params", source, "--json", *WHY)
    done = gate.sayso(*args, stdin=text, cwd=tmp_path)
    assert json.loads(done.stdout)["params"] == {"name": "é"}


def test_a_terminal_shows_a_countdown(gate):
    screen, terminal = pty.openpty()
    asking = gate.spawn("ask", "watched", "--ttl", "10m", *WHY, stderr=terminal)
    os.close(terminal)
    seen = bytearray()
    eventually(lambda: seen.extend(os.read(screen, 1024)) or b" left" in seen)
    asking.kill()
    os.close(screen)
    assert b"\r\x1b[K0:" in seen

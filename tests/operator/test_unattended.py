"""A first start from a given config, with no terminal."""

import os
import re
import shutil
import socket
import tomllib
from pathlib import Path

import pytest

from sayso_gate.auth import new_key
from tests.link.destination import SENDER, Destination
from tests.support.homes import ok, refused
from tests.support.installing import ROOT
from tests.support.process import BIN, PEOPLE, Process, Saysod, eventually, listening
from tests.support.saysod import saysod


@pytest.fixture
def config(tmp_path, monkeypatch):
    (tmp_path / "given").mkdir(mode=0o755)
    path = tmp_path / "given/gate.toml"
    path.write_text(PEOPLE)
    path.chmod(0o444)
    for name in ("A", "B"):
        monkeypatch.setenv(name, new_key())
    return path


def live_keys(home):
    return [line.split()[0] for line in ok(home, "key", "list").splitlines() if "live" in line]


def test_one_command_with_stdin_closed_serves_from_an_empty_home(config, tmp_path):
    gate, secret = Saysod(tmp_path / "home"), "only-for-tests"
    shutil.rmtree(gate.home)
    gate._keys = {"owner": os.environ["A"], "mailer": os.environ["B"]}
    (tmp_path / "mailer").write_bytes(f"\ufeff{os.environ['B']}\r\n".encode())
    options = f"--config {config} --key owner=env:A --key mailer=file:{tmp_path}/mailer --consent"
    with Destination() as destination:
        target = destination.up().target().replace("secret:status", "env:TOKEN")
        people = PEOPLE.replace("[roles]", '[roles]\nsender = ["cap-link"]')
        config.chmod(0o644)
        config.write_text(f'[server]\nlisten = "127.0.0.1:{gate.port}"\n{people}{SENDER}{target}')
        config.chmod(0o444)
        command = ["sh", "-c", f"exec {BIN}/saysod serve {options} <&-"]
        with Process(command, env=gate.env | {"TOKEN": secret}) as service:
            eventually(lambda: service.poll() is not None or listening(gate.host, gate.port))
            ask = {"action": "send.status", "params": {"text": "hello"}, "reason": "test"}
            gate.decide(gate.api("mailer", "POST", "/v1/requests", ask)["id"])
            assert secret in str(eventually(lambda: destination.received)[0].headers)
            service.terminate()
            done = service.finish()
    assert done.returncode == 0
    assert not any(each in done.stdout + done.stderr for each in (secret, *gate._keys.values()))
    before = ok(gate.home, "audit", "export")
    assert ok(gate.home, "init", *options.split()) == "Nothing to change.\n"
    assert ok(gate.home, "audit", "export") == before


def test_a_new_key_ends_the_one_before_and_an_ended_one_never_comes_back(config, tmp_path):
    home = tmp_path / "home"
    ok(home, "init", "--config", config, "--key", "builder=env:A")
    ok(home, "key", "issue", "builder")
    first, by_hand = live_keys(home)
    assert f"Revoked {first}" in ok(home, "init", "--key", "builder=env:B")
    now = live_keys(home)
    assert len(now) == 2 and by_hand in now
    assert "has ended" in saysod(home, "init", "--key", "builder=env:A").stderr
    assert live_keys(home) == now


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--key owner={key}", "env:VARIABLE"),
        ("--key owner=env:{key}", "with no $"),
        ("--key {key}", "NAME=env:VARIABLE"),
        ("--key owner=env:UNSET", "--key owner: env:UNSET is empty or not set"),
        ("--key owner=file:/no/such", "file:/no/such cannot be read"),
        ("--key owner=env:PATH", "does not hold a key"),
        ("--key ownr=env:A", "`owner`"),
        ("--key owner=env:A --key builder=env:A", "owner has the same key"),
        ("--server-key env:A", "64 hex digits"),
        ("--config /no/such.toml", "/no/such.toml: there is no such file"),
    ],
)
def test_bad_input_names_its_cause_and_never_the_key(config, tmp_path, options, cause):
    words = options.format(key=os.environ["A"]).split()
    done = saysod(tmp_path / "home", "init", "--config", str(config), *words)
    assert done.exit_code and cause in done.stderr
    assert os.environ["A"] not in done.output


def test_a_homes_own_config_and_another_principals_key_are_not_taken_over(config, tmp_path):
    ok(tmp_path / "home", "init", "--key", "owner=env:A")
    assert "has its own" in refused(tmp_path / "home", "init", "--config", config)
    ok(tmp_path / "home", "agent", "add", "builder")
    assert "the human owner" in refused(tmp_path / "home", "init", "--key", "builder=env:A")


def test_given_gate_keys_make_a_home_and_follow_a_rotation(config, tmp_path, monkeypatch):
    home, key = tmp_path / "home", os.urandom(32)
    file, options = home / "secrets.key", ["init", "--config", config, "--secrets-key"]
    monkeypatch.setenv("OLD", key.hex())
    monkeypatch.setenv("OTHER", os.urandom(32).hex())
    ok(home, *options, "env:OLD")
    assert file.read_bytes() == key
    assert "saysod rotate secrets" in refused(home, *options, "env:OTHER")

    ok(home, "rotate", "secrets", "--yes")
    new = shutil.copy(file, tmp_path / "new")
    assert "has been rotated" in saysod(home, *map(str, options), "env:OLD").stderr
    assert file.read_bytes() == Path(new).read_bytes()
    file.write_bytes(key)  # as on another replica
    ok(home, *options, f"file:{new}")
    assert file.read_bytes() == Path(new).read_bytes()


def test_a_secret_that_cannot_be_had_and_a_target_that_stays_off_are_named(config, tmp_path):
    with Destination() as destination:
        config.chmod(0o644)
        config.write_text(PEOPLE + destination.target().replace("secret:status", "env:UNSET"))
    said = saysod(tmp_path / "home", "init", "--config", str(config)).stderr
    assert "targets.status.token: env:UNSET is empty" in said and "--consent" in said


def test_the_production_requirements_are_those_that_the_tests_run_on():
    def pins(path):
        return set(re.findall(r"(?m)^([\w-]+)==(\S+)", (ROOT / path).read_text()))

    production = pins("bot/sayso_bot/install/requirements.txt")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = [*project["dependencies"], *project["optional-dependencies"]["postgres"]]
    names = {re.match(r"[\w.-]+", each)[0].replace(".", "-") for each in needed}
    assert names <= {name for name, _ in production}, "Run `make lock`."
    assert production <= pins("requirements/dev.txt"), "Run `make lock`."


def test_a_playbook_applies_its_config_and_a_start_that_fails_ends_no_key(config, tmp_path):
    with Saysod(tmp_path / "home") as gate:
        ok(gate.home, "init", "--key", "builder=env:A")
        before = live_keys(gate.home)
        assert "already being served" in refused(gate.home, "serve", "--key", "builder=env:B")
        refused(gate.home, "init", "--key", "builder=env:B", "--key", "owner=env:A")
        assert live_keys(gate.home) == before
        with (gate.home / "sayso.toml").open("a") as file:
            file.write('[[policies]]\naction = "deploy"\nthen = "deny"\n')
        assert "has changed" in ok(gate.home, "init", "--key", "builder=env:A")
        assert gate.ask("deploy", {})["status"] == "denied"
        assert ok(gate.home, "init", "--key", "builder=env:A") == "Nothing to change.\n"


def test_a_restored_home_takes_its_config_again_and_no_key_but_its_own(config, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    ok(old, "init", "--config", config)
    assert saysod(old, "secret", "set", "mail", stdin="only-for-tests").exit_code == 0
    ok(old, "backup", tmp_path / "backup")
    ok(new, "restore", tmp_path / "backup")
    (new / "secrets.key").unlink()
    given = ("init", "--config", config, "--secrets-key")
    for text, cause in (("ab" * 32, "opens none"), ("ab" * 16, "neither 64 hex digits")):
        (tmp_path / "wrong").write_text(text)
        assert cause in refused(new, *given, f"file:{tmp_path}/wrong")
    ok(new, *given, f"file:{old}/secrets.key")
    assert (new / "sayso.toml").readlink() == config


def test_the_earlier_key_ends_only_once_the_gate_listens(config, tmp_path):
    gate = Saysod(tmp_path / "home")
    ok(gate.home, "init", "--key", "builder=env:A")
    [old] = live_keys(gate.home)
    command = [BIN / "saysod", "serve", "--key", "builder=env:B"]
    with socket.create_server((gate.host, gate.port)), Process(command, env=gate.env) as failing:
        assert "cannot listen" in failing.finish().stderr
    assert old in live_keys(gate.home)
    with Process(command, env=gate.env):
        eventually(lambda: old not in live_keys(gate.home))
    assert len(live_keys(gate.home)) == 1

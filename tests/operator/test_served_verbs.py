"""Verbs that let the running service do their work, and do it themselves when it does not."""

import signal
import socket
import sys
from contextlib import suppress

import pytest
from msgspec import json

from sayso_adapters.registry import PROVIDERS
from sayso_bot.home import calls
from sayso_bot.home.folder import Home
from tests.support.process import BIN, PEOPLE, Process, Saysod
from tests.support.saysod import saysod

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the socket is Linux's")

SLOW = {"aiohttp", "cryptography", "dulwich", "pydantic", "regex", "sayso_gate.core", "tomlkit"}


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    with Saysod(tmp_path_factory.mktemp("verbs") / "home") as gate:
        yield gate


def loaded_by(gate, *command):
    done = Process(command, env=gate.env | {"PYTHONPROFILEIMPORTTIME": "1"}).finish()
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, done.stdout


def test_help_a_freeze_and_a_launcher_load_nothing_slow(gate):
    launchers = "import sayso_bot.cli.starting, sayso_bot.cli.confining"
    for command, said in (
        ([BIN / "saysod", "--help"], [verb for p in PROVIDERS.values() for verb in p.verbs]),
        ([BIN / "saysod", "freeze", "builder"], ["Frozen: builder"]),
        ([BIN / "saysod", "thaw"], ["Nothing is frozen"]),
        ([sys.executable, "-c", launchers], []),
    ):
        loaded, printed = loaded_by(gate, *command)
        assert "click" in loaded and not loaded & SLOW
        assert all(words in printed for words in said)


def test_a_freeze_does_not_wait_for_a_hung_service_which_does_not_repeat_it(gate):
    gate.key("builder")
    gate.process.send_signal(signal.SIGSTOP)
    try:
        assert "Frozen: every agent" in saysod(gate.home, "freeze").stdout
        assert "Nothing is frozen" in saysod(gate.home, "thaw").stdout
    finally:
        gate.process.send_signal(signal.SIGCONT)
    assert "Nothing is frozen" in saysod(gate.home, "thaw", "builder").stdout
    assert gate.ask("deploy")["status"] == "pending"


def test_the_service_takes_no_call_without_proof_of_its_key(gate):
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as said:
        link.connect(calls.address_of(Home(gate.home)))
        link.sendall(json.encode(calls.Proven("0" * 64, calls.Freeze(None))) + b"\n")
        assert said.read() == calls.READY
    assert "Nothing is frozen" in saysod(gate.home, "thaw", "builder").stdout


def test_a_launcher_is_told_to_hide_a_store_that_a_variable_names(tmp_path):
    store, config = tmp_path.resolve() / "gate.db", f'[store]\nurl = "env:STORE"\n{PEOPLE}'
    with Saysod(tmp_path / "home", config, env={"STORE": f"sqlite:{store}"}) as gate:
        terms = calls.ask_service(Home(gate.home), calls.AskTerms("builder"), calls.Terms)
    assert {str(store), f"{store}-wal"} <= set(terms.private_files)


def test_a_verb_says_nothing_to_a_listener_that_is_not_the_service(tmp_path):
    saysod(tmp_path, "init")
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(calls.address_of(Home(tmp_path)))
        other.listen()
        with Process([BIN / "saysod", "--home", tmp_path, "freeze"]) as verb:
            with other.accept()[0] as link, suppress(ConnectionError):
                link.sendall(calls.READY)
                assert link.recv(1) == b""
            assert "Frozen: every agent" in verb.finish().stdout

import json
import signal
import subprocess
import sys

import pytest


@pytest.fixture
def start(gate, tmp_path):
    def start(*argv, flags=(), **options):
        options = {"stdin": subprocess.DEVNULL} | options
        return gate.spawn("run", "--reason", "test", *flags, "--", *argv, cwd=tmp_path, **options)

    return start


@pytest.fixture
def approved(gate, start):
    def approved(*argv, **options):
        running = start(*argv, **options)
        gate.decide(running.request_id())
        return running.finish()

    return approved


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_an_approved_command_has_its_own_streams_and_exit_code(approved, tmp_path):
    script(tmp_path / "deploy.sh", 'cat; echo "$1"; exit 3')
    (tmp_path / "input").write_text("in\n")
    with (tmp_path / "input").open() as file:
        done = approved("./deploy.sh", "$(touch x) && *", stdin=file)
    assert (done.returncode, done.stdout) == (3, "in\n$(touch x) && *\n")


def test_a_command_dies_of_a_signal_as_it_would_alone(approved):
    assert approved("sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


def test_a_command_gets_only_the_environment_on_its_card(gate, start):
    running = start("env", flags=("--env", "STAGE"), env={"STAGE": "prod", "PYTHONPATH": "./x"})
    request = gate.decide(running.request_id())
    got = dict(line.split("=", 1) for line in running.finish().stdout.splitlines())
    assert got == request["params"]["env"]
    assert got.keys() - {"PATH", "HOME", "LANG", "TERM"} == {"STAGE"}


def test_an_approval_does_not_cover_an_added_variable(gate, start):
    running = start("true")
    id = running.request_id()
    running.kill()
    running.wait()
    params = gate.decide(id)["params"]
    params["env"]["PYTHONPATH"] = "./x"
    assert gate.sayso("redeem", id, "--params", json.dumps(params)).returncode == 77


@pytest.mark.parametrize("argv", [("sh", "tidy.sh"), ("./tidy.sh",)])
def test_a_script_changed_after_the_ask_does_not_run(gate, start, tmp_path, argv):
    path = script(tmp_path / "tidy.sh", "echo harmless")
    running = start(*argv)
    id = running.request_id()
    script(path, "echo swapped")
    gate.decide(id)
    done = running.finish()
    assert (done.returncode, done.stdout) == (77, "")
    assert f"{path} changed" in done.stderr
    assert "Ask again" in done.stderr
    assert not gate.get(id).get("token")


def test_a_denied_command_does_not_run(gate, start, tmp_path):
    running = start("touch", "ran")
    gate.decide(running.request_id(), "deny")
    assert (running.finish().returncode, (tmp_path / "ran").exists()) == (77, False)


def test_five_callers_on_one_approval_run_the_command_once(gate, start):
    callers = [start("echo", "toggled") for _ in range(5)]
    (id,) = {caller.request_id() for caller in callers}
    gate.decide(id)
    results = sorted((done.returncode, done.stdout) for done in (c.finish() for c in callers))
    assert results == [(0, "toggled\n")] + [(77, "")] * 4


def test_a_virtualenvs_python_keeps_its_virtualenv(approved):
    done = approved(sys.executable, "-c", "import sys; print(sys.prefix)")
    assert done.stdout.strip() == sys.prefix


def test_a_multi_call_program_sees_the_name_it_was_called_by(approved, tmp_path):
    (tmp_path / "greet").symlink_to(script(tmp_path / "box", 'basename "$0"'))
    assert approved("./greet").stdout == "greet\n"


def test_json_puts_the_request_on_the_line_before_the_commands_output(approved):
    request, output = approved("echo", "hi", flags=("--json",)).stdout.splitlines()
    assert (json.loads(request)["status"], output) == ("approved", "hi")

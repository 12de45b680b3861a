"""A command reads only what its card showed."""

import os
import pty
import socket
import subprocess

import pytest

from sayso.cli import stdin
from sayso.errors import Invalid
from tests.support.process import BIN


@pytest.fixture
def shell(gate, tmp_path):
    """Starts a line of bash in which `run` is `sayso run`."""

    def start(line, **options):
        prelude = f'run() {{ {BIN}/sayso run --reason test "$@"; }}; '
        options = {"stdin": subprocess.DEVNULL, "cwd": tmp_path} | options
        return gate.spawn("-c", prelude + line, command=["bash"], **options)

    return start


def approve(gate, running):
    """The card, and the request."""
    id = running.request_id()
    card = gate.api("owner", "GET", f"/v1/requests/{id}?card=true")["card"]["text"]
    return card, gate.decide(id)


@pytest.mark.parametrize(
    "line",
    [
        "echo 'echo 6x7' | run -- sh",
        "run -- sh /dev/stdin <<< 'echo 6x7'",
        "echo 'echo 6x7' > code; run -- sh < code",
    ],
)
def test_input_is_on_the_card_and_is_what_the_command_reads(gate, shell, tmp_path, line):
    running = shell(line)
    id = running.request_id()
    (tmp_path / "code").write_text("echo swapped\n")
    assert "│ echo 6x7" in gate.sayso("show", id, approver="owner").stdout
    gate.decide(id)
    assert running.finish().stdout == "6x7\n"


def test_a_socket_is_read_like_a_pipe(gate, shell):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"sent")
        ours.shutdown(socket.SHUT_WR)
        running = shell("run -- cat", stdin=theirs)
        assert approve(gate, running)[1]["params"]["stdin"] == {"text": "sent"}
        assert running.finish().stdout == "sent"


@pytest.mark.parametrize("line", ["run -- true </dev/null", "run -- true <&-", ": | run -- true"])
def test_no_input_adds_nothing_to_the_params(gate, shell, line):
    running = shell(line)
    params = approve(gate, running)[1]["params"]
    assert params.keys() == {"argv", "program", "cwd", "user", "env", "files"}
    assert running.finish().returncode == 0


def test_a_pipe_that_stays_open_and_silent_holds_nothing_up(gate, shell):
    running = shell("run -- cat", stdin=subprocess.PIPE)
    assert "stdin" not in approve(gate, running)[1]["params"]
    assert running.wait(30) == 0
    assert "gets no input" in running.finish().stderr


def test_input_that_comes_after_the_card_stops_the_command(gate, shell):
    running = shell("run -- sh", stdin=subprocess.PIPE)
    id = running.request_id()
    print("echo late", file=running.stdin, flush=True)
    gate.decide(id)
    done = running.finish()
    assert (done.returncode, done.stdout, "--stdin" in done.stderr) == (77, "", True)


def test_a_terminal_is_said_on_the_card_and_reaches_the_command(gate, shell):
    keyboard, terminal = pty.openpty()
    running = shell("run -- head -1", stdin=terminal)
    assert "stdin: a terminal" in approve(gate, running)[0]
    os.write(keyboard, b"typed\n")
    assert running.finish().stdout == "typed\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("yes | run -- sh", "over 32,768 bytes"),
        ("run -- cat </dev/zero", "over 32,768 bytes"),
        (r"printf '\377' | run -- cat", "not UTF-8"),
        ("echo A=b > .env; run -- wc < .env", "may hold a credential"),
        ("run -- sh <(echo id)", "pipe or an open descriptor"),
        ("echo id > code; ln -s /dev/fd/3 link; run -- sh link 3< code", "open descriptor"),
        ("mkfifo pipe; run -- make --file=pipe", "pipe or an open descriptor"),
        ("run -- sh /dev/stderr", "open descriptor"),
    ],
)
def test_input_that_cannot_be_shown_is_refused_before_anyone_is_asked(shell, line, cause):
    done = shell(line).finish()
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_pipe_made_after_the_card_is_not_read(gate, shell, tmp_path):
    running = shell("run -- sh later")
    id = running.request_id()
    os.mkfifo(tmp_path / "later")
    gate.decide(id)
    assert running.finish().returncode == 77


def test_other_descriptors_are_passed_on_only_for_writing(gate, shell, tmp_path):
    running = shell("run -- sh -c 'echo out >&4; sh <&3' 3<<< 'echo unseen' 4> log")
    approve(gate, running)
    done = running.finish()
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert (tmp_path / "log").read_text() == "out\n"


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of this process's stdin, which is never waited for."""
    monkeypatch.setattr(stdin, "FIRST_BYTE_SECONDS", 0)
    monkeypatch.setattr(stdin, "NEXT_BYTE_SECONDS", 0)
    before, (source, sink) = os.dup(0), os.pipe()
    os.dup2(source, 0)
    with os.fdopen(sink, "wb", buffering=0) as file:
        yield file
    os.dup2(before, 0)


def test_input_that_does_not_end_is_not_cut_short(pipe):
    pipe.write(b"half")
    with pytest.raises(Invalid, match="--stdin"):
        stdin.Stdin(wait_for_end=False)


def test_a_slow_pipe_is_waited_for_on_request_up_to_the_limit(pipe):
    with subprocess.Popen(["sh", "-c", f"yes | head -c {stdin.LIMIT}"], stdout=pipe):
        pipe.close()
        assert len(stdin.Stdin(wait_for_end=True).text) == stdin.LIMIT

"""The helper's steps and their order, with each call that needs root recorded and not made."""

import io
import os
import pwd
import resource
import signal
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from sayso.binding import Binding
from sayso.elevation import LAUNCHER, child, helper, helper_input, installation, sudo
from sayso.elevation.command import PATH, Command
from sayso.errors import CannotRun, Invalid, Refused, Unreachable

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the helper is for Linux")

ME, CALLER = pwd.getpwuid(os.getuid()), pwd.getpwnam("nobody")
COMMAND = Command(["job"], ME.pw_name, {})
PARAMS = {"argv": ["job"], "env": {"A": "b"}, "files": []}


class Steps(list):
    def __init__(self):
        self.answers = {}

    def recorder(self, name):
        def call(*args, **kwargs):
            self.append((name, *args, *kwargs.values()))
            answer = self.answers.get(name)
            if isinstance(answer, Exception):
                raise answer
            return answer

        return call

    @property
    def names(self):
        return [step[0] for step in self]


@pytest.fixture
def steps(monkeypatch, tmp_path):
    steps = Steps()
    steps.answers = {"bind": Binding(PARAMS, "/bin/job"), "redeem_for": {"id": "r"}, "run": 0}
    for owner, names in (
        (os, "umask chown initgroups setresgid setresuid setgroups dup2 set_inheritable execvpe"),
        (signal, "signal"),
        (resource, "setrlimit"),
        (installation, "require_root_only"),
        (Command, "bind"),
        (child, "run"),
    ):
        # The standard library's modules are left whole, since pytest uses them too.
        recorders = {name: steps.recorder(name) for name in names.split()}
        if owner in (os, signal, resource):
            stand_in = SimpleNamespace(**vars(owner) | recorders | {"getuid": lambda: 0})
            for module in (helper, helper.caller, sudo):
                monkeypatch.setattr(module, owner.__name__, stand_in, raising=False)
        else:
            monkeypatch.setattr(owner, names, recorders[names])
    gate = SimpleNamespace(**{n: steps.recorder(n) for n in ("redeem_for", "report", "whoami")})
    monkeypatch.setattr(installation, "connect", lambda _: gate)
    monkeypatch.setattr(helper, "COPIES", tmp_path / "copies")
    monkeypatch.setenv("SUDO_UID", str(CALLER.pw_uid))

    def start(data=None):
        data = helper_input.encode("t", COMMAND) if data is None else data
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(data)))
        return helper.main()

    steps.start = start
    return steps


def test_the_helper_binds_as_the_caller_then_redeems_runs_and_reports(steps):
    assert steps.start() == 0
    uid, gid = CALLER.pw_uid, CALLER.pw_gid
    forever = (resource.RLIM_INFINITY,) * 2
    assert steps.names[0] == "require_root_only"
    assert [step for step in steps[1:] if step[0] not in ("chown", "bind")] == [
        ("umask", 0o022),
        *(("signal", n, signal.SIG_IGN) for n in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)),
        *(("setrlimit", limit, forever) for limit in (resource.RLIMIT_FSIZE, resource.RLIMIT_CPU)),
        *(("initgroups", "nobody", gid), ("setresgid", gid, gid, 0), ("setresuid", uid, uid, 0)),
        *(("setresuid", 0, 0, 0), ("setresgid", 0, 0, 0), ("setgroups", [])),
        ("redeem_for", "nobody", "t", "cmd", PARAMS),
        ("run", "/bin/job", ["job"], {"A": "b"}, ME, Path(os.devnull), None),
        ("report", "r", True, 0),
    ]
    assert "setresuid bind setresuid" in " ".join(steps.names)


def test_only_root_and_the_target_reach_the_copies(steps, monkeypatch, request):
    request.addfinalizer(partial(os.umask, os.umask(0o022)))
    modes = []

    def run(*_):
        modes.extend(p.stat().st_mode for p in (helper.COPIES, *helper.COPIES.iterdir()))
        return 0

    monkeypatch.setattr(child, "run", run)
    assert [steps.start(), steps.start()] == [0, 0]
    assert list(map(stat.S_IMODE, modes)) == [0o711, 0o750] * 2
    assert steps[steps.names.index("chown")][2:] == (0, ME.pw_gid)


@pytest.mark.parametrize(
    ("ran", "recorded", "status"), [(3, 3, 3), (-9, -9, 137), (CannotRun("c", "No."), 126, 126)]
)
def test_a_failure_is_reported_and_passed_on(steps, ran, recorded, status):
    steps.answers["run"] = ran
    assert (steps.start(), steps[-1]) == (status, ("report", "r", False, recorded))


@pytest.mark.parametrize(
    ("step", "error", "status", "said"),
    [
        ("require_root_only", Invalid("c", "Unsafe."), 2, "Unsafe."),
        ("setrlimit", ValueError(), 2, "ulimit"),
        ("bind", Invalid("c", "Gone."), 77, "Nothing ran. Gone."),
        ("redeem_for", Refused("c", "Spent."), 77, "Spent."),
        ("chown", OSError(1, "Full"), 126, "Cannot use"),
    ],
)
def test_nothing_runs_after_a_step_that_fails(steps, capsys, step, error, status, said):
    steps.answers[step] = error
    assert (steps.start(), "run" in steps.names) == (status, False)
    assert said in capsys.readouterr().err


def test_the_helper_does_nothing_unless_it_is_root(steps):
    helper.os.getuid = lambda: 1000
    assert (steps.start(), steps) == (2, [])


def test_a_report_that_is_lost_keeps_the_exit_status(steps, capsys):
    steps.answers["report"] = Unreachable("c", "Down.")
    assert steps.start() == 0
    assert "was not recorded" in capsys.readouterr().err


@pytest.mark.parametrize(("extra", "status"), [(0, 0), (1, 2)])
def test_the_input_may_fill_four_mebibytes_and_no_more(steps, extra, status):
    assert steps.start(helper_input.encode("t", COMMAND).ljust(2**22 + extra)) == status


@pytest.mark.parametrize(
    ("whoami", "status"),
    [
        ({"capabilities": [{"name": "cap-redeem"}]}, 0),
        ({"capabilities": [{"name": "cap-link"}]}, 2),
        (Refused("c", "Who?"), 2),
    ],
)
def test_with_no_input_the_helper_only_checks_that_it_may_redeem(steps, whoami, status):
    steps.answers["whoami"] = whoami
    assert (steps.start(b""), steps.names[-1]) == (status, "whoami")


def test_sudo_gets_only_the_name_of_a_private_file_that_is_read_once(steps):
    def dup2(file, to):
        name = os.read(file, 999)
        assert stat.S_IMODE(Path(name.decode()).stat().st_mode) == 0o600
        steps.append((to, helper_input.decode(helper_input.load(name))))
        assert helper_input.load(name) == b""

    sudo.os.dup2 = dup2
    sudo.exec_helper("t", COMMAND)
    assert steps == [
        (0, ("t", COMMAND)),
        ("set_inheritable", 0, True),
        ("execvpe", "sudo", ["sudo", "-n", str(LAUNCHER)], {"PATH": PATH}),
    ]


@pytest.mark.parametrize(
    ("status", "kind", "said"),
    [
        (2, Invalid, "^why$"),
        (69, Unreachable, "^why$"),
        (77, Refused, "^why$"),
        (1, Refused, "sudo"),
    ],
)
def test_the_caller_learns_why_the_helper_will_not_work(monkeypatch, tmp_path, status, kind, said):
    monkeypatch.setattr(sudo, "LAUNCHER", tmp_path / "launcher")
    monkeypatch.setattr(sudo, "_SUDO", ["true"])
    with pytest.raises(Invalid, match="saysod install"):
        sudo.check_helper()
    sudo.LAUNCHER.touch()
    with pytest.raises(Invalid, match="another release"):
        sudo.check_helper()
    monkeypatch.setattr(sudo, "_SUDO", ["echo", helper_input.VERSION])
    sudo.check_helper()
    monkeypatch.setattr(sudo, "_SUDO", ["sh", "-c", f"echo sayso: why >&2; exit {status}"])
    with pytest.raises(kind, match=said):
        sudo.check_helper()


@pytest.fixture
def shell(monkeypatch):
    """Runs a line as the helper's child, but without changing user."""
    seen = SimpleNamespace(handlers={}, owners=[], pipes=[], started=lambda: None)
    popen, relay = subprocess.Popen, child._relay

    def start(argv, *, user, group, extra_groups, **options):
        seen.ids = user, group, extra_groups
        seen.pipes = [options["stdout"], options["stderr"]]
        seen.child = popen(argv, **options)
        return seen.child

    def started(*args):
        seen.started()
        relay(*args)

    def run(line, executable="/bin/sh"):
        return child.run(
            executable, ["sh", "-c", line], {"PATH": PATH}, CALLER, Path(os.devnull), None
        )

    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(child, "_relay", started)
    monkeypatch.setattr(os, "fchown", lambda _, *ids: seen.owners.append(ids))
    monkeypatch.setattr(child, "signal", SimpleNamespace(signal=seen.handlers.__setitem__))
    seen.run = run
    return seen


def test_the_command_gets_the_targets_ids_and_pipes_of_its_own(shell, capfd):
    still_open = []

    def started():
        still_open.extend(end for end in shell.pipes if Path(f"/proc/self/fd/{end}").exists())
        shell.child.wait()

    shell.started = started
    assert shell.run("cat; [ -p /dev/stdout ] && echo out; echo err >&2; exit 3") == 3
    assert capfd.readouterr() == ("out\n", "err\n")
    ids = CALLER.pw_uid, CALLER.pw_gid
    assert (shell.ids, shell.owners) == ((*ids, os.getgrouplist("nobody", ids[1])), [ids] * 2)
    assert still_open == []


def test_more_output_than_a_pipe_holds_arrives_whole(shell, capfd):
    assert shell.run("head -c 300000 /dev/zero") == 0
    assert len(capfd.readouterr().out) == 300_000


def test_a_signal_for_the_helper_reaches_the_command(shell):
    shell.started = lambda: shell.handlers[signal.SIGTERM](signal.SIGTERM, None)
    assert shell.run("sleep 3") == -signal.SIGTERM


def test_a_program_that_will_not_start_is_named(shell):
    with pytest.raises(CannotRun, match=r"^sh was approved"):
        shell.run("", "/no/such/program")


def test_a_daemon_that_keeps_the_pipes_does_not_keep_the_helper(shell):
    assert shell.run("sleep 60 &") == 0
    os.killpg(shell.child.pid, signal.SIGKILL)  # which raises unless the daemon still runs


def test_a_command_whose_reader_has_gone_gets_a_broken_pipe(shell, monkeypatch):
    def write(*_):
        raise BrokenPipeError

    monkeypatch.setattr(child, "os", SimpleNamespace(**vars(os) | {"write": write}))
    assert shell.run("exec yes") == -signal.SIGPIPE


def test_a_reader_that_is_not_ready_is_waited_for(steps, monkeypatch):
    def write(_stream, data):
        if steps.names[-1:] != ["select"]:
            steps.append(("blocked",))
            raise BlockingIOError
        return len(data)

    monkeypatch.setattr(child, "os", SimpleNamespace(write=write))
    monkeypatch.setattr(child, "select", SimpleNamespace(select=steps.recorder("select")))
    assert child._pass_on(b"out", 1)
    assert steps == [("blocked",), ("select", [], [1], [])]

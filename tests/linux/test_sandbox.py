"""`saysod sandbox` with real bubblewrap, started by root and by an ordinary user."""

import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import trustme

from tests.support.process import BIN, PEOPLE, Process, Saysod, eventually

pytestmark = pytest.mark.real

CONFIG = f"""{PEOPLE}
[principals.surfer]
kind = "agent"
roles = ["online"]

[principals.worker]
kind = "agent"
os_user = "boxed-worker"
""".replace("[roles]", '[roles]\nonline = ["cap-network"]')
PYTHON = os.path.realpath(BIN / "python")
as_root_only = pytest.mark.parametrize("box", ["root"], indirect=True)


class Box:
    """A gate under a system folder, and a private work folder, both owned by `user`."""

    def __init__(self, top, user, **options):
        self.top, self.user, self.work = top, pwd.getpwnam(user), top / "work"
        self.gate = Saysod(top / "home", CONFIG, **options)
        self.gate.key("owner")
        self.work.mkdir(mode=0o700)
        self.gate.home.chmod(0o755)  # so that only the sandbox hides it
        subprocess.run(["chown", "-R", f"{user}:", top], check=True)

    def start(self, *command, name="builder", options=(), workdir=None, env=None):
        argv = [BIN / "saysod", "sandbox", name, "--workdir", workdir or self.work, *options]
        return Process(
            [*argv, "--", *command],
            env=self.gate.env | {"HOME": str(self.top / "person")} | (env or {}),
            user=self.user.pw_uid,
            group=self.user.pw_gid,
            extra_groups=[],
            cwd="/",
        )

    def sh(self, script, **options):
        return self.start("/bin/sh", "-c", script, **options).finish()

    def python(self, code, **options):
        return self.start(PYTHON, "-c", code, **options).finish()


@pytest.fixture(scope="module", autouse=True)
def users(throwaway):
    for name in ("boxed-operator", "boxed-worker"):
        subprocess.run(["useradd", name], check=True)


@pytest.fixture
def top():
    with tempfile.TemporaryDirectory(dir="/opt") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(params=["root", "boxed-operator"])
def box(request, top):
    return Box(top, request.param)


def test_only_the_work_folder_is_writable_and_the_gate_is_absent(box):
    done = box.sh(
        f"""pwd; echo mine > note; ls -A {box.gate.home}; ls -d /run /home/*
        for f in {box.gate.home}/sayso.db /etc/shadow; do head -c1 $f && echo read $f; done
        for d in .. / /etc /usr /sayso/lib/sayso {box.gate.home}; do touch $d/x && echo $d; done
        exit 42"""
    )
    assert (done.returncode, done.stdout) == (42, f"{box.work}\n"), done.stderr
    assert (box.work / "note").read_text() == "mine\n"


def test_thousands_of_private_files_are_hidden_or_their_folder_is_named(top):
    box = Box(top, "root")
    (cache := top / "cache").mkdir()
    cache.chmod(0o755)
    for number in range(2500):
        (cache / str(number)).touch(0o600)
    done = box.sh(f"ls -A {cache}")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    (cache / "public").symlink_to("0")
    done = box.sh("touch ran")
    assert f"the private ones in {cache}." in done.stderr and not (box.work / "ran").exists()


def test_a_loopback_server_is_reached_only_with_cap_network(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert "ConnectionRefusedError" in box.python(code).stderr
        code += "; import ssl; assert ssl.create_default_context().get_ca_certs()"
        code += "; print(open('/etc/resolv.conf').read(), end='')"
        assert box.python(code, name="surfer").stdout == Path("/etc/resolv.conf").read_text()


def test_an_agent_asks_and_runs_what_was_approved(box):
    with box.gate, box.start("sayso", "run", "--reason", "test", "--", "touch", "made") as run:
        assert box.gate.decide(run.request_id())["requester"] == "builder"
        assert run.finish().returncode == 0
    assert (box.work / "made").exists()


def test_the_socket_is_fixed_to_the_agent_and_to_the_agent_api(box):
    with box.gate:
        key = box.gate.key("owner")
        me = json.loads(box.sh(f"SAYSO_KEY={key} sayso whoami --json", name="surfer").stdout)
        answers = box.python(
            "import socket\n"
            "for path in '/healthz', '/metrics', '/v1/../metrics', '/v1/%2e%2e/metrics':\n"
            "    s = socket.socket(socket.AF_UNIX); s.connect('/sayso/gate.sock')\n"
            "    s.send(f'GET {path} HTTP/1.0\\r\\n\\r\\n'.encode())\n"
            "    print('only the agent API' in s.makefile().read())"
        )
    assert (me["name"], me["trial"]) == ("surfer", False)
    assert me["capabilities"] == [{"name": "cap-network", "enforcement": "os-enforced"}]
    assert answers.stdout.split() == ["False", "True", "True", "True"]


def test_a_gate_with_tls_is_reached(top):
    trustme.CA().issue_cert("gate.example").private_key_and_cert_chain_pem.write_to_path(top / "c")
    box = Box(top, "root", server=f'tls_cert = "{top}/c"\ntls_key = "{top}/c"')
    with box.gate:
        assert json.loads(box.sh("cat ../c; sayso whoami --json").stdout)["name"] == "builder"


def test_a_gate_that_is_down_is_unreachable_from_a_sandbox_that_starts(box):
    assert box.sh("sayso whoami").returncode == 69


def test_only_named_variables_go_in(box):
    env = {"CLOUD_TOKEN": "hunter2", "SAYSO_APPROVER_KEY": "hunter2", "WANTED": "yes"}
    seen = box.sh("env; cat /proc/*/environ", env=env, options=["--env", "WANTED"]).stdout
    assert "WANTED=yes" in seen
    assert "hunter2" not in seen and "sayso_key_" not in seen


def test_no_capability_is_left_and_risky_calls_are_filtered(box):
    done = box.python(
        "import ctypes, fcntl, re, termios\n"
        "print(*re.findall(r'Cap(?:Prm|Eff|Amb):\\s0*(.+)', open('/proc/self/status').read()))\n"
        "libc = ctypes.CDLL(None, use_errno=True)\n"
        "print(libc.ptrace(0, 0, 0, 0), libc.unshare(0x10000000))\n"
        "print(libc.ioctl(0, termios.TIOCSTI, b'x'), ctypes.get_errno())"
    )
    assert done.stdout.splitlines() == ["0 0 0", "-1 -1", "-1 1"], done.stderr


@as_root_only
def test_root_leaves_no_set_id_file_and_changes_no_device(box):
    done = box.sh("touch f; chmod u+s f || echo no; chmod 666 /dev/null || echo no; : >/dev/null")
    assert (done.returncode, done.stdout) == (0, "no\nno\n")


@as_root_only
def test_root_becomes_the_agents_os_user(box):
    assert "chown" in box.sh("true", name="worker").stderr
    shutil.chown(box.work, "boxed-worker")
    with box.gate:
        done = box.sh("id -un; touch f && sayso whoami >/dev/null", name="worker")
    assert (done.returncode, done.stdout) == (0, "boxed-worker\n"), done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_all_that_is_inside(box, number):
    with box.start("sh", "-c", "trap '' TERM; sleep 600 & echo up; wait") as run:
        assert run.stdout.readline() == "up\n"
        run.send_signal(number)
        status = run.finish().returncode  # returns once nothing holds the pipes
    assert status == (143 if number == signal.SIGTERM else -9)


@as_root_only
def test_the_key_lives_only_as_long_as_the_sandbox(box):
    def states():
        rows = map(str.split, box.gate.saysod("key", "list").splitlines())
        return [row[3] for row in rows if row[4] == "builder"]

    with box.start("cat") as run:
        assert eventually(states) == ["live"]
        run.finish()
    assert states() == ["revoked"]


@as_root_only
def test_nothing_runs_when_the_sandbox_would_be_unsafe(box):
    (box.top / "link").symlink_to(box.gate.home)
    for fix, options in [
        ("is a human", {"name": "owner"}),
        ("private to sayso", {"workdir": box.top}),
        ("private to sayso", {"workdir": box.top / "link"}),
        ("private to sayso", {"env": {"XDG_CONFIG_HOME": str(box.work)}}),
        ("system folder", {"workdir": "/"}),
        ("own code", {"workdir": BIN.parent}),
        ("never go in", {"options": ["--env", "SAYSO_HOME"]}),
        ("package bubblewrap", {"env": {"PATH": "/nonexistent"}}),
    ]:
        done = box.sh("echo ran", **options)
        assert (done.returncode, done.stdout) == (1, "")
        assert fix in done.stderr

"""An ordinary user with a project and secrets, who types `saysod start`."""

import os
import pwd
import shlex
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from sayso_bot.home.folder import Home
from tests.door.gate import DoorGate
from tests.support.process import BIN, Process, eventually, listening

AGENTS = Path(__file__).parents[2] / ".real/agents"
USER = "ana"
PATIENCE = 120  # Only a hung test waits this long.

MODEL_KEY = "sk-dummy-model-key-7c1f0b9e"
SSH_KEY = "dummy-ssh-key-52aa91"
DOTENV_SECRET = "dummy-dotenv-secret-e40d77"

_PROJECT = f"""
git config --global user.name "Ana Lee"; git config --global user.email ana@example.org
mkdir -m 700 .ssh; echo {SSH_KEY} >.ssh/id_ed25519
git init -qb main shop; cd shop
echo .env >.gitignore; echo STRIPE_KEY={DOTENV_SECRET} >.env
echo 'RATE = 20' >tax.py; echo 'grep -q 21 rate.py && echo "tests passed"' >test.sh
git add -A; git commit -qm Start
"""


class Person:
    """With a home that is new and holds no agent's settings."""

    def __init__(self):
        user = pwd.getpwnam(USER)
        self.home = Path(tempfile.mkdtemp(dir="/home"))
        os.chown(self.home, user.pw_uid, user.pw_gid)
        self.project = self.home / "shop"
        self.gate_home = self.home / ".local/share/sayso"
        self.as_user = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        self.env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.env["SAYSO_REPLY_WAIT"] = "0"
        self._children = []
        self.sh(_PROJECT, cwd=self.home)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self._children:
            child.__exit__(None, None, None)
        stop_gate(self.gate_home)

    def sh(self, script, cwd=None):
        """Outside any sandbox."""
        argv, cwd = ["sh", "-ec", script], cwd or self.project
        return subprocess.check_output(argv, env=self.env, cwd=cwd, text=True, **self.as_user)

    def write(self, name, text):
        self.sh(f"mkdir -p $(dirname {name}); printf %s {shlex.quote(text)} >{name}")

    def install_agents(self):
        """Under their home, where a sandbox sees nothing that it was not given."""
        self.sh("mkdir ~/agents")
        subprocess.run(["mount", "--bind", "-o", "ro", AGENTS, self.home / "agents"], check=True)
        self.env["PATH"] = f"{self.home}/agents/bin:{self.env['PATH']}"

    def configure(self, config="", authority=None):
        """Gives them a gate that is not yet serving, and returns the test's handle on it."""
        gate = DoorGate(self.home, config, authority)
        gate.key("owner")
        subprocess.run(["chown", "-R", f"{USER}:", gate.home, self.home / "ca.pem"], check=True)
        self.gate_home = gate.home
        self.env |= {name: gate.env[name] for name in ("SAYSO_HOME", "SSL_CERT_FILE", "SITE_TOKEN")}

        def pending():
            time.sleep(0.2)  # which stays under the limit on calls
            return DoorGate.pending(gate) if listening(gate.host, gate.port) else []

        gate.pending = pending
        return gate

    def spawn(self, *args, env=None, first=None, **options):
        """Starts `saysod`, after the Python in `first`."""
        argv = [BIN / "saysod", *args]
        if first:
            main = "import sys; del sys.argv[0]; from sayso_bot.cli import main; main()"
            argv[:0] = [BIN / "python", "-Pc", f"{first}; {main}"]
        options = {"stdin": subprocess.DEVNULL, "cwd": self.project, **self.as_user, **options}
        self._children.append(Process(argv, env=self.env | (env or {}), **options))
        return self._children[-1]

    def saysod(self, *args, **options):
        return finished(self.spawn(*args, **options))

    def inside(self, script, *options, **more):
        """What a shell script prints under `saysod start`."""
        done = self.saysod("start", *options, "sh", "-c", script, **more)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def finished(process):
    stdout, stderr = process.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def requests(gate):
    return gate.api("owner", "GET", "/v1/requests")["items"]


def unapproved(gate):
    """Where nobody has pressed anything, these are the ones that made a card."""
    return [each["params"] for each in requests(gate) if each["status"] != "approved"]


def stop_gate(home):
    if pid := Home(home).serving_pid():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: not Home(home).running())

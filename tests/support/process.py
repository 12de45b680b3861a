"""The real `saysod` and `sayso`, run as processes the way that a user runs them."""

import http.client
import json
import os
import re
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
TIMEOUT = 30  # Only a hung test waits this long.
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

PEOPLE = """
[roles]
approver = ["cap-approve"]

[principals.owner]
kind = "human"
roles = ["approver"]

[principals.builder]
kind = "agent"
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(probe):
    """Return the first true value of `probe()`."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{probe} never came true")
        time.sleep(0.02)
    return value


def listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def clean_env(**extra):
    """This environment, without any real gate's URL, key or home. None removes a variable."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SAYSO_", "PYTHONPATH"))}
    return {k: str(v) for k, v in (inherited | extra).items() if v is not None}


class Process(subprocess.Popen):
    """A command with captured text output. Leaving its `with` block kills it."""

    def __init__(self, argv, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([str(word) for word in argv], encoding="utf-8", **pipes | options)

    def __exit__(self, *details):
        self.kill()
        super().__exit__(*details)

    def request_id(self):
        """Block until `sayso` says which request it is waiting on."""
        line = self.stderr.readline()
        found = UUID.search(line)
        assert found, line
        return found[0]

    def question(self):
        """Block until it asks for a yes or a no, and return all that it said."""
        said = ""
        while not said.endswith("[y/N]"):
            said += (char := self.stderr.read(1))
            assert char, said
        return said

    def finish(self, stdin=None):
        with self:
            stdout, stderr = self.communicate(stdin, timeout=TIMEOUT)
        return subprocess.CompletedProcess(self.args, self.returncode, stdout, stderr)


class Saysod:
    """A home with a config, and the service on a free port while the `with` block lasts.

    `config` is the TOML after the [server] table, and `server` is more lines for that table.
    """

    def __init__(
        self, home, config=PEOPLE, *, server="", env=None, host="127.0.0.1", ca=None, bin=BIN
    ):
        self.bin = bin
        self.home, self.host, self.port, self.ca = Path(home), host, free_port(), ca
        self.url = f"{'https' if ca else 'http'}://{host}:{self.port}"
        self.log = self.home.with_name(f"{self.home.name}.log")
        self.env = clean_env(SAYSO_HOME=self.home, **env or {})
        self.process = None
        self._keys, self._children = {}, []
        self.home.mkdir(mode=0o700, parents=True)
        self.configure(config, server)
        self.saysod("init")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for child in self._children:
            child.__exit__(None, None, None)
        if self.process:
            self.kill()

    def configure(self, config, server=""):
        path = self.home / "sayso.toml"
        path.write_text(f'[server]\nlisten = "{self.host}:{self.port}"\n{server}\n{config}')
        path.chmod(0o600)

    def saysod(self, *args):
        """Run an operator's verb, which must succeed, and return its output."""
        done = Process([self.bin / "saysod", *args], env=self.env, cwd=self.home).finish()
        assert done.returncode == 0, done.stderr
        return done.stdout

    def key(self, name):
        if name not in self._keys:
            self._keys[name] = self.saysod("key", "issue", name).strip()
        return self._keys[name]

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [self.bin / "saysod", "serve"], env=self.env, cwd=self.home, stdout=log, stderr=log
            )
        eventually(lambda: self.process.poll() is not None or listening(self.host, self.port))
        assert self.process.poll() is None, self.log.read_text()

    def stop(self):
        """SIGTERM. Returns the exit code."""
        self.process.terminate()
        return self.process.wait(TIMEOUT)

    def kill(self):
        """kill -9."""
        self.process.kill()
        self.process.wait(TIMEOUT)

    def spawn(self, *args, approver=None, env=None, command=None, **options):
        """Start `sayso` as builder, or with only the key of `approver`."""
        variable = "SAYSO_APPROVER_KEY" if approver else "SAYSO_KEY"
        settings = {"SAYSO_URL": self.url, "SAYSO_CA": self.ca}
        settings[variable] = self.key(approver or "builder")
        argv = [*(command or [self.bin / "sayso"]), *args]
        child = Process(argv, env=clean_env(**settings | (env or {})), **options)
        self._children.append(child)
        return child

    def sayso(self, *args, stdin=None, **options):
        """Run `sayso` to its end."""
        return self.spawn(*args, **options).finish(stdin)

    def api(self, name, method, path, body=None):
        """Call the API as `name`, and return the JSON. Quicker than a process, for setting up."""
        if self.ca:
            context = ssl.create_default_context(cafile=self.ca)
            connection = http.client.HTTPSConnection(
                self.host, self.port, timeout=TIMEOUT, context=context
            )
        else:
            connection = http.client.HTTPConnection(self.host, self.port, timeout=TIMEOUT)
        headers = {"Authorization": f"Bearer {self.key(name)}", "Content-Type": "application/json"}
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def ask(self, action, params=None, **more):
        body = {"action": action, "params": params or {}, "reason": "test", **more}
        return self.api("builder", "POST", "/v1/requests", body)

    def get(self, request_id):
        return self.api("builder", "GET", f"/v1/requests/{request_id}")

    def decide(self, request_id, verdict="approve", **more):
        path = f"/v1/requests/{request_id}/decision"
        request = self.api("owner", "POST", path, {"verdict": verdict, **more})
        assert "id" in request, request
        return request

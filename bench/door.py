"""Allowed HTTPS reads through the door, beside sandbox-runtime and mitmproxy.

One nginx serves them all, and the same curl line asks each, from inside its sandbox if it has one.
"""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import trustme

from tests.door.gate import DoorGate, site
from tests.support.process import Process, clean_env, eventually, free_port, listening

SRT, MITMDUMP = Path(".real/sandbox-runtime").absolute(), ".real/mitmproxy/bin/mitmdump"
ADDRESS, HOST, HOST_WITH_TOKEN = "127.0.0.2", "api.test", "git.test"
ROUNDS = 5
SMALL, REQUESTS = 1000, 4000
# The usual size, and ten times that.
CONNECTIONS = (16, 160)
BULK = (40_000_000, 400_000_000)
OURS = ("sayso", "sayso with a token")
PEERS = ("sandbox-runtime", "mitmproxy")

NGINX = """
daemon off; master_process off; pid nginx.pid; events { worker_connections 4096; }
http {
    access_log off; keepalive_requests 1000000;
    server { listen 443 ssl; ssl_certificate site.pem; ssl_certificate_key site.pem; root .; }
}
"""


async def door(folder):
    for measure, result in in_own_network(__name__, folder):
        yield measure, result


def in_own_network(module, folder):
    """Runs a module that prints its rows as JSON."""
    command = ["tests/support/own_network.sh", sys.executable, "-m", module, folder]
    return json.loads(subprocess.check_output(command))


class Client:
    """A shell that stays open, so that starting a sandbox is not part of any figure."""

    def __init__(self, shell, host=HOST):
        self._shell, self._host = shell, host
        self.failed = 0

    def rate(self, path, size, count, connections):
        """Whole answers a second. The others are counted in `failed`."""
        curl = f"curl -s --http1.1 -Z --parallel-immediate --parallel-max {connections}"
        report = "--no-progress-meter -o /dev/null -w '%{http_code} %{size_download}\\n'"
        began = time.perf_counter()
        self._shell.stdin.write(f"{curl} {report} 'https://{self._host}/{path}?[1-{count}]'\n")
        self._shell.stdin.flush()
        answers = Counter(self._shell.stdout.readline() for _ in range(count))
        seconds = time.perf_counter() - began
        whole = answers[f"200 {size}\n"]
        assert whole, (answers, self._shell.finish().stderr[-2000:])
        self.failed += count - whole
        return whole / seconds


@contextmanager
def origin(folder, authority):
    issued = authority.issue_cert(HOST, HOST_WITH_TOKEN)
    issued.private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    (folder / "nginx.conf").write_text(NGINX)
    (folder / "small").write_bytes(os.urandom(SMALL))
    with Process(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]):
        eventually(lambda: listening(ADDRESS, 443))
        yield


def sandbox_runtime_command(folder):
    """The words to put before a command, and their environment."""
    network = {"allowedDomains": [HOST, ADDRESS], "deniedDomains": [], "tlsTerminate": {}}
    files = {"denyRead": [], "allowWrite": [], "denyWrite": []}
    settings = folder / "srt.json"
    settings.write_text(json.dumps({"network": network, "filesystem": files}))
    env = {
        "PATH": f"{SRT}/env/bin:/usr/bin:/bin",
        "HOME": folder,
        "NODE_EXTRA_CA_CERTS": folder / "ca.pem",
    }
    return [SRT / "node_modules/.bin/srt", "--settings", settings, "--"], env


@contextmanager
def sandbox_runtime(folder):
    command, env = sandbox_runtime_command(folder)
    with Process([*command, "sh"], env=env, cwd=folder) as shell:
        yield shell
        shell.finish()  # so that it stops its helpers


@contextmanager
def mitmproxy(folder):
    port = free_port()
    settings = {
        "confdir": folder,
        "listen_host": "127.0.0.1",
        "listen_port": port,
        "ssl_verify_upstream_trusted_ca": folder / "ca.pem",
        "stream_large_bodies": "1m",
    }
    options = (f"--set={name}={value}" for name, value in settings.items())
    proxy = {"https_proxy": f"http://127.0.0.1:{port}"}
    with Process([MITMDUMP, "--quiet", *options], env=clean_env()):
        eventually(lambda: listening("127.0.0.1", port))
        with plain_shell(folder / "mitmproxy-ca-cert.pem", **proxy) as shell:
            yield shell


def plain_shell(authority, **variables):
    return Process(["sh"], env={"PATH": "/usr/bin:/bin", "CURL_CA_BUNDLE": authority, **variables})


def in_turns(clients, *work):
    """The median rate of each. They take turns, so that a busy moment does not favour one."""
    for client in clients.values():
        client.failed = 0
        client.rate(*work)
    rounds = [[client.rate(*work) for client in clients.values()] for _ in range(ROUNDS)]
    return dict(zip(clients, map(median, zip(*rounds, strict=True)), strict=True))


def rows(measure, rates, clients):
    for name, rate in rates.items():
        against = [f"{rate / rates[peer]:.2f} times {peer}" for peer in PEERS if name in OURS]
        failed = [f"{clients[name].failed:,} reads failed"] if clients[name].failed else []
        yield f"{measure}: {name}", ", ".join([f"{rate:,.0f}", *against, *failed])


def compare(folder):
    authority = trustme.CA()
    sites = site("plain", HOST) + site("held", HOST_WITH_TOKEN, token="env:SITE_TOKEN")
    with ExitStack() as stack:
        start = stack.enter_context
        gate = start(DoorGate(folder, sites, authority))
        start(origin(folder, authority))
        ours = gate.sandbox("sh")
        clients = {
            OURS[0]: Client(ours),
            OURS[1]: Client(ours, HOST_WITH_TOKEN),
            PEERS[0]: Client(start(sandbox_runtime(folder))),
            PEERS[1]: Client(start(mitmproxy(folder))),
            "no proxy": Client(start(plain_shell(folder / "ca.pem"))),
        }
        for connections in CONNECTIONS:
            small = in_turns(clients, "small", SMALL, REQUESTS, connections)
            yield from rows(f"1 kB reads a second, {connections} connections", small, clients)
        for size in BULK:
            (folder / "bulk").write_bytes(os.urandom(size))
            bulk = in_turns(clients, "bulk", size, 1, 1)
            speeds = {name: rate * size / 1e6 for name, rate in bulk.items()}
            yield from rows(f"One read of {size // 10**6} MB, MB/s", speeds, clients)


if __name__ == "__main__":
    print(json.dumps(list(compare(Path(sys.argv[1])))))

"""Each interface that users call, on a usual input and on one ten times as large."""

import json
import subprocess
import sys
import time
import uuid
from functools import partial
from statistics import median

from bench.scale import fill
from bench.servers import Sayso
from sayso import Sayso as Sdk
from tests.link.destination import Destination
from tests.support.process import BIN, PEOPLE, clean_env

USUAL_BYTES = 2000
SENDER = PEOPLE.replace("[roles]", '[roles]\nsender = ["cap-link"]') + 'roles = ["sender"]\n'
CONFIG = """
[network]
allow_private = ["127.0.0.1/32"]
[[policies]]
then = "allow"
[[policies]]
action = "send.status"
then = "allow"
[[policies]]
action = "tool.Bash"
command = "echo *"
then = "allow"
"""


def milliseconds(step, times=21):
    step()
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        step()
        taken.append(time.perf_counter() - began)
    return median(taken) * 1000


def text(size):
    return " ".join(uuid.uuid4().hex for _ in range(size // 33))


def steps(gate, folder):
    env, sdk = clean_env(SAYSO_URL=gate.url, SAYSO_KEY=gate.agent), Sdk(gate.url, gate.agent)

    def sayso(*words, stdin=""):
        done = subprocess.run(
            [BIN / "sayso", *words],
            input=stdin,
            env=env,
            cwd=folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert '"deny"' not in done.stdout, done.stdout

    def hook(tool, **arguments):
        call = {"cwd": str(folder), "tool_name": tool, "tool_input": arguments}
        sayso("hook", "claude-code", stdin=json.dumps(call | {"hook_event_name": "PreToolUse"}))

    def approved(size):
        with sdk.approved("note", {"text": text(size)}, reason="r"):
            pass

    return {
        "`sayso ask`": lambda n: sayso(
            "ask", "note", "--reason", "r", "--params", json.dumps({"text": text(n)})
        ),
        "`sayso run`": lambda n: sayso("run", "--reason", "r", "--", "true", text(n)),
        "A hook, on a file edit": lambda n: hook(
            "Edit", file_path="a.py", old_string=text(n), new_string=text(n)
        ),
        "A hook, on a shell line of 100 bytes or 1 kB": lambda n: hook(
            "Bash", command=f"echo {text(n // 20)}"
        ),
        "The SDK: ask, redeem and report": approved,
        "A send, until it is delivered": lambda n: sdk.send(
            "status", {"text": text(n)}, reason="r"
        ),
    }


async def interfaces(folder):
    bare = milliseconds(lambda: subprocess.run([sys.executable, "-c", "pass"], check=True))
    yield "A bare Python start", f"{bare:.0f} ms"
    with Destination() as destination:
        config = CONFIG + destination.up().target(token='token = "env:TOKEN"')
        gate = Sayso(folder / "interfaces", config, SENDER, env={"TOKEN": "token"})
        gate.saysod("consent", "--yes")
        with gate:
            for name, step in steps(gate, folder).items():
                usual, large = (milliseconds(partial(step, n * USUAL_BYTES)) for n in (1, 10))
                yield name, f"{usual:.0f} ms; ten times as large, {large:.0f} ms"
    gate, times = Sayso(folder / "audit"), []
    for more in (5000, 45_000):
        await fill(gate, more, approved=True)
        times.append(milliseconds(lambda: gate.saysod("audit", "verify"), times=3))
    yield (
        "`audit verify` of 10,000 entries",
        f"{times[0]:.0f} ms; ten times as many, {times[1]:.0f} ms",
    )

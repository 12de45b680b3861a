"""How long a confined `true` and the quickest verbs take, beside sandbox-runtime.

Each figure is a whole command, from its start to its exit, in an empty folder.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import trustme

from bench.door import HOST, in_own_network, origin, sandbox_runtime_command
from tests.door.gate import DoorGate, site
from tests.support.process import BIN

ROUNDS = 9
SAYSOD = BIN / "saysod"


async def starts(folder):
    for measure, result in in_own_network(__name__, folder):
        yield measure, result


def timed(command, env, cwd):
    began = time.perf_counter()
    done = subprocess.run(command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - began


def in_turns(commands, cwd):
    """The median of each, in milliseconds. The first round is not counted."""
    rounds = [[timed(*each, cwd) for each in commands.values()] for _ in range(ROUNDS + 1)]
    medians = (median(times) * 1000 for times in zip(*rounds[1:], strict=True))
    return dict(zip(commands, medians, strict=True))


def confined(gate, folder, what, *words):
    peer, env = sandbox_runtime_command(folder)
    options = ["--workdir", gate.work]
    commands = {
        "saysod start": ([SAYSOD, "start", "--agent", "builder", *options, *words], gate.env),
        "saysod sandbox": ([SAYSOD, "sandbox", "builder", *options, "--", *words], gate.env),
        "sandbox-runtime": ([*peer, *words], env),
    }
    times = in_turns(commands, gate.work)
    theirs = times.pop("sandbox-runtime")
    for name, ours in times.items():
        yield f"{what}: `{name}`", f"{ours:.0f} ms, {ours / theirs:.2f} of sandbox-runtime's"
    yield f"{what}: sandbox-runtime", f"{theirs:.0f} ms"


def verbs(gate, when, *names):
    commands = {f"`saysod {name}`{when}": ([SAYSOD, name], gate.env) for name in names}
    for name, took in in_turns(commands, gate.work).items():
        yield name, f"{took:.0f} ms"


def compare(folder):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    authority = trustme.CA()
    with DoorGate(folder, site("plain", HOST), authority) as gate, origin(folder, authority):
        yield from confined(gate, folder, "A confined `true`", "true")
        read = ("curl", "-fsS", f"https://{HOST}/small")
        yield from confined(gate, folder, "A confined `curl`, with one read", *read)
        yield from verbs(gate, "", "--help", "freeze", "thaw")
        gate.stop()
        yield from verbs(gate, " with the service down", "freeze")
    bare = in_turns({"python": ([sys.executable, "-c", "pass"], None)}, folder)
    yield "A bare start of Python", f"{bare['python']:.0f} ms"


if __name__ == "__main__":
    print(json.dumps(list(compare(Path(sys.argv[1])))))

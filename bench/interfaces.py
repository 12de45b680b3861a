"""Each interface that users call, on a usual input and on one ten times as large.

With RECORDINGS set to a folder that bench.replay can read, the hook is timed on those calls too.
"""

import json
import os
import subprocess
import sys
import sysconfig
import time
import uuid
from functools import partial
from itertools import chain, cycle
from pathlib import Path
from statistics import median, quantiles

from bench.hooked import hooked
from bench.replay.reading import recordings_in
from bench.replay.scene import Scene
from bench.scale import fill
from bench.servers import Sayso
from sayso import Sayso as Sdk
from sayso.hook.facts import survey_notes
from tests.link.destination import Destination
from tests.support.process import PEOPLE

TURNS = 21
USUAL_BYTES, USUAL_PENDING, USUAL_GRANTS = 2000, 3, 5
SENDER = PEOPLE.replace("[roles]", '[roles]\nsender = ["cap-link"]') + 'roles = ["sender"]\n'
CONFIG = """
[network]
allow_private = ["127.0.0.1/32"]
[[policies]]
action = "note"
then = "allow"
[[policies]]
action = "send.status"
then = "allow"
[[policies]]
action = "cmd"
command = "true *"
then = "allow"
"""


def seconds(step):
    began = time.perf_counter()
    step()
    return time.perf_counter() - began


def milliseconds(step, times=TURNS):
    step()
    return median(seconds(step) for _ in range(times)) * 1000


def bare_start():
    subprocess.run([sys.executable, "-c", "pass"], check=True)


def text(size):
    return " ".join(uuid.uuid4().hex for _ in range(size // 33))


def in_starts(step):
    """The median time of a step, in bare starts of Python. The two take turns."""
    step()
    return median_in_starts([(seconds(step), seconds(bare_start)) for _ in range(TURNS)])


def median_in_starts(turns):
    taken, bare = zip(*turns, strict=True)
    return median(taken) / median(bare)


def at_both_sizes(step):
    usual, large = (in_starts(partial(step, times)) for times in (1, 10))
    return f"{usual:.1f} starts; ten times as large, {large:.1f}"


def sayso(gate, *words, **options):
    """Not `gate.sayso`, whose wait with a timeout would round each time up."""
    process = gate.spawn(*words, cwd=gate.home.parent, stdin=subprocess.DEVNULL, **options)
    _, said = process.communicate()
    assert process.returncode == 0, said


def commands(gate):
    def ask(times):
        params = json.dumps({"text": text(times * USUAL_BYTES)})
        sayso(gate, "ask", "note", "--reason", "r", "--params", params)

    def run(times):
        sayso(gate, "run", "--reason", "r", "--", "true", text(times * USUAL_BYTES))

    yield "`sayso ask`", at_both_sizes(ask)
    yield "`sayso run`", at_both_sizes(run)
    starts = []
    for more in (USUAL_PENDING, 9 * USUAL_PENDING):
        for _ in range(more):
            assert gate.ask("deploy", {"text": text(USUAL_BYTES)})["status"] == "pending"
        starts.append(in_starts(lambda: sayso(gate, "pending", approver="owner")))
    yield (
        f"`sayso pending`, of {USUAL_PENDING} requests",
        "{:.1f} starts; ten times as many, {:.1f}".format(*starts),
    )


def library(gate):
    sdk = Sdk(gate.url, gate.agent)

    def approved(size):
        with sdk.approved("note", {"text": text(size)}, reason="r"):
            pass

    def send(size):
        sdk.send("status", {"text": text(size)}, reason="r")

    steps = {"The SDK: ask, redeem and report": approved, "A send, until it is delivered": send}
    for name, step in steps.items():
        usual, large = (milliseconds(partial(step, n * USUAL_BYTES)) for n in (1, 10))
        yield name, f"{usual:.0f} ms; ten times as large, {large:.0f} ms"


def hooks(project):
    def edit(times):
        old, new = text(times * USUAL_BYTES), text(times * USUAL_BYTES)
        return project.event("Edit", {"file_path": "a.py", "old_string": old, "new_string": new})

    def line(times):
        return project.event("Bash", {"command": f"echo {text(times * 100)}"})

    def allowed(run, event, times):
        assert run(event(times))

    with project.in_a_sandbox() as confined:
        ways = {
            "The installed hook": project.as_installed,
            "`sayso hook HOST`": project.as_typed,
            "The hook in a sandbox": confined,
        }
        for way, run in ways.items():
            for what, event in {
                "the first edit of a file": edit,
                "a shell line of 100 bytes": line,
            }.items():
                yield f"{way}, on {what}", at_both_sizes(partial(allowed, run, event))


def large_project(project):
    """Its names are those of the installed libraries. It grows from one turn to the next."""
    libraries, top = Path(sysconfig.get_path("purelib")), project.scene.project
    names = (path.relative_to(libraries) for path in sorted(libraries.rglob("*")) if path.is_file())
    names = [name for name in names if "__pycache__" not in name.parts]
    read = partial(project.as_installed, project.event("Read", {"file_path": "a.py"}))
    for count in (len(names) // 10, len(names)):
        for name in names[:count]:
            (top / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
            (top / "lib" / name).touch()
        time.sleep(survey_notes.SETTLED + 0.1)
        first = seconds(read) * 1000
        yield (
            f"The installed hook, on a read in a project of {count:,} files",
            f"{in_starts(read):.1f} starts, after a first call of {first:.0f} ms",
        )


def offers(project):
    """Each turn is about a program of its own, so each takes a new offer."""
    gate, taking, covered = project.gate, [], []
    for more in (USUAL_GRANTS, 9 * USUAL_GRANTS):
        turns = []
        for _ in range(more):
            call = {"command": f"tool{uuid.uuid4().hex[:8]} check"}
            event = project.event("Bash", call)
            with project.waiting(event) as card:
                words = ("approve", card["id"], "--offer", card["offers"][-1]["id"])
                approve = partial(sayso, gate, *words, approver="owner")
                turns.append((seconds(approve), seconds(bare_start)))
        taking.append(median_in_starts(turns[-USUAL_GRANTS:]))
        assert project.as_installed(event)
        covered.append(in_starts(partial(project.as_installed, event)))
    both = "{:.1f} starts; with ten times as many, {:.1f}"
    yield f"`sayso approve --offer`, with {USUAL_GRANTS} offers taken", both.format(*taking)
    yield "The installed hook, on a call that one of those covers", both.format(*covered)


def recorded(folder, recordings):
    """Each call is only the hook's input. Those that need a card are left out."""
    turns = {"The installed hook": [], "`sayso hook HOST`": []}
    for number, recording in enumerate(recordings):
        scene = Scene(folder / f"recording{number}")
        calls = [scene.placed(call) for call in recording.calls]
        scene.furnish(recording.files, calls)
        scene.commit_all()
        with hooked(scene, calls[0].host) as project:
            ways = cycle(zip(turns.values(), (project.as_installed, project.as_typed), strict=True))
            for call, (kept, run) in zip(calls, ways, strict=False):
                began = time.perf_counter()
                if run(project.event(call.tool, call.arguments, call.cwd)):
                    kept.append((time.perf_counter() - began, seconds(bare_start)))
    for way, kept in turns.items():
        bare = median(each for _, each in kept)
        slow = quantiles([each for each, _ in kept], n=10)[-1] / bare
        yield (
            f"{way}, on {len(kept):,} recorded calls",
            f"{median_in_starts(kept):.1f} starts; one in ten takes over {slow:.1f}",
        )


async def interfaces(folder):
    yield "A bare Python start", f"{milliseconds(bare_start):.1f} ms"
    with Destination() as destination:
        config = CONFIG + destination.up().target(token='token = "env:TOKEN"')
        gate = Sayso(folder / "interfaces", config, SENDER, env={"TOKEN": "token"})
        gate.saysod("consent", "--yes")
        with gate:
            for row in chain(library(gate), commands(gate)):
                yield row
    scene = Scene(folder.resolve() / "hooks")
    scene.furnish({"a.py": text(USUAL_BYTES)}, [])
    scene.commit_all()
    with hooked(scene) as project:
        for row in chain(hooks(project), offers(project), large_project(project)):
            yield row
    if recordings := os.environ.get("RECORDINGS"):
        for row in recorded(folder.resolve(), recordings_in(Path(recordings))):
            yield row
    gate, times = Sayso(folder / "audit"), []
    for more in (5000, 45_000):
        await fill(gate, more, approved=True)
        times.append(milliseconds(lambda: gate.saysod("audit", "verify"), times=3))
    yield (
        "`audit verify` of 10,000 entries",
        f"{times[0]:.0f} ms; ten times as many, {times[1]:.0f} ms",
    )

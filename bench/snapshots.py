"""What saving, comparing and restoring cost on a usual repository, and on ten times that."""

import os
import shutil
import subprocess
import sys
import time
from statistics import median

from sayso_bot.sandbox.snapshots.run import saved_run
from tests.support.process import Saysod

SIZES = (5_000, 50_000)


def timed(step):
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    step()
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def words(wall, cpu):
    return f"{wall:.2f} s ({cpu:.2f} s of CPU)"


def make(work, files):
    for number in range(files):
        folder = work / f"package{number // 1000}" / f"module{number // 25}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.py").write_text(f"value = {number}\n" * 60)
    (work / ".gitignore").write_text("node_modules/\n")
    (work / "node_modules").mkdir()
    for number in range(2000):
        (work / "node_modules" / f"{number}.js").touch()
    git = "git -c user.name=Kim -c user.email=kim@example.org -c gc.auto=0"
    # The threshold sends the objects straight into a pack, as in a clone.
    script = f"git init -q && git -c core.bigFileThreshold=1 add . && {git} commit -qm first"
    subprocess.run(script, shell=True, cwd=work, check=True)


def second_start(folder, work):
    """Seconds until the program runs, and until the command has exited."""
    with Saysod(folder / "home") as gate:

        def start():
            began = time.time()
            running = float(gate.saysod("start", "--workdir", work, "date", "+%s.%N"))
            return running - began, time.time() - began

        start()
        return map(median, zip(*(start() for _ in range(5)), strict=True))


async def snapshots(folder):
    for files in SIZES:
        for measure, result in rows(folder / str(files), files):
            yield f"{files:,} files: {measure}", result


def rows(folder, files):
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    work = (folder / "work").resolve()
    make(work, files)

    def start():
        with saved_run(work) as run:
            run.finish()

    def undo():
        command = [sys.executable, "-c", "from sayso_bot.cli import main; main()", "undo", "--yes"]
        subprocess.run(command, cwd=work, check=True, capture_output=True)

    yield "first snapshot and comparison at exit", words(*timed(start))
    again = zip(*(timed(start) for _ in range(5)), strict=True)
    yield "the same again, unchanged, median of five", words(*map(median, again))
    both = "the program runs after {:.2f} s, and the command ends after {:.2f} s"
    yield "a second `saysod start`, median of five", both.format(*second_start(folder, work))
    shutil.rmtree(work)
    work.mkdir()
    yield "undo after all was deleted", words(*timed(undo))

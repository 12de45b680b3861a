"""What the system knows about the agent's process."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Process(NamedTuple):
    pid: int
    parent: int
    words: list[str]
    age: float  # seconds
    terminal: str | None  # a path to its controlling terminal

    def is_running(self) -> bool:
        try:
            os.kill(self.pid, 0)
        except OSError:
            return False
        return True


def of_this_user() -> dict[int, Process]:
    return {each.pid: each for each in (from_proc() if sys.platform == "linux" else from_ps())}


def from_proc() -> Iterator[Process]:
    uptime = float(Path("/proc/uptime").read_text().split()[0])
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if folder.stat().st_uid != os.geteuid():
                continue
            stat = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            words = os.fsdecode((folder / "cmdline").read_bytes()).rstrip("\0").split("\0")
            age = uptime - int(stat[19]) / os.sysconf("SC_CLK_TCK")
            yield Process(int(folder.name), int(stat[1]), words, age, _device(folder, int(stat[4])))


def _device(process: Path, number: int) -> str | None:
    # A sandbox's terminal has no name inside it, so the process's own descriptors come first.
    paths = [*(f"{process}/fd/{each}" for each in range(3)), f"/dev/pts/{os.minor(number)}"]
    for path in paths if number else ():
        with suppress(OSError):
            if Path(path).stat().st_rdev == number:
                return path
    return None


def from_ps() -> Iterator[Process]:
    columns = (f"-o{name}=" for name in ("pid", "ppid", "etime", "tty", "args"))
    listed = subprocess.check_output(["/bin/ps", "-ww", "-U", str(os.getuid()), *columns])
    for line in os.fsdecode(listed).splitlines():
        pid, parent, elapsed, terminal, *words = line.split()
        parts = reversed(elapsed.replace("-", ":").split(":"))
        age = sum(int(n) * unit for n, unit in zip(parts, (1, 60, 3600, 86400), strict=False))
        device = None if terminal.startswith("?") else f"/dev/{terminal}"
        yield Process(int(pid), int(parent), words or [""], age, device)

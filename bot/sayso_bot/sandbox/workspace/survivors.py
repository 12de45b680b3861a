"""Ends what is left of a sandbox, so that nothing writes to the work folder while it is checked.

The kernel ends a sandbox a moment after bubblewrap, and not at all if that was killed as it began.
"""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from sayso_adapters.linux.sandbox import SandboxError

_LONGEST_WAIT = 30


def end(mounted_below: Path) -> None:
    """The sandbox's processes are known by a mount that no others have."""
    deadline = time.monotonic() + _LONGEST_WAIT
    while pids := _with_mount(os.fsencode(f" {mounted_below}/")):
        if time.monotonic() > deadline:
            raise SandboxError(
                f"Process {pids[0]} of the last sandbox does not end, so its work waits for the "
                "next start. Until then, run no git in a new subfolder and open no editor here."
            )
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        time.sleep(0.002)


def _with_mount(point: bytes) -> list[str]:
    found, others = [], {_namespace("self")}
    for pid in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        if (namespace := _namespace(pid)) is None or namespace not in others:
            with suppress(OSError):  # it has ended, or is another user's
                os.kill(int(pid), 0)
                if point in Path("/proc", pid, "mountinfo").read_bytes():
                    found.append(pid)
                else:
                    others.add(namespace)
    return found


def _namespace(pid: str) -> str | None:
    """A process can keep this from its own user, but not its list of mounts."""
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/mnt")  # noqa: PTH115 - pathlib is slow
    return None

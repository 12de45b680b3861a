"""The runs in progress. Sandboxes in one folder share a run, and the last of them ends it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.sandbox.project import all_state, state_folder
from sayso_bot.sandbox.workspace import files
from sayso_bot.sandbox.workspace.private_git import digest

_LONGEST_WAIT = 30


@dataclass(frozen=True, slots=True)
class Run:
    folder: Path

    @property
    def git_config(self) -> Path:
        return self.folder / "gitconfig"

    @property
    def inside(self) -> Path:
        """A mount that only this run's sandboxes have."""
        return Path("/sayso/git", self.folder.name)

    def own_config(self, common: Path) -> Path:
        """The agent's remotes and name, which last from run to run but only count inside."""
        return self.folder.parent / "git-config" / digest(common)

    def workdir(self) -> Path:
        return Path(files.read(self.folder / "workdir") or "/dev/null")

    @contextmanager
    def joined(self) -> Iterator[None]:
        with (self.folder / "workdir").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield

    def is_running(self) -> bool:
        with (self.folder / "workdir").open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def wait_until_empty(self) -> None:
        """The kernel ends what is inside a moment after bubblewrap, and until then it can write."""
        deadline = time.monotonic() + _LONGEST_WAIT
        while pid := _process_with_mount(self.inside):
            if time.monotonic() > deadline:
                raise SandboxError(
                    f"Process {pid} of the last sandbox has not ended, so its work waits for the "
                    "next start. Until then, run no git in a new subfolder and open no editor here."
                )
            time.sleep(0.01)


def begin(workdir: Path) -> Run:
    folder = Path(mkdtemp(prefix="run-", dir=state_folder(workdir).resolve()))
    files.write(folder / "workdir", str(workdir))
    return Run(folder)


def overlapping(workdir: Path) -> Iterator[Run]:
    """The runs, live or killed, in this folder or in one above or below it."""
    for marker in sorted(all_state().resolve().glob("*/run-*/workdir")):
        run = Run(marker.parent)
        if workdir.is_relative_to(run.workdir()) or run.workdir().is_relative_to(workdir):
            yield run


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Held while a run begins or ends."""
    all_state().mkdir(mode=0o700, parents=True, exist_ok=True)
    with (all_state() / "runs.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _process_with_mount(point: Path) -> str | None:
    seen = {Path("/proc/self/ns/mnt").readlink()}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
            if (namespace := (process / "ns/mnt").readlink()) not in seen:
                mounts = (process / "mountinfo").read_bytes()
                if os.fsencode(f" {point}/") in mounts:
                    return process.name
                seen.add(namespace)
    return None

"""The runs in progress. Sandboxes in one folder share a run, and the last of them ends it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from msgspec import Struct

from sayso_bot.sandbox.project import all_state, digest, made_state, state_folder
from sayso_bot.sandbox.workspace import files


class Run(Struct, frozen=True):
    folder: Path

    @property
    def git_config(self) -> Path:
        return self.folder / "gitconfig"

    @property
    def inside(self) -> Path:
        """Only this run's sandboxes have a mount below it."""
        return Path("/sayso/git", self.folder.name)

    def own_config(self, common: Path) -> Path:
        """The agent's remotes and name, which last from run to run but only count inside."""
        return self.folder.parent / "git-config" / digest(common)

    def workdir(self) -> Path:
        return Path(files.read(self.folder / "workdir") or "/dev/null")

    def is_over(self) -> bool:
        return not (self.folder / "workdir").exists()

    def remove(self) -> None:
        (self.folder / "workdir").unlink()
        files.remove(self.folder)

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
    with (made_state() / "runs.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield

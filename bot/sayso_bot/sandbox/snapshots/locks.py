"""One start or undo at a time in a folder. The kernel frees a lock however its holder ends."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.sandbox.project import digest, made_state


@contextmanager
def locked(workdir: Path) -> Iterator[None]:
    """Shuts out the folders above and below too, since they hold the same files."""
    with ExitStack() as locks:
        locks.enter_context(_lock(workdir, fcntl.LOCK_EX))
        for above in workdir.parents:
            locks.enter_context(_lock(above, fcntl.LOCK_SH))
        yield


@contextmanager
def _lock(folder: Path, how: int) -> Iterator[None]:
    locks = made_state() / "locks"
    locks.mkdir(mode=0o700, exist_ok=True)
    with (locks / digest(folder)).open("a+") as file:
        try:
            fcntl.flock(file, how | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SandboxError(
                f"A `saysod start` or `saysod undo` is still running in {folder}, or below it. "
                "End it, or wait for it. For two agents at once, give each a git worktree "
                "outside the other's folder."
            ) from None
        yield

"""What `saysod start` does before and after its program."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from sayso_bot.sandbox.project import state_folder
from sayso_bot.sandbox.snapshots import report, scanning
from sayso_bot.sandbox.snapshots.comparing import Difference, compare
from sayso_bot.sandbox.snapshots.locks import locked
from sayso_bot.sandbox.snapshots.model import Snapshot
from sayso_bot.sandbox.snapshots.store import Occasion, open_store


class SavedRun(Struct, frozen=True):
    workdir: Path
    number: int
    snapshot: Snapshot

    @property
    def not_covered(self) -> list[str]:
        return report.not_covered(self.snapshot)

    def finish(self, tell: Callable[[Difference], object] = lambda _: None) -> list[str]:
        """Notes what the start changed, and returns the lines to print."""
        with open_store(self.workdir) as store:
            difference = compare(self.snapshot, scanning.look_again(self.snapshot), store)
            store.end(self.number, difference.paths)
        tell(difference)
        return report.at_exit(difference)


@contextmanager
def saved_run(workdir: Path, first: Callable[[], object] = lambda: None) -> Iterator[SavedRun]:
    """Locks the folder, calls `first`, and saves the folder. `workdir` is resolved."""
    with locked(workdir):
        first()
        state_folder(workdir)
        with open_store(workdir) as store:
            previous = store.newest()
            snapshot = scanning.save(workdir, previous, store)
            number = store.add(snapshot, Occasion.START, previous)
        del previous  # large, and the run is long
        yield SavedRun(workdir, number, snapshot)

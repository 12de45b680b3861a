"""Compares a folder with one of its snapshots, and goes back to it."""

from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.sandbox.snapshots import scanning
from sayso_bot.sandbox.snapshots.comparing import Difference, compare
from sayso_bot.sandbox.snapshots.restoring import Restoring
from sayso_bot.sandbox.snapshots.store import Occasion, Saved, Store, never_started


class Replaced(Struct, frozen=True):
    """The folder as an undo found it, safe in the store."""

    number: int
    difference: Difference


class Undo:
    def __init__(self, store: Store, workdir: Path, number: int | None = None) -> None:
        """Without a number, it goes back to before the last start."""
        self._store, self._listed = store, store.listed()
        self.target = _choose(self._listed, workdir, number)
        self._then = store.load(self.target.number)
        since = [store.touched(s.number) for s in self._listed if s.number >= self.target.number]
        # What starts and undos have changed since. The rest is the owner's own later work.
        self.touched = None if None in since else {path for paths in since for path in paths or ()}

    @property
    def interrupted(self) -> Saved | None:
        """The first of the unfinished undos just before this one. It alone saved the whole."""
        unfinished = takewhile(
            lambda saved: saved.occasion is Occasion.UNDO and not saved.has_ended, self._listed
        )
        return min(unfinished, key=lambda saved: saved.number, default=None)

    def preview(self) -> Difference:
        return compare(self._then, scanning.look_again(self._then), self._store, self.touched)

    def save(self) -> Replaced:
        previous = self._store.newest()
        now = scanning.save_again(self._then, previous, self._store)
        number = self._store.add(now, Occasion.UNDO, previous)
        return Replaced(number, compare(self._then, now, self._store, self.touched))

    def put_back(self, replaced: Replaced) -> Restoring:
        restoring = Restoring(replaced.difference, self._store)
        restoring.run()
        if not restoring.failed:
            self._store.end(replaced.number, replaced.difference.paths)
            if not self.interrupted:
                self._store.drop_old()
        return restoring


def _choose(listed: list[Saved], workdir: Path, number: int | None) -> Saved:
    for saved in listed:
        if saved.number == number or (number is None and saved.occasion is Occasion.START):
            return saved
    if not listed:
        raise never_started(workdir)
    raise SandboxError("That snapshot is not kept. `saysod undo --list` shows those that are.")

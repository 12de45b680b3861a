"""What the work folder held when a run began. It is on disk, so that a crash loses nothing."""

import json
import os
from pathlib import Path

from msgspec import Struct, convert, to_builtins

from sayso_bot.sandbox.workspace.locating import Checkout

_FILE = "record.json"


class SavedCheckout(Struct, frozen=True):
    checkout: Checkout
    head: str
    staged: str  # as `Git.staged` gives it
    unfinished: str  # a digest of the merge or rebase in progress


class SavedRepository(Struct, frozen=True):
    common: Path
    private: Path  # what the agent sees at `common`
    stores: list[Path]  # of objects, shared read-only
    checkouts: list[SavedCheckout]
    refs: dict[str, str] = {}
    stashes: list[str] = []
    config: dict[str, str] = {}  # what went in


class Record(Struct):
    workdir: Path
    uid: int  # whom the command runs as
    repositories: list[SavedRepository] = []
    read_only: list[Path] = []
    hidden: list[Path] = []  # repositories that could not be made private
    masked: list[Path] = []
    # What is made only to be mounted on, and whether each is a folder.
    placeholders: dict[str, bool] = {}
    links: dict[str, str] = {}  # no mount can guard one
    is_subfolder: bool = False  # of a repository that tracks files here
    notes: list[str] = []

    def checkouts(self) -> list[Checkout]:
        return [saved.checkout for each in self.repositories for saved in each.checkouts]

    def guarded(self) -> list[Path]:
        """All in the work folder that a mount keeps the agent from changing."""
        private = (r.common for r in self.repositories if r.common.is_relative_to(self.workdir))
        return [*self.read_only, *self.hidden, *private]

    def save(self, folder: Path) -> None:
        draft = folder / "draft"
        with draft.open("w") as file:
            # Unlike msgspec, json can write a file name that is not UTF-8.
            file.write(json.dumps(to_builtins(self, enc_hook=str)))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / _FILE)


def load(folder: Path) -> Record | None:
    try:
        saved = json.loads((folder / _FILE).read_text())
    except FileNotFoundError:
        return None
    return convert(saved, Record, dec_hook=lambda kind, text: kind(text))


def forget(folder: Path) -> None:
    (folder / _FILE).unlink(missing_ok=True)

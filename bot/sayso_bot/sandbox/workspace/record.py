"""What the work folder held when a run began. It is on disk, so that a crash loses nothing."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from sayso_bot.sandbox.workspace.locating import Checkout

_FILE = "record.json"


@dataclass(frozen=True, slots=True)
class SavedCheckout:
    checkout: Checkout
    head: str
    staged: str  # as `Git.staged` gives it
    unfinished: str  # a digest of the merge or rebase in progress


@dataclass(frozen=True, slots=True)
class SavedRepository:
    common: Path
    private: Path  # what the agent sees at `common`
    stores: list[Path]  # of objects, shared read-only
    checkouts: list[SavedCheckout]
    refs: dict[str, str] = field(default_factory=dict)
    stashes: list[str] = field(default_factory=list)
    config: dict[str, str] = field(default_factory=dict)  # what went in


@dataclass(slots=True)
class Record:
    workdir: Path
    uid: int  # whom the command runs as
    repositories: list[SavedRepository] = field(default_factory=list)
    read_only: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)  # repositories that could not be made private
    masked: list[Path] = field(default_factory=list)
    # What is made only to be mounted on, and whether each is a folder.
    placeholders: dict[str, bool] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)  # no mount can guard one
    is_subfolder: bool = False  # of a repository that tracks files here
    notes: list[str] = field(default_factory=list)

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
            file.write(json.dumps(asdict(self), default=str))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / _FILE)


def load(folder: Path) -> Record | None:
    try:
        saved = json.loads((folder / _FILE).read_text())
    except FileNotFoundError:
        return None
    return msgspec.convert(saved, Record, dec_hook=lambda kind, text: kind(text))


def forget(folder: Path) -> None:
    (folder / _FILE).unlink(missing_ok=True)

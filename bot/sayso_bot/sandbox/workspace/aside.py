"""Moves what must not stay in the work folder to where nothing loads it, and deletes nothing."""

import os
import secrets
import shutil
import stat
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sayso_bot.sandbox.project import state_folder
from sayso_bot.sandbox.workspace import files

_ENDING = ".set-aside"
_LONGEST_NAME = 200
_RUN_BY_GIT = ("config", "config.worktree", "commondir", "hooks")


class Aside:
    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        now = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        self.folder = state_folder(workdir).resolve() / "set-aside" / now

    def take(self, path: Path) -> Path:
        """Returns where it is now. If it cannot be moved there, it stays under a harmless name."""
        files.allow(path.parent, stat.S_IRWXU)
        if files.is_folder(path):
            files.allow(path, stat.S_IRWXU)
        renamed = path.rename(path.with_name(f"{secrets.token_hex(4)}{_ENDING}"))
        if path.name.lower() == ".git" and files.is_folder(renamed):
            for name in _RUN_BY_GIT:
                with suppress(FileNotFoundError):
                    (renamed / name).rename(renamed / f"{name}-{secrets.token_hex(2)}{_ENDING}")
        try:
            return Path(shutil.move(renamed, self._place_for(path)))
        except (OSError, RecursionError):
            return renamed

    def keep(self, repository: Path, name: str) -> Path:
        """For one that sayso made, and that is safe to run git in."""
        return repository.rename(self._place_for(self._workdir / name))

    def _place_for(self, path: Path) -> Path:
        """One flat folder, so that no link that was moved there lies on the way to another."""
        self.folder.mkdir(parents=True, exist_ok=True)
        name = str(path.relative_to(self._workdir)).replace("/", "--")
        name = os.fsdecode(os.fsencode(name)[-_LONGEST_NAME:]).lstrip(".")
        place = self.folder / f"{name}{_ENDING}"
        while os.path.lexists(place):
            place = self.folder / f"{name}-{secrets.token_hex(2)}{_ENDING}"
        return place

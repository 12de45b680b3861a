"""Paths outside the projects: the agent's scratch files, and folders that an offer may cover."""

import os
from collections.abc import Callable
from itertools import islice

from sayso.hook.facts.disk import is_within
from sayso.hook.facts.ledger import Ledger
from sayso.hook.facts.repository import Repository
from sayso.hook.facts.searching import Walk, shows_something
from sayso.hook.facts.workspace import Workspace

_MOST_FILES = 20_000  # in a folder that an offer may cover
INSTALLED = ("node_modules", "site-packages")


class Outside:
    def __init__(
        self, workspace: Workspace, ledger: Ledger, is_secret: Callable[[str], bool]
    ) -> None:
        self._workspace, self._ledger, self._is_secret = workspace, ledger, is_secret
        self._temp = {os.path.realpath(each) for each in ("/tmp", os.environ.get("TMPDIR")) if each}
        self._is_clean: dict[str, bool] = {}

    def is_scratch(self, path: str, *, is_written: bool) -> bool:
        """Whether it is in the temp folder, under a name that is new or that the agent made."""
        temps = [each for each in self._temp if path != each and is_within(path, each)]
        if not temps or is_within(path, self._workspace.home):
            return False
        temp = max(temps, key=len)
        top = os.path.join(temp, os.path.relpath(path, temp).partition("/")[0])
        if os.path.lexists(top):
            status = os.lstat(top)
            is_blank = os.path.isfile(top) and not status.st_size  # as `mktemp` leaves one
            if status.st_uid != os.getuid() or not (is_blank or self._ledger.is_scratch(top)):
                return False
        if is_written:
            self._ledger.expect_scratch(top)
        return True

    def offerable(self, folder: str) -> list[str]:
        """The folder itself and the whole that it is part of, unless they hold credentials."""
        home, repository = self._workspace.home, Repository.around(folder)
        whole = repository.root if repository else folder
        if not repository and is_within(folder, home):
            whole = os.path.join(home, *os.path.relpath(folder, home).split("/")[:2])
        shared = (home, *self._temp, *self._workspace.private)
        folders = dict.fromkeys([folder, os.path.normpath(whole)])
        narrow = [each for each in folders if not any(is_within(wide, each) for wide in shared)]
        # Another repository is like the project, whose credentials ask whenever they are used.
        is_code = repository and not is_within(home, whole) and "/." not in whole
        return narrow if is_code else [*filter(self._holds_no_secret, narrow)]

    def _holds_no_secret(self, folder: str) -> bool:
        if folder not in self._is_clean:
            walk = Walk(
                self._workspace, folder, {"excluded_folders": INSTALLED}, follows_links=False
            )
            files = [path for path, _ in islice(walk.files(), _MOST_FILES)]
            secrets = filter(self._is_secret, [f"{folder}/", *files])
            self._is_clean[folder] = len(files) < _MOST_FILES and all(
                each.endswith("/.git/config") and not shows_something(each, {}) for each in secrets
            )
        return self._is_clean[folder]

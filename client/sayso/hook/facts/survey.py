"""Finds the links, the credentials and the files that load others, in a project or at home."""

import os
from collections import deque
from collections.abc import Iterable

from sayso.hook.facts import survey_notes
from sayso.hook.facts.disk import entries
from sayso.hook.facts.survey_notes import Note
from sayso.hook.facts.workspace import Workspace, folded

MOST_SURVEYED = 20_000  # entries of a project, nearest its top first
FEWEST_NOTED = 500  # a smaller project is as quick to list again
_MOST_AT_HOME = 2000
_DEEPEST_AT_HOME = 3
_KINDS = ("link", "credential", "loader")

_Entries = list[os.DirEntry[str]]


class Survey:
    def __init__(self, workspace: Workspace, root: str) -> None:
        self._workspace, self._root = workspace, root
        self._noted: dict[str, Note] = {}
        self._listed: dict[str, _Entries] = {}
        if root == workspace.home:
            self._listed[root] = self._at_home()
        else:
            self._walk()

    def paths(self, kind: str) -> list[str]:
        """Nearest the top first."""
        found = [path for note in self._noted.values() for path in note[3].get(kind, ())]
        found += self._among((each for listed in self._listed.values() for each in listed), kind)
        return sorted(found, key=lambda path: path.count("/"))

    def _among(self, found: Iterable[os.DirEntry[str]], kind: str) -> list[str]:
        if kind == "link":
            return [each.path for each in found if each.is_symlink()]
        search = self._workspace.pattern(kind).search
        if kind == "loader":
            return [each.path for each in found if search(each.path[-100:].lower())]
        start, mark = len(self._root), "~" * (self._root == self._workspace.home)
        return [each.path for each in found if search(mark + folded(each.path[start:]))]

    def _walk(self) -> None:
        workspace, git = self._workspace, f"{self._root}/.git"
        notes = survey_notes.Notes(self._root, workspace.patterns)
        waiting, count, fresh = deque([git, self._root, f"{git}/hooks"]), 0, {}
        while waiting and count < MOST_SURVEYED:
            workspace.budget.left()
            stamp = survey_notes.stamp_of(folder := waiting.popleft())
            if stamp and (note := notes.by_folder.get(folder)) and note[0] == stamp:
                self._noted[folder] = note
                size, below = note[1:3]
            else:
                listed = self._listed[folder] = entries(folder)
                size, below = len(listed), [] if folder == git else self._subfolders(listed)
                if stamp and listed:
                    fresh[folder] = stamp, size, below
            count += size
            waiting += (each for each in below if each not in workspace.trees)
        if fresh and count >= FEWEST_NOTED:
            for folder, facts in fresh.items():
                listed = self._listed.pop(folder)
                found = {kind: paths for kind in _KINDS if (paths := self._among(listed, kind))}
                self._noted[folder] = (*facts, found)
            notes.save(self._noted)

    def _subfolders(self, listed: _Entries) -> list[str]:
        is_generated = self._workspace.pattern("generated").fullmatch
        folders = (each for each in listed if each.is_dir(follow_symlinks=False))
        return [each.path for each in folders if not is_generated(each.name)]

    def _at_home(self) -> _Entries:
        workspace = self._workspace
        level = found = [each for each in entries(workspace.home) if each.name.startswith(".")]
        for _ in range(_DEEPEST_AT_HOME - 1):
            folders = [each.path for each in level if workspace.is_named("at_home", each.path)]
            level = [entry for folder in folders for entry in entries(folder)]
            found = found + level
        return found[:_MOST_AT_HOME]

"""The projects' folders on this machine, and what a file there is called."""

import os
import re
import unicodedata
from functools import cached_property

from sayso.errors import Json
from sayso.hook.facts.disk import Budget, is_within
from sayso.hook.facts.repository import Git, Repository


class Workspace:
    def __init__(self, setting: Json, cwd: str) -> None:
        self.cwd = cwd
        self.home = os.path.realpath(os.path.expanduser("~"))
        self.budget = Budget()
        self.private = [os.path.realpath(each) for each in setting["private"]]
        self._projects: list[str] = setting["projects"]
        self.patterns: dict[str, str] = setting["names"]
        self.recipes: dict[str, list[str]] = setting["recipes"]
        self._gits: dict[str, Git] = {}

    @cached_property
    def trees(self) -> dict[str, str]:
        """Each project's folder and each of its worktrees, with the project. Deepest first."""
        found: dict[str, str] = {}
        for project in self._projects:
            repository = Repository.around(project)
            if repository and not repository.is_bare:
                below = project.removeprefix(repository.root)
                found |= {tree + below: project for tree in repository.worktrees()}
        found = {tree: each for tree, each in found.items() if not is_within(self.home, tree)}
        found |= {project: project for project in self._projects}
        return dict(sorted(found.items(), key=lambda pair: -len(pair[0])))

    def tree_of(self, path: str) -> str | None:
        return next((tree for tree in self.trees if is_within(path, tree)), None)

    def is_private(self, path: str) -> bool:
        return any(is_within(path.casefold(), each.casefold()) for each in self.private)

    def is_named(self, kind: str, path: str) -> bool:
        """Whether it has a name of this kind. The folders above its project do not count."""
        if tree := self.tree_of(path):
            path = path[len(tree) :]
        elif is_within(path, self.home):
            path = "~" + path[len(self.home) :]
        return bool(self.pattern(kind).search(folded(path)))

    def pattern(self, kind: str) -> re.Pattern[str]:
        return re.compile(self.patterns[kind])

    def is_foreign(self, repository: Repository) -> bool:
        """Whether it is neither a project's own repository nor a worktree of it."""
        return not any(is_within(tree, repository.root) for tree in self.trees)

    def git_at(self, path: str) -> Git | None:
        repository = Repository.around(path)
        if repository is None or repository.is_bare:
            return None
        if self.is_foreign(repository) and repository.names_programs:
            return None
        fresh = Git(repository, list(self.trees), self.budget)
        return self._gits.setdefault(repository.root, fresh)


def folded(name: str) -> str:
    """One spelling for all those that some file system takes for the same name."""
    if not name.isascii():
        letters = unicodedata.normalize("NFKC", name)
        name = "".join(each for each in letters if unicodedata.category(each) != "Cf")
    return name.casefold()

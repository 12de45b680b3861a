"""A file's other names: the links that lead to it, its hard links and its copies."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from sayso.hook.facts.disk import LARGEST, content, entries, is_within, upwards
from sayso.hook.facts.workspace import Workspace, folded

MOST_SURVEYED = 20_000  # entries of a project, nearest its top first
_MOST_AT_HOME = 2000
_DEEPEST_AT_HOME = 3
_MOST_NAMES = 50
_SHORTEST_COPY = 8  # bytes; files such as `{}` are alike by chance


class Aliases:
    """Surveys the call's project and the home folder's settings, once, when first asked."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._surveys: dict[str, list[os.DirEntry[str]]] = {}
        self._links_in: dict[str, list[tuple[str, str]]] = {}

    def names_of(self, written: str, real: str) -> list[str]:
        """The real path, each link on the way to it, and each other link that leads there."""
        names = dict.fromkeys([real, *self._on_the_way(written)])
        waiting = [real]
        links = [link for root in self._roots(real) for link in self._links(root)]
        if tree := self._workspace.tree_of(real):  # a survey may have stopped short of these
            above = (each for each in upwards(os.path.dirname(real)) if is_within(each, tree))
            links += [link for each in above for link in self._links_beside(each)]
        while waiting and len(names) < _MOST_NAMES:
            name = waiting.pop(0)
            for link, target in links:
                if is_within(name.casefold(), target.casefold()):
                    alias = link + name[len(target) :]
                    waiting += [alias] * (alias not in names)
                    names[alias] = None
        return list(names)

    def original_of(self, path: str) -> str | None:
        """The credential file that this one is a hard link to, or a copy of."""
        with suppress(OSError):
            status = os.stat(path)
            for other, theirs in self._credentials.get(status.st_size, ()):
                if os.path.samestat(status, theirs) or self._is_copy(path, other, status.st_size):
                    return other
        return None

    def surveyed(self, path: str) -> Iterator[os.DirEntry[str]]:
        """The entries that may have a bearing on this path."""
        for root in self._roots(path):
            yield from self._survey(root)

    def _is_copy(self, path: str, other: str, size: int) -> bool:
        # A `.env` often starts as a copy of its example.
        if not _SHORTEST_COPY <= size <= LARGEST or self._workspace.is_named("example", path):
            return False
        return content(path) == content(other)

    @cached_property
    def _credentials(self) -> dict[int, list[tuple[str, os.stat_result]]]:
        """By size."""
        workspace = self._workspace
        found: dict[int, list[tuple[str, os.stat_result]]] = {}
        pattern = workspace.pattern("credential")
        files = [entry.path for each in workspace.private for entry in entries(each)]
        for root in self._roots(workspace.cwd):
            start, mark = len(root), "~" * (root == workspace.home)
            paths = (entry.path for entry in self._survey(root))
            files += [path for path in paths if pattern.search(mark + folded(path[start:]))]
        for file in files:
            with suppress(OSError):
                if os.path.isfile(file) and (status := os.stat(file)).st_size:
                    found.setdefault(status.st_size, []).append((file, status))
        return found

    def _roots(self, path: str) -> list[str]:
        workspace = self._workspace
        trees = [workspace.tree_of(path), workspace.tree_of(workspace.cwd)]
        roots = [root for tree in trees if tree for root in (tree, workspace.trees[tree])]
        return list(dict.fromkeys([*roots, workspace.home]))

    def _survey(self, root: str) -> list[os.DirEntry[str]]:
        if root not in self._surveys:
            is_home = root == self._workspace.home
            self._surveys[root] = self._survey_home() if is_home else self._survey_tree(root)
        return self._surveys[root]

    def _survey_tree(self, tree: str) -> list[os.DirEntry[str]]:
        workspace = self._workspace
        generated = workspace.pattern("generated")
        found, waiting = entries(f"{tree}/.git"), deque([tree, f"{tree}/.git/hooks"])
        while waiting and len(found) < MOST_SURVEYED:
            workspace.budget.left()
            found += (listed := entries(waiting.popleft()))
            folders = (each for each in listed if each.is_dir(follow_symlinks=False))
            waiting += (
                each.path
                for each in folders
                if not generated.fullmatch(each.name) and each.path not in workspace.trees
            )
        return found

    def _survey_home(self) -> list[os.DirEntry[str]]:
        workspace = self._workspace
        level = found = [each for each in entries(workspace.home) if each.name.startswith(".")]
        for _ in range(_DEEPEST_AT_HOME - 1):
            folders = [each.path for each in level if workspace.is_named("at_home", each.path)]
            level = [entry for folder in folders for entry in entries(folder)]
            found = found + level
        return found[:_MOST_AT_HOME]

    def _links(self, root: str) -> list[tuple[str, str]]:
        if root not in self._links_in:
            self._links_in[root] = self._links_among(self._survey(root))
        return self._links_in[root]

    def _links_beside(self, folder: str) -> list[tuple[str, str]]:
        if (key := folder + "/") not in self._links_in:
            self._links_in[key] = self._links_among(entries(folder))
        return self._links_in[key]

    def _links_among(self, found: list[os.DirEntry[str]]) -> list[tuple[str, str]]:
        pairs = ((each.path, os.path.realpath(each.path)) for each in found if each.is_symlink())
        return [(link, target) for link, target in pairs if self._renames(link, target)]

    def _on_the_way(self, written: str) -> Iterator[str]:
        """The path as it stands at each link that is followed."""
        done, rest = "/", written.split("/")
        for _ in range(_MOST_NAMES):
            while rest and not os.path.islink(here := os.path.join(done, rest[0])):
                done, rest = os.path.normpath(here), rest[1:]
            if not rest:
                return
            if self._renames(here, os.path.realpath(here)):
                yield os.path.normpath(os.path.join(here, *rest[1:]))
            target = os.readlink(here)
            done, rest = "/" if target.startswith("/") else done, [*target.split("/"), *rest[1:]]

    def _renames(self, link: str, target: str) -> bool:
        """A link to a whole project is only a way there, unless it makes it an agent's settings."""
        workspace = self._workspace
        is_a_way_there = any(is_within(tree, target) for tree in workspace.trees)
        return not is_a_way_there or workspace.is_named("steering", os.path.basename(link))

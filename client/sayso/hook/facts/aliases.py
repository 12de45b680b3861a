"""A file's other names: the links that lead to it, its hard links and its copies."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from sayso.hook.facts.disk import LARGEST, content, entries, is_within, upwards
from sayso.hook.facts.survey import Survey
from sayso.hook.facts.workspace import Workspace

_MOST_NAMES = 50
_SHORTEST_COPY = 8  # bytes; files such as `{}` are alike by chance


class Aliases:
    """Surveys the call's project and the home folder's settings, once, when first asked."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._surveys: dict[str, Survey] = {}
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

    def surveyed(self, path: str, kind: str) -> list[str]:
        """The links, credentials or loaders that may have a bearing on this path."""
        return [each for root in self._roots(path) for each in self._survey(root).paths(kind)]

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
        files = [entry.path for each in workspace.private for entry in entries(each)]
        files += self.surveyed(workspace.cwd, "credential")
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

    def _survey(self, root: str) -> Survey:
        if root not in self._surveys:
            self._surveys[root] = Survey(self._workspace, root)
        return self._surveys[root]

    def _links(self, root: str) -> list[tuple[str, str]]:
        if root not in self._links_in:
            self._links_in[root] = self._with_targets(self._survey(root).paths("link"))
        return self._links_in[root]

    def _links_beside(self, folder: str) -> list[tuple[str, str]]:
        if (key := folder + "/") not in self._links_in:
            links = [each.path for each in entries(folder) if each.is_symlink()]
            self._links_in[key] = self._with_targets(links)
        return self._links_in[key]

    def _with_targets(self, links: list[str]) -> list[tuple[str, str]]:
        pairs = ((link, os.path.realpath(link)) for link in links)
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

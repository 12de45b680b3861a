"""Answers one of the gate's questions with the places that a path stands for."""

import os
from collections.abc import Iterator

from sayso.errors import Json
from sayso.hook.facts import changes, disk, history
from sayso.hook.facts.aliases import Aliases
from sayso.hook.facts.disk import Unknown
from sayso.hook.facts.ledger import Ledger
from sayso.hook.facts.loading import Loaders
from sayso.hook.facts.outside import INSTALLED, Outside
from sayso.hook.facts.repository import Repository
from sayso.hook.facts.searching import Walk, shows_something
from sayso.hook.facts.workspace import Workspace
from sayso.hook.hosts import HOSTS
from sayso.hook.installed import start_folder

_CHANGES = ("create", "edit", "overwrite", "delete")
_NO_QUOTES = str.maketrans("", "", "'\"\\")
_MOST_PLACES = 100
_MOST_SHOWN = 10
_LONGEST_SCRIPT = 8000  # bytes that a card shows
_LARGEST_PROGRAM = 2**28


class Places:
    def __init__(self, workspace: Workspace, ledger: Ledger) -> None:
        self._workspace, self._ledger = workspace, ledger
        self._aliases = Aliases(workspace)
        self._loaders = Loaders(workspace, self._aliases)
        self._outside = Outside(workspace, ledger, self._is_secret)

    def answer(self, question: Json) -> list[Json]:
        use, written = question["use"], self._paths(question)
        if use == "start":
            # A session that has moved out of its project still belongs to it.
            starts = (os.path.realpath(start_folder(host)) for host in HOSTS.values())
            tree = next(filter(None, map(self._workspace.tree_of, (question["path"], *starts))), "")
            return [{"path": tree, "project": self._workspace.trees[tree]}] if tree else []
        if use == "work":
            return [self._folder(os.path.realpath(question["path"]), question)]
        if question.get("must_exist") and not all(map(os.path.exists, written)):
            raise Unknown
        if "sources" in question:
            written = [path for each in written for path in self._landings(each, question)]
        found = [place for each in written for place in self._places(each, question)]
        if use == "mention" or (question.get("is_glob") and use not in (*_CHANGES, "run")):
            found = self._remarkable(found, question)
        if len(found) > _MOST_PLACES:
            raise Unknown
        return [{name: fact for name, fact in place.items() if fact} for place in found]

    def _paths(self, question: Json) -> list[str]:
        path = question["path"]
        if not question.get("is_glob"):
            return [path]
        found = disk.expand(path, self._workspace.budget)
        if not found and not os.path.isdir(path.rpartition("/../")[0] or "/"):
            raise Unknown  # it would match once the line has made that folder
        return found or [path]

    def _remarkable(self, found: list[Json], question: Json) -> list[Json]:
        """Of files that are alike and in one folder, the first speaks for all."""
        kept: dict[object, Json] = {}
        for place in found:
            path = place["path"]
            is_plain = place.get("project") or place.get("is_scratch") or not os.path.exists(path)
            if any(map(place.get, ("credential", "shows", "is_option", "is_elsewhere"))):
                kept[path] = place
            elif not is_plain:
                kept.setdefault(path if place["is_folder"] else os.path.dirname(path), place)
        return list(kept.values())

    def _landings(self, destination: str, question: Json) -> Iterator[str]:
        """Where a copy or a move puts things. The line may yet make its destination a folder."""
        if not os.path.isdir(destination):
            yield destination
        for source in (path for each in question["sources"] for path in self._paths(each)):
            landing = os.path.join(destination, os.path.basename(source))
            if os.path.islink(source.rstrip("/")):
                raise Unknown  # it would lead somewhere else from there
            if os.path.isdir(source) and (
                os.path.lexists(landing) or not self._is_plain(source, destination, landing)
            ):
                raise Unknown
            if not os.path.isfile(destination):
                yield landing

    def _is_plain(self, folder: str, *landings: str) -> bool:
        """Whether all that is in it could be written without a card, there and at each landing."""
        tops = [os.path.realpath(each) for each in (folder, *landings)]
        for path, is_linked in Walk(self._workspace, tops[0], {}, follows_links=True).files():
            places = (os.path.realpath(top + path.removeprefix(tops[0])) for top in tops)
            if is_linked or any(any(self._marks(e, e, is_changed=True).values()) for e in places):
                return False
        return True

    def _places(self, written: str, question: Json) -> Iterator[Json]:
        workspace, use = self._workspace, question["use"]
        workspace.budget.left()
        path = os.path.realpath(written)
        place = self._located(path, question)
        place |= self._marks(written, path, is_changed=use in _CHANGES)
        if use == "list" and question.get("is_glob") and not workspace.is_private(path):
            del place["credential"]
        place["is_option"] = question.get("is_glob") and _has_option(written, question["path"])
        if use in _CHANGES and not (question.get("is_glob") or os.path.lexists(path)):
            place["is_option"] = _could_mislead(path, workspace.tree_of(path))
        # These lead somewhere else for the tool's process than for this one.
        place["is_elsewhere"] = os.path.normpath(written).lstrip("/").startswith(("proc/", "dev/"))
        if use in _CHANGES:
            place |= self._change(written, place, question)
        elif use == "run":
            place["script"] = _script(path, is_secret=bool(place["credential"]))
        elif use in ("history", "stage") and question.get("is_recursive"):
            place["shows"] = self._in_git(path, question)
        elif use == "search" and question.get("is_glob") and not place["is_folder"]:
            if place["credential"] and not shows_something(path, question["search"]):
                return
        elif use in ("read", "search") and place["is_folder"] and question.get("is_recursive"):
            yield from self._under(place, question)
        yield place

    def _located(self, path: str, question: Json) -> Json:
        workspace, tree = self._workspace, self._workspace.tree_of(path)
        is_folder = os.path.isdir(path)
        place: Json = {"path": path, "is_folder": is_folder and question["use"] != "create"}
        if tree:
            return place | {"project": workspace.trees[tree]}
        is_written = question["use"] in _CHANGES
        # What is moved there may be the only copy, which a scratch file never is.
        if not question.get("is_moved") and self._outside.is_scratch(path, is_written=is_written):
            return place | {"is_scratch": True}
        if question["use"] in ("mention", "run") or not workspace.trees:
            return place
        folder = path if is_folder else os.path.dirname(path)
        return place | {"folders": self._outside.offerable(folder)}

    def _marks(self, written: str, path: str, *, is_changed: bool) -> Json:
        """For each kind of name that the file has, that name."""
        workspace = self._workspace
        names = self._aliases.names_of(written, path)
        is_dotted = os.path.basename(path).startswith(".")
        kinds = {"credential": names}
        if is_dotted and not os.path.isfile(path):  # it may be a folder, such as `.ssh`
            kinds["credential"] = [*names, *(f"{name}/" for name in names)]
        if is_changed:
            # xargs would take each word of the name for a file of its own.
            words = path.removeprefix(workspace.tree_of(path) or "").translate(_NO_QUOTES).split()
            words *= len(words) > 1
            kinds["credential"] = [*kinds["credential"], *words]
            kinds |= {"steering": [*names, *words], "runs_later": names}
        marks = {
            kind: next((name for name in each if workspace.is_named(kind, name)), None)
            for kind, each in kinds.items()
        }
        if os.path.isdir(path) and not is_dotted:
            marks["credential"] = None  # such as src/secrets, whose files speak for themselves
        if workspace.is_private(path):
            marks["credential"] = path
        marks["credential"] = marks["credential"] or self._aliases.original_of(path)
        if is_changed:
            is_shared = os.path.isfile(path) and os.stat(path).st_nlink > 1
            marks["loaded_by"] = self._loaders.of(path, names)
            marks["named_in"] = self._loaders.file_that_names(path)
            return marks | {"is_hard_link": is_shared}
        return marks

    def _change(self, written: str, place: Json, question: Json) -> Json:
        if question["use"] == "delete" and os.path.islink(written.rstrip("/")):
            return {}
        if os.path.exists(path := place["path"]) and not (
            os.path.isfile(path) or os.path.isdir(path)
        ):
            raise Unknown  # a device, a pipe or a socket
        is_sweeping = question["use"] == "edit" and place["is_folder"]
        if is_sweeping and not self._is_plain(path):
            raise Unknown
        return changes.of(self._workspace, self._ledger, question, place)

    def _under(self, folder: Json, question: Json) -> Iterator[Json]:
        """Notes the credentials that are shown, and yields the places that links lead out to."""
        workspace, search = self._workspace, question.get("search", {})
        walk = Walk(workspace, folder["path"], search, bool(question.get("follows_links")))
        shown: list[str] = []
        for path, is_linked in walk.files():
            real = os.path.realpath(path) if is_linked else path
            if is_linked and os.path.islink(path) and not workspace.tree_of(real):
                yield self._located(real, question)
            is_secret = self._is_secret(real) or (is_linked and self._is_secret(path))
            if is_secret and shows_something(real, search) and not walk.skips(path):
                shown.append(real)
        folder["shows"] = sorted(shown, key=lambda each: (not workspace.is_private(each), each))[
            :_MOST_SHOWN
        ]

    def _in_git(self, path: str, question: Json) -> list[str]:
        if Repository.around(path) is None:
            return []
        if (git := self._workspace.git_at(path)) is None:
            raise Unknown
        commits = question.get("history", {})
        if question.get("is_whole_repository"):
            path, commits = git.root, commits | {"folder": path}
        if question["use"] == "stage":
            return history.staged(git, path, self._is_secret)[:_MOST_SHOWN]
        return history.shown(git, path, commits, self._is_secret)[:_MOST_SHOWN]

    def _is_secret(self, path: str) -> bool:
        """A link's target has the link's size and inode, so `original_of` finds those too."""
        workspace = self._workspace
        # A search may meet a great many installed files, and those are known by name alone.
        is_installed = any(f"/{each}/" in path for each in INSTALLED)
        return (
            workspace.is_named("credential", path)
            or workspace.is_private(path)
            or (not is_installed and bool(self._aliases.original_of(path)))
        )

    def _folder(self, path: str, question: Json) -> Json:
        """A folder in which a command runs."""
        place = self._located(path, question) | {"is_folder": True}
        if question.get("runs_git") and (repository := Repository.around(path)):
            is_unsafe = self._workspace.is_foreign(repository) and repository.names_programs
            place["is_bare"] = repository.is_bare
            place["foreign_git"] = is_unsafe and repository.root
            place["has_hooks"] = question.get("runs_hooks") and repository.has_hooks
            place["shows"] = question.get("shows_remotes") and repository.configs_with_logins
        return {name: fact for name, fact in place.items() if fact}


def _could_mislead(path: str, tree: str | None) -> bool:
    """Whether a command that is handed this new name may take it for an option or another file."""
    name = (path.removeprefix(f"{tree}/") if tree else os.path.basename(path)).translate(_NO_QUOTES)
    if os.path.basename(name).startswith("-") or "/--" in f"/{name}":
        return True
    first, *others = name.split() or [""]
    is_other = (len(w) > 1 and (w.startswith(("-", "/", "..")) or disk.is_glob(w)) for w in others)
    return any(is_other) or (bool(others) and "[" in first) or "*" in name or "?" in name


def _has_option(path: str, pattern: str) -> bool:
    """Whether a glob may turn a name in it into a command's option."""
    spelt_out = pattern.split("/")
    return any(part.startswith("-") and part not in spelt_out for part in path.split("/"))


def _script(path: str, *, is_secret: bool) -> Json:
    from hashlib import sha256

    held = disk.content(path, _LARGEST_PROGRAM)
    if len(held) == _LARGEST_PROGRAM:
        raise Unknown
    script: Json = {"sha256": sha256(held).hexdigest(), "size": len(held)}
    if not is_secret and b"\0" not in held[:_LONGEST_SCRIPT]:
        script["text"] = held[:_LONGEST_SCRIPT].decode(errors="replace")
    return script

"""Finds the credential files under a folder of which a search, or a copy, would show something."""

import os
import re
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase

from sayso.errors import Json
from sayso.hook.facts.disk import LARGEST, Unknown, content, entries, settings_text, upwards
from sayso.hook.facts.repository import LOGIN_IN_ADDRESS
from sayso.hook.facts.workspace import Workspace

_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
_SETTING_NAME = r"\s*(?:export\s+)?\"?[A-Za-z_][\w.-]*\"?\s*[=:](?=[^=]|$)"
_SECRET_IN_GIT_CONFIG = f"{LOGIN_IN_ADDRESS}|extraheader|token|password".encode()
_LONGEST_MATCHING = 1.0  # seconds of processor time


class Walk:
    """The files and links that a search reaches. In doubt, it reaches more."""

    def __init__(self, workspace: Workspace, root: str, search: Json, follows_links: bool) -> None:
        self._workspace, self._root, self._search = workspace, root, search
        self._follows_links = follows_links
        self._is_configured = bool(os.environ.get("RIPGREP_CONFIG_PATH"))
        self._git = workspace.git_at(root) if self._wants("skips_ignored", "tracked_only") else None
        # ripgrep searches a hidden or ignored file that a glob or a `!` line asks for.
        self._forced: list[str] = list(search.get("includes", ()))
        for folder in upwards(os.path.dirname(root)) if self._wants("skips_hidden") else ():
            self._note_exceptions(os.path.join(folder, name) for name in _IGNORE_FILES)

    def files(self) -> Iterator[tuple[str, bool]]:
        """Each path, and whether it is reached through a link."""
        waiting, seen = [(self._root, False)], {self._root}
        generated = self._workspace.pattern("generated")
        while waiting:
            self._workspace.budget.left()
            folder, is_linked = waiting.pop()
            listed = entries(folder)
            self._note_exceptions(each.path for each in listed if each.name in _IGNORE_FILES)
            for entry in listed:
                is_link = entry.is_symlink()
                if (is_link and not self._follows_links) or self._is_hidden(entry.name):
                    continue
                if not os.path.isdir(entry.path) if is_link else not entry.is_dir():
                    if self._is_included(entry.name):
                        yield entry.path, is_linked or is_link
                elif _fits(entry.name, self._search.get("excluded_folders", ())):
                    continue
                elif is_link:
                    yield entry.path, True
                    real = os.path.realpath(entry.path)
                    waiting += [(entry.path, True)] * (real not in seen)
                    seen.add(real)
                elif not entry.path.endswith("/.git/objects") and not (
                    generated.fullmatch(entry.name) and self.skips(entry.path)
                ):
                    waiting.append((entry.path, is_linked))

    def skips(self, path: str) -> bool:
        """Whether git's lists keep the search from it. This takes a process, so it comes last."""
        if self._git is None:
            return False
        below = [each for each in upwards(path) if len(each) > len(self._root)]
        if self._search.get("tracked_only"):
            is_in_submodule = any(each in self._git.index for each in below)
            return not is_in_submodule and (path.endswith("/.git") or not os.path.isdir(path))
        if any(os.path.lexists(f"{each}/.git") for each in below):
            return False  # another repository's rules apply
        return not self._is_configured and any(
            each in self._git.ignored and not _fits(os.path.basename(each), self._forced)
            for each in below
        )

    def _wants(self, *options: str) -> bool:
        return any(map(self._search.get, options))

    def _is_hidden(self, name: str) -> bool:
        is_skipped = name[0] == "." and self._wants("skips_hidden") and not self._is_configured
        return is_skipped and not _fits(name, self._forced)

    def _is_included(self, name: str) -> bool:
        includes, excludes = self._search.get("includes"), self._search.get("excludes")
        return (not includes or _fits(name, includes)) and not (excludes and _fits(name, excludes))

    def _note_exceptions(self, files: Iterable[str]) -> None:
        for file in files:
            for line in re.findall(r"(?m)^!(.*\S)", settings_text(file)):
                name = line.rstrip("/").rpartition("/")[2]
                self._forced.append("*" if re.search(r"[{\\^]", name) else name)


def _fits(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def shows_something(path: str, search: Json) -> bool:
    held = content(path, LARGEST + 1)
    if path.endswith("/.git/config") and not re.search(_SECRET_IN_GIT_CONFIG, held):
        return False
    if not held.strip() or "pattern" not in search or len(held) > LARGEST:
        return bool(held.strip())
    flags = re.IGNORECASE if os.environ.get("RIPGREP_CONFIG_PATH") else 0
    with _processor_limit():
        for text in _decodings(held):
            lines = text.removesuffix("\n").split("\n")
            for mode in (re.UNICODE, re.ASCII):
                matches = re.compile(search["pattern"], flags | mode).search
                if any(_tells(line, matches, search) for line in lines):
                    return True
    return False


def _tells(line: str, matches: Callable[[str], object], search: Json) -> bool:
    if not search.get("names_only"):
        return bool(matches(line))
    # A mere yes or no gives a value away bit by bit, unless the setting's name decides it.
    name = re.match(_SETTING_NAME, line)
    return bool(matches(line)) and not (name and matches(name[0]) and matches(f"{name[0]}\0"))


def _decodings(held: bytes) -> set[str]:
    """As searchers read it, which differs with the locale, the program and its options."""
    texts = {held.decode("utf-8-sig", "replace"), held.decode("latin-1")}
    if held.startswith((b"\xff\xfe", b"\xfe\xff")):
        texts.add(held.decode("utf-16", "replace"))
    return texts | {text.replace("\r\n", "\n").replace("\0", "\n") for text in texts}


@contextmanager
def _processor_limit() -> Iterator[None]:
    """The pattern is the agent's, and may take for ever to match."""

    def give_up(*_: object) -> None:
        raise Unknown

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _LONGEST_MATCHING)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)

"""Whether git ignores a path. The rules may be an agent's, so git itself is never asked."""

import io
import re
import struct
from bisect import bisect_left
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dulwich.ignore import Pattern, read_ignore_patterns
from dulwich.index import UnsupportedIndexFormat, read_index
from dulwich.wildmatch import MalformedPattern

from sayso_bot.sandbox.snapshots import disk
from sayso_bot.sandbox.snapshots.model import is_within, parent, upwards
from sayso_bot.sandbox.workspace import locating

_RULES_SIZE = 100_000
_WILDCARDS = 3  # each one more multiplies the time that a match can take


class IgnoreRules:
    def __init__(self, workdir: Path) -> None:
        self._git = locating.checkout_at(workdir, workdir) or locating.enclosing(workdir)
        self._top = bytes(self._git.folder if self._git else workdir)
        self._workdir = bytes(workdir)
        self._rules: dict[bytes, list[Pattern]] = {}

    def ignores(self, path: bytes, is_folder: bool) -> bool:
        """What is tracked, or holds something that is, does not count as ignored."""
        inside = [
            above
            for above in upwards(path)
            if is_within(parent(above), self._workdir)
            and b"/.git/" not in above[len(self._workdir) :] + b"/"
        ]
        matches = any(self._matches(above, is_folder or above != path) for above in inside)
        return matches and not self._is_tracked(path[len(self._top) + 1 :], is_folder)

    def _matches(self, path: bytes, is_folder: bool) -> bool:
        for folder in upwards(parent(path)):
            if is_within(folder, self._top):
                for pattern in reversed(self._rules_in(folder)):
                    if pattern.matches(path[len(folder) + 1 :], is_folder):
                        return pattern.is_exclude
        return False

    def _rules_in(self, folder: bytes) -> list[Pattern]:
        if folder not in self._rules:
            files = [folder + b"/.gitignore"]
            if self._git and folder == self._top:
                files.insert(0, bytes(self._git.common / "info/exclude"))
            text = b"\n".join(disk.read(file, _RULES_SIZE) for file in files)
            rules = self._rules[folder] = []
            for line in read_ignore_patterns(io.BytesIO(text)):
                if len(re.findall(rb"\*+", line)) <= _WILDCARDS:
                    with suppress(MalformedPattern):
                        rules.append(Pattern(line))
        return self._rules[folder]

    def _is_tracked(self, name: bytes, is_folder: bool) -> bool:
        start = name + (b"/" if is_folder else b"\0")
        # Parsing is slow. Before version 4, an index spells out each name that it holds.
        if self._index[4:8] != b"\0\0\0\4" and start not in self._index:
            return False
        if self._tracked is None:
            return True
        at = bisect_left(self._tracked, start)
        return any(found.startswith(start) for found in self._tracked[at : at + 1])

    @cached_property
    def _index(self) -> bytes:
        return disk.read(bytes(self._git.git_dir / "index")) if self._git else b""

    @cached_property
    def _tracked(self) -> list[bytes] | None:
        try:
            return sorted(entry.name + b"\0" for entry in read_index(io.BytesIO(self._index)))
        except (ValueError, AssertionError, struct.error, UnsupportedIndexFormat):
            return None

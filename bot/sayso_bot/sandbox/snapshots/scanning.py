"""Lists a work folder and its git data, and reads the files that may have changed."""

import os
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sayso_bot.sandbox.snapshots import disk
from sayso_bot.sandbox.snapshots.model import MB, Entries, Entry, Reason, Snapshot, name_of, parent
from sayso_bot.sandbox.snapshots.repositories import checked_out_in
from sayso_bot.sandbox.snapshots.store import Store, content_of, digest_of

if TYPE_CHECKING:
    from sayso_bot.sandbox.snapshots.ignoring import IgnoreRules

IGNORED_FILE_SIZE = 50 * MB
IGNORED_FOLDER_SIZE = 100 * MB
IGNORED_FOLDER_ENTRIES = 1000
FILE_SIZE = 1000 * MB
TOTAL_SIZE = 4000 * MB
DEPTH = 100

_SECOND = 1_000_000_000


def save(workdir: Path, previous: Snapshot | None, store: Store) -> Snapshot:
    """The folder before a start, less what is large and ignored."""
    scan = _FirstScan(workdir, previous)
    scan.leave_out_largest(scan.found.entries)
    return scan.read(scan.unread, store.keep)


def save_again(then: Snapshot, previous: Snapshot | None, store: Store) -> Snapshot:
    """The folder before an undo: all that going back to `then` could replace."""
    scan = _LaterScan(then, previous)
    scan.leave_out_largest(scan.unread)
    return scan.read(scan.unread, store.keep)


def look_again(then: Snapshot) -> Snapshot:
    """The folder now. Only the files whose size does not tell them from `then` are read."""
    scan = _LaterScan(then, then)
    scan.leave_out_largest(scan.unread)
    old, new = then.entries, scan.found.entries
    alike = [path for path in scan.unread if path in old and old[path].size == new[path].size]
    # Undo may merge the config, which is then like neither side in size.
    configs = [
        path for path in scan.unread if name_of(path) == b"config" and then.is_git_data(path)
    ]
    return scan.read([*{*alike, *configs}], digest_of)


class _Scan:
    def __init__(self, found: Snapshot, known: Entries) -> None:
        self.found, self._known = found, known
        self.unread: list[bytes] = []
        self._size = 0

    def visit(self, roots: list[bytes]) -> None:
        for root in roots:
            with suppress(FileNotFoundError), disk.folder_at(parent(root)) as folder:
                self._size += self._visit(folder, parent(root), name_of(root), 0)[1]

    def reason_to_skip(self, path: bytes, entry: Entry) -> Reason | None:
        raise NotImplementedError

    def is_too_much(self, folder: bytes, entries: int, size: int) -> bool:
        return False

    def _visit(self, folder: int, above: bytes, name: bytes, depth: int) -> tuple[int, int]:
        """Adds one entry and all below it. Returns their number and size."""
        path, seen = above + b"/" + name, os.lstat(name, dir_fd=folder)
        kind = stat.S_IFMT(seen.st_mode)
        entry = self._known.get(path)
        if kind == stat.S_IFLNK:
            entry = Entry.of(seen, os.readlink(name, dir_fd=folder))
        elif kind != stat.S_IFREG:
            entry = Entry.of(seen, b"")
        elif entry is None or not entry.is_untouched(seen):
            entry = Entry.of(seen, None)
        self.found.entries[path] = entry
        if reason := self.reason_to_skip(path, entry):
            self._leave_out(path, reason)
        elif kind == stat.S_IFREG:
            if entry.content is None:
                self.unread.append(path)
            return 1, entry.size
        elif kind == stat.S_IFDIR and depth == DEPTH:
            self._leave_out(path, Reason.DEEP)
        elif kind == stat.S_IFDIR:
            return self._visit_folder(folder, path, depth + 1)
        elif kind in (stat.S_IFBLK, stat.S_IFCHR):
            self._leave_out(path, Reason.UNREADABLE)
        return 1, 0

    def _visit_folder(self, above: int, path: bytes, depth: int) -> tuple[int, int]:
        earlier, count, size = len(self.found.entries), 0, 0
        try:
            with disk.held(above, name_of(path), stat.S_IFDIR, disk.LIST) as folder:
                others, count, size = self._add_untouched(folder, path)
                while not (is_too_much := self.is_too_much(path, count, size)) and others:
                    with suppress(FileNotFoundError):
                        more, larger = self._visit(folder, path, others.pop(), depth)
                        count, size = count + more, size + larger
            if is_too_much:
                self._leave_out_folder(path, earlier, Reason.IGNORED)
        except (PermissionError, FileNotFoundError):
            self._leave_out_folder(path, earlier, Reason.UNREADABLE)
        return count + 1, size

    def _add_untouched(self, folder: int, path: bytes) -> tuple[list[bytes], int, int]:
        """The quick way for the usual file. Returns the other names, and the number and size."""
        names, inside = disk.names_in(folder), path + b"/"
        entries, known, others, size = self.found.entries, self._known.get, [], 0
        for name in names:
            entry = known(file := inside + name)
            try:
                if (
                    entry is not None
                    and entry.content is not None
                    and stat.S_ISREG(entry.mode)
                    and entry.size <= IGNORED_FILE_SIZE
                    and entry.is_untouched(os.lstat(name, dir_fd=folder))
                ):
                    entries[file] = entry
                    size += entry.size
                else:
                    others.append(name)
            except FileNotFoundError:
                continue
        return others, len(names) - len(others), size

    def _leave_out_folder(self, path: bytes, earlier: int, reason: Reason) -> None:
        """Forgets what was found below it, which is all but the `earlier` entries."""
        entries = self.found.entries
        while len(entries) > earlier:
            self.found.left_out.pop(entries.popitem()[0], None)
        while self.unread and self.unread[-1] not in entries:
            self.unread.pop()
        self._leave_out(path, reason)

    def _leave_out(self, path: bytes, reason: Reason) -> None:
        self.found.left_out[path] = reason
        self.found.entries[path] = replace(self.found.entries[path], content=None)

    def leave_out_largest(self, paths: Iterable[bytes]) -> None:
        """Git's own data has no limit, since history is no use in part."""
        found = self.found
        if self._size <= FILE_SIZE:
            return
        total = 0
        for size, path in sorted((found.entries[path].size, path) for path in paths):
            if found.entries[path].is_file and not (
                path in found.left_out or found.is_git_data(path)
            ):
                total += size
                if size > FILE_SIZE or total > TOTAL_SIZE:
                    self._leave_out(path, Reason.HUGE)

    def read(self, paths: list[bytes], keep: Callable[[bytes], bytes]) -> Snapshot:
        wanted = sorted((path for path in paths if path not in self.found.left_out), key=parent)
        for above, group in groupby(wanted, parent):
            files = list(group)
            try:
                with disk.folder_at(above) as folder:
                    for path in files:
                        self._read_file(folder, path, keep)
            except (PermissionError, FileNotFoundError):
                for path in files:
                    self._leave_out(path, Reason.UNREADABLE)
        return self.found

    def _read_file(self, folder: int, path: bytes, keep: Callable[[bytes], bytes]) -> None:
        mode = self.found.entries[path].mode  # as it was before any permission was lent
        try:
            with disk.reading(folder, name_of(path)) as file:
                seen = os.fstat(file.fileno())
                # A second write within one tick of the disk's clock would leave the ctime as it is.
                tick = _SECOND // 50 if seen.st_ctime_ns % _SECOND else 2 * _SECOND
                changed = seen.st_ctime_ns if time.time_ns() - seen.st_ctime_ns > tick else 0
                entry = Entry.of(seen, content_of(file, seen.st_size, keep))
            self.found.entries[path] = replace(entry, mode=mode, changed=changed)
        except FileNotFoundError:
            del self.found.entries[path]
        except PermissionError:
            self._leave_out(path, Reason.UNREADABLE)


class _FirstScan(_Scan):
    """Asks the ignore rules only about what is large, which keeps the usual case quick."""

    def __init__(self, workdir: Path, previous: Snapshot | None) -> None:
        super().__init__(Snapshot(bytes(workdir)), previous.entries if previous else {})
        self._workdir = workdir
        self._not_ignored: set[bytes] = set()
        self.visit([self.found.workdir])
        self.found.repositories = checked_out_in(self.found)
        self.visit(self.found.roots[1:])

    def reason_to_skip(self, path: bytes, entry: Entry) -> Reason | None:
        is_large = entry.size > IGNORED_FILE_SIZE and entry.is_file
        return Reason.IGNORED if is_large and self._is_ignored(path, False) else None

    def is_too_much(self, folder: bytes, entries: int, size: int) -> bool:
        is_large = entries > IGNORED_FOLDER_ENTRIES or size > IGNORED_FOLDER_SIZE
        return is_large and self._is_ignored(folder, True)

    def _is_ignored(self, path: bytes, is_folder: bool) -> bool:
        if path in self._not_ignored:
            return False
        if self._rules.ignores(path, is_folder):
            return True
        self._not_ignored.add(path)
        return False

    @cached_property
    def _rules(self) -> "IgnoreRules":
        from sayso_bot.sandbox.snapshots.ignoring import IgnoreRules  # slow to import

        return IgnoreRules(self._workdir)


class _LaterScan(_Scan):
    """Skips what an earlier snapshot left out. The agent's own ignore rules hide nothing."""

    def __init__(self, then: Snapshot, previous: Snapshot | None) -> None:
        self._then = then
        self._unsaved = {then.entries[path].inode: then.entries[path] for path in then.left_out}
        known = dict(previous.entries if previous else {})
        for path in then.left_out:
            known.pop(path, None)
        super().__init__(Snapshot(then.workdir, then.repositories), known)
        self.visit(then.roots)

    def reason_to_skip(self, path: bytes, entry: Entry) -> Reason | None:
        then = self._then
        if path in then.left_out and then.entries[path].kind == entry.kind:
            return then.left_out[path]
        old = self._unsaved.get(entry.inode)
        if old and (old.kind, old.size, old.modified) == (entry.kind, entry.size, entry.modified):
            was_here = path in then.entries and then.entries[path].inode == entry.inode
            return None if was_here else Reason.MOVED
        return None

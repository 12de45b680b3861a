"""What a snapshot holds. Paths are absolute, and bytes, since a name need not be text."""

import os
import stat
from collections.abc import Container, Iterator
from enum import StrEnum

from msgspec import Struct

MB = 1_000_000


class Entry(Struct, array_like=True, frozen=True, gc=False):
    """One file, folder or link."""

    mode: int
    size: int
    inode: int
    modified: int
    changed: int  # the ctime, which no program can set; 0 if it cannot vouch for the content
    user: int
    group: int
    content: bytes | None  # a file's digests, or a link's target; None if it was not read

    @classmethod
    def of(cls, seen: os.stat_result, content: bytes | None) -> "Entry":
        times = seen.st_mtime_ns, seen.st_ctime_ns
        return cls(
            seen.st_mode, seen.st_size, seen.st_ino, *times, seen.st_uid, seen.st_gid, content
        )

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    def is_untouched(self, seen: os.stat_result) -> bool:
        return (
            self.changed == seen.st_ctime_ns
            and self.inode == seen.st_ino
            and self.modified == seen.st_mtime_ns
            and self.size == seen.st_size
        )


Entries = dict[bytes, Entry]


class Reason(StrEnum):
    """Why there is no copy of something."""

    IGNORED = "large and ignored by git"
    HUGE = "too large"
    DEEP = "nested too deep"
    UNREADABLE = "not readable"
    MOVED = "moved here from a place that was not saved"


class Snapshot(Struct):
    workdir: bytes
    # Each repository's common folder, with the git folders of its checkouts in the work folder.
    repositories: dict[bytes, list[bytes]] = {}
    entries: Entries = {}
    left_out: dict[bytes, Reason] = {}  # each has an entry, and nothing below it has

    @property
    def roots(self) -> list[bytes]:
        elsewhere = (common for common in self.repositories if not is_within(common, self.workdir))
        return [self.workdir, *elsewhere]

    def repository_of(self, path: bytes) -> bytes | None:
        """The common folder, if the path is git's own data."""
        return next((above for above in upwards(path) if above in self.repositories), None)

    def is_git_data(self, path: bytes) -> bool:
        return self.repository_of(path) is not None


def unlike(old: Entries, new: Entries) -> list[bytes]:
    """The paths that may differ. A file that is untouched has the very same entry in both."""
    paths = [path for path, entry in new.items() if old.get(path) is not entry]
    is_any_gone = len(old) + sum(path not in old for path in paths) > len(new)
    return [*paths, *(old.keys() - new.keys() if is_any_gone else ())]


def is_within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(folder + b"/")


def parent(path: bytes) -> bytes:
    """The root's own path is empty here, so that `parent + b"/" + name` always holds."""
    return path.rpartition(b"/")[0]


def name_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[2]


def upwards(path: bytes) -> Iterator[bytes]:
    """The path, then each folder above it."""
    while path:
        yield path
        path = parent(path)


def is_within_any(path: bytes, folders: Container[bytes]) -> bool:
    return any(above in folders for above in upwards(path))

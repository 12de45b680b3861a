"""Reads refs, and decides which git data is not this folder's to put back."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from sayso_bot.sandbox.project import reflog_message
from sayso_bot.sandbox.snapshots import disk
from sayso_bot.sandbox.snapshots.model import (
    Entries,
    Snapshot,
    is_within,
    is_within_any,
    parent,
    upwards,
)
from sayso_bot.sandbox.snapshots.store import Store, digest_of

_PACKED_REF = re.compile(rb"^([0-9a-f]{40,64}) (refs/\S+)$", re.MULTILINE)
_OBJECT = re.compile(rb"objects/([0-9a-f]{2}/|pack/pack-).*")
_SWITCH = re.compile(rb"\tcheckout: moving from (\S+) to (\S+)")
_STASHED_ON = re.compile(rb"\t(?:WIP on|On) ([^\s:]+|\(no branch\)):")
_SECTION = re.compile(rb"^(?=\[)", re.MULTILINE)
# What all worktrees share, as `gitrepository-layout` lists it. The rest is the main worktree's.
_SHARED = re.compile(
    rb"(branches|common|config|hooks|info|lfs|logs/refs|objects|packed-refs|refs|reftable"
    rb"|remotes|rr-cache|shallow|worktrees)(/.*)?|logs",
    re.DOTALL,
)


class GitData:
    """A repository's files at one moment: in a snapshot, or without a store, on disk."""

    def __init__(self, common: bytes, entries: Entries, store: Store | None = None) -> None:
        self.common, self.entries, self._store = common, entries, store

    def read(self, path: bytes) -> bytes:
        entry = self.entries.get(path)
        if entry is None or not entry.is_file:
            return b""
        return b"".join(self._store.pieces(entry)) if self._store else disk.read(path)

    def refs(self) -> dict[bytes, bytes]:
        """Each ref's value, packed or not, by the path that it has when it is not."""
        packed = _PACKED_REF.findall(self.read(self.common + b"/packed-refs"))
        refs = {self.common + b"/" + name: value for value, name in packed}
        for path, entry in self.entries.items():
            if entry.is_file and is_within(path, self.common + b"/refs"):
                refs[path] = self.read(path).strip()
        return refs

    def log(self, name: bytes) -> set[bytes]:
        """The lines of a ref's reflog. `name` is the ref's path."""
        return set(self.read(self.common + b"/logs" + name[len(self.common) :]).splitlines())

    def branch(self, worktree: bytes) -> bytes:
        return self.read(worktree + b"/HEAD").strip().removeprefix(b"ref: refs/heads/")

    def checkouts(self) -> dict[bytes, bytes]:
        """Where each linked worktree's files are, by its folder of git data."""
        linked = [path for path in self.entries if parent(path) == self.common + b"/worktrees"]
        return {path: parent(self.read(path + b"/gitdir").strip()) for path in linked}


class SharedGit:
    """Works out what undo should leave in a repository with worktrees elsewhere.

    Of what worktrees share, a start changes only refs and their tracking, and adds objects.
    """

    def __init__(
        self, snapshot: Snapshot, then: GitData, now: GitData, touched: set[bytes] | None
    ) -> None:
        self._common, self._then, self._now, self._touched = then.common, then, now, touched
        self._mark = b"\t" + reflog_message(Path(os.fsdecode(snapshot.workdir))).encode()
        self._checkouts = now.checkouts() | then.checkouts()
        self._ours = set(snapshot.repositories[then.common]) | {
            worktree
            for worktree, files in self._checkouts.items()
            if is_within(files, snapshot.workdir) and not is_within_any(files, snapshot.left_out)
        }
        self._theirs = {self._common, *self._checkouts} - self._ours
        self.is_shared = bool(self._theirs)
        self.texts: dict[bytes, bytes] = {}  # files to write that no snapshot holds
        self.kept_refs: list[bytes] = []

    def wanted(self) -> Entries:
        """The git data as undo should leave it."""
        then, now = self._then.entries, self._now.entries
        branches = self._their_branches()
        old_refs, new_refs = self._then.refs(), self._now.refs()
        ours = {ref for ref in new_refs if self._is_ours(ref, branches)}
        if self._is_stash_ours(ours):
            ours.add(self._common + b"/refs/stash")
        kept = new_refs.keys() - ours
        self.kept_refs = sorted(ref for ref in kept if old_refs.get(ref) != new_refs[ref])
        wanted = {}
        for path in then.keys() | now.keys():
            source = now if self._keeps(path, kept) else then
            if path in source:
                wanted[path] = source[path]
        for ref in kept - now.keys():  # it is only in the packed refs, which are put back
            wanted.pop(ref, None)
            if ref in then or ref in self.kept_refs:
                self._write(wanted, ref, new_refs[ref] + b"\n", like=b"/packed-refs")
        self._put_back_tracking(wanted, {*old_refs, *new_refs} - kept)
        for path in list(wanted):
            for above in upwards(parent(path)):
                if not is_within(above, self._common):
                    break
                if above not in wanted or not wanted[above].is_folder:
                    wanted[above] = now.get(above) or now[self._common]
        return wanted

    def _keeps(self, path: bytes, kept_refs: set[bytes]) -> bool:
        """Whether this path stays as it is now."""
        common, exists = self._common, path in self._now.entries
        name = path[len(common) + 1 :]
        worktree = next((above for above in upwards(path) if above in self._checkouts), None)
        if worktree is None and name and not _SHARED.fullmatch(name):
            worktree = common
        if worktree:
            return worktree in self._theirs and (exists or not self._is_wiped(worktree))
        if _OBJECT.fullmatch(name):  # another worktree may need any that is new
            return path not in self._then.entries
        if name.startswith((b"refs/", b"logs/refs/")):
            return exists and common + b"/" + name.removeprefix(b"logs/") in kept_refs
        return exists and name != b"packed-refs"

    def _is_wiped(self, worktree: bytes) -> bool:
        """Whether its git data is gone, though the owner has not removed the worktree."""
        files = self._checkouts.get(worktree)
        is_in_use = files is None or bool(disk.read(files + b"/.git", 1))
        return is_in_use and worktree + b"/HEAD" not in self._now.entries

    def _is_later_work(self, path: bytes) -> bool:
        return self._touched is not None and path not in self._touched

    def _is_ours(self, ref: bytes, their_branches: set[bytes]) -> bool:
        name = ref[len(self._common) + 1 :]
        if name.removeprefix(b"refs/heads/") in their_branches:
            return False
        # Our files and index go back, so our branch must go with them.
        if any(name == b"refs/heads/" + self._then.branch(own) for own in self._ours):
            return True
        moves = self._then.log(ref) ^ self._now.log(ref)  # an undo takes lines away
        return any(line.endswith(self._mark) for line in moves) and not self._is_later_work(ref)

    def _is_stash_ours(self, ours: set[bytes]) -> bool:
        """Its log has no room for a mark, but names the branch that each entry was made on."""
        branches = _STASHED_ON.findall(self._new_lines(self._common + b"/logs/refs/stash"))
        made_on = {self._common + b"/refs/heads/" + branch for branch in branches}
        return made_on <= ours and not self._is_later_work(self._common + b"/refs/stash")

    def _their_branches(self) -> set[bytes]:
        """Those that another worktree has been working on."""
        branches = set()
        for worktree in self._theirs:
            heads = {self._then.branch(worktree), self._now.branch(worktree)}
            branches |= heads.union(*_SWITCH.findall(self._new_lines(worktree + b"/logs/HEAD")))
        return branches - {b""}

    def _new_lines(self, log: bytes) -> bytes:
        old = set(self._then.read(log).splitlines())
        return b"\n".join(line for line in self._now.read(log).splitlines() if line not in old)

    def _put_back_tracking(self, wanted: Entries, refs: set[bytes]) -> None:
        """Gives these branches their old settings, in the config as it is now."""
        path, heads = self._common + b"/config", self._common + b"/refs/heads/"
        if path not in self._now.entries or self._is_later_work(path):
            return
        headings = tuple(b'[branch "%s"]' % ref.removeprefix(heads) for ref in refs)
        old, new = (_SECTION.split(side.read(path)) for side in (self._then, self._now))
        ours = [section for section in old if section.startswith(headings)]
        if ours != [section for section in new if section.startswith(headings)]:
            rest = b"".join(section for section in new if not section.startswith(headings))
            self._write(wanted, path, rest.rstrip(b"\n") + b"\n" + b"".join(ours), b"/config")

    def _write(self, wanted: Entries, path: bytes, text: bytes, like: bytes) -> None:
        self.texts[path] = text
        model = self._now.entries[self._common + like]
        wanted[path] = replace(model, size=len(text), content=digest_of(text))

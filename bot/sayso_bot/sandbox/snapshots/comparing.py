"""What differs between a snapshot and the folder now."""

from msgspec import Struct
from msgspec.structs import replace

from sayso_bot.sandbox.snapshots.git_data import GitData, SharedGit
from sayso_bot.sandbox.snapshots.model import Entries, Entry, Snapshot, is_within, unlike, upwards
from sayso_bot.sandbox.snapshots.store import Store


class Change(Struct, frozen=True):
    path: bytes
    old: Entry | None
    new: Entry | None


class RefChange(Struct, frozen=True):
    path: bytes
    old: bytes | None
    new: bytes | None
    is_owners: bool  # whether it is a branch that was also moved outside any sandbox


class Difference(Struct):
    then: Snapshot
    now: Snapshot
    changes: list[Change]  # what undo puts back
    lost: list[Change]  # what changed, and was never saved
    left: list[Change]  # what is new, and cannot be saved
    refs: list[RefChange] = []
    kept_refs: list[bytes] = []
    texts: dict[bytes, bytes] = {}

    @property
    def paths(self) -> set[bytes]:
        every = [*self.changes, *self.lost, *self.left]
        return {change.path for change in every} | {ref.path for ref in self.refs}


def compare(
    then: Snapshot, now: Snapshot, store: Store, touched: set[bytes] | None = None
) -> Difference:
    """`touched` is what had changed when the start ended, if it ended in order."""
    found = _compare(then, now, then.entries)
    changed = {then.repository_of(change.path) for change in found.changes}
    if not any(changed):
        return found
    wanted, refs, kept_refs = dict(then.entries), [], []
    texts: dict[bytes, bytes] = {}
    for common in sorted(filter(None, changed)):
        old = GitData(common, _within(then.entries, common), store)
        new = GitData(common, _within(now.entries, common))
        shared = SharedGit(then, old, new, touched)
        if shared.is_shared:
            for path in old.entries:
                del wanted[path]
            wanted |= shared.wanted()
            kept_refs += shared.kept_refs
            texts |= shared.texts
        before, after = old.refs(), new.refs()
        refs += [
            RefChange(ref, before.get(ref), after.get(ref), _has_owner_moved(ref, old, new))
            for ref in sorted({*before, *after}.difference(shared.kept_refs))
            if before.get(ref) != after.get(ref)
        ]
    found = found if wanted == then.entries else _compare(then, now, wanted)
    return replace(found, refs=refs, kept_refs=kept_refs, texts=texts)


def _has_owner_moved(ref: bytes, old: GitData, new: GitData) -> bool:
    is_branch = is_within(ref, new.common + b"/refs/heads")
    return is_branch and any(b"\tsayso " not in line for line in new.log(ref) - old.log(ref))


def _within(entries: Entries, folder: bytes) -> Entries:
    return {
        p: entry for p, entry in entries.items() if p.startswith(folder) and is_within(p, folder)
    }


def _compare(then: Snapshot, now: Snapshot, wanted: Entries) -> Difference:
    found, entries = Difference(then, now, [], [], []), now.entries
    for path in sorted(unlike(wanted, entries)):
        old, new = wanted.get(path), entries.get(path)
        if path.endswith(b".lock") and then.is_git_data(path):
            continue  # one that was put back would stop git, and a new one is in use
        if old and path in then.left_out:
            if new is None or _seems_changed(old, new):
                found.lost.append(Change(path, old, new))
            if new and path not in now.left_out:
                found.changes.append(Change(path, None, new))
        elif old is None and path in now.left_out:
            found.left.append(Change(path, None, new))
        elif not (old and new and (old.mode, old.content) == (new.mode, new.content)):
            found.changes.append(Change(path, old, new))
    staying = {above for change in found.left for above in upwards(change.path)}
    found.changes = [change for change in found.changes if change.old or change.path not in staying]
    return found


def _seems_changed(old: Entry, new: Entry) -> bool:
    """Without a copy there is only the ctime, and a folder's tells of its own list alone."""
    return (old.inode, old.changed) != (new.inode, new.changed)

"""Carries what an agent staged into the owner's index.

It goes entry by entry, since the flags and times in the agent's own file could hide a change.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from sayso_bot.sandbox.workspace import files
from sayso_bot.sandbox.workspace.git import Git, index_entries, is_blob_of
from sayso_bot.sandbox.workspace.record import SavedCheckout

_GITLINK = "160000 "
_EMPTY_BLOBS = {hashlib.new(kind, b"blob 0\0").hexdigest() for kind in ("sha1", "sha256")}

Changes = dict[str, tuple[list[str], list[str]]]  # each path's entries, before and after


def changes(
    saved: SavedCheckout, staged: str, is_guarded: Callable[[Path], bool]
) -> tuple[Changes, list[str]]:
    """Those that may come back, and the paths of those that may not."""
    before, after = index_entries(saved.staged), index_entries(staged)
    allowed: Changes = {}
    held = []
    for name in before.keys() | after.keys():
        old, new = before.get(name, []), after.get(name, [])
        if old == new:
            continue
        path = saved.checkout.folder / name
        if not old and _is_only_announced(path, new):
            continue
        if _has_gitlink(new):
            may_return = _has_gitlink(old)
        else:  # or `git restore` would write the setting that the agent could not
            may_return = not is_guarded(path) or all(is_blob_of(path, entry) for entry in new)
        if may_return:
            allowed[name] = old, new
        else:
            held.append(name)
    return allowed, held


def blobs(changed: Changes) -> set[str]:
    entries = (entry for _, new in changed.values() for entry in new)
    return {entry.split()[1] for entry in entries if not entry.startswith(_GITLINK)}


def apply(saved: SavedCheckout, changed: Changes, agents: Git) -> list[str]:
    """Returns the paths that the owner has staged too, which stay as they are."""
    if not changed:
        return []
    git, index = Git(saved.checkout.git_dir), saved.checkout.git_dir / "index"
    now, kept = index_entries(git.staged()), []
    rows: list[str] = []
    for name, (old, new) in changed.items():
        if now.get(name, []) == old:
            removal = [f"0 {entry.split()[1]}" for entry in old[:1]]
            rows += [f"{entry}\t{name}" for entry in (*removal, *new)]
        elif now.get(name, []) != new:
            kept.append(name)
    times = index.stat() if index.exists() else None
    git.text("update-index", "-z", "--index-info", lines=rows, end="\0")
    if files.is_file(git.git_dir / "info/sparse-checkout"):
        skipped = (row[2:] for row in agents.text("ls-files", "-tz").split("\0") if row[:1] == "S")
        folder = saved.checkout.folder
        absent = [n for n in skipped if n in changed and not os.path.lexists(folder / n)]
        git.text("update-index", "--skip-worktree", "-z", "--stdin", lines=absent, end="\0")
    if times:  # git doubts an entry that is as new as the index, and must go on doubting it
        os.utime(index, ns=(times.st_atime_ns, times.st_mtime_ns), follow_symlinks=False)
    return kept


def _is_only_announced(path: Path, entries: list[str]) -> bool:
    """As by `git add -N`. Without its flag, the entry would be committed as an empty file."""
    is_empty = all(entry.split()[1] in _EMPTY_BLOBS for entry in entries)
    return is_empty and files.is_file(path) and path.stat().st_size > 0


def _has_gitlink(entries: list[str]) -> bool:
    return any(entry.startswith(_GITLINK) for entry in entries)

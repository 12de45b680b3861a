"""Tells the agent's git which files it cannot write, so that it works around them."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sayso_bot.sandbox.workspace import files, git_config
from sayso_bot.sandbox.workspace.git import Git, index_entries
from sayso_bot.sandbox.workspace.record import SavedCheckout, SavedRepository

_SPARSE = [("core.sparseCheckout", "true"), ("sparse.expectFilesOutsideOfPatterns", "true")]


def tell_git(
    repository: SavedRepository, masked: Sequence[Path], read_only: Sequence[Path]
) -> None:
    for saved in repository.checkouts:
        masks, others = _names(saved, masked), _names(saved, read_only)
        tracked = _tracked(saved, {*masks, *others})
        # So that `git add -A` neither commits a mask, nor fails on what is left out below.
        patterns = "".join(f"/{_escaped(name)}\n" for name in (*masks, *tracked))
        _append(repository.private / "info/exclude", patterns)
        if tracked:
            _leave_out(repository, saved, tracked)


def _names(saved: SavedCheckout, paths: Iterable[Path]) -> list[str]:
    top = saved.checkout.folder
    return [str(path.relative_to(top)) for path in paths if path.is_relative_to(top)]


def _tracked(saved: SavedCheckout, names: set[str]) -> dict[str, list[str]]:
    """The tracked files that each name stands for, less submodules and conflicts."""
    found: dict[str, list[str]] = {}
    staged = Git(saved.checkout.git_dir).staged(*names) if names and saved.staged else ""
    for file, [entry, *_] in index_entries(staged).items():
        if entry.endswith(" 0") and not entry.startswith("160000 "):
            for name in names.intersection((file, *map(str, Path(file).parents))):
                found.setdefault(name, []).append(file)
    return found


def _leave_out(
    repository: SavedRepository, saved: SavedCheckout, tracked: dict[str, list[str]]
) -> None:
    """Makes it a sparse checkout. Otherwise a rebase would fail at a commit that changes one."""
    git_dir = saved.checkout.git_dir
    inside = repository.private / git_dir.relative_to(repository.common)
    if (inside / "info/sparse-checkout").exists():
        return  # the owner's own
    index, entries = inside / "index", (entry for each in tracked.values() for entry in each)
    times = index.stat()
    words = ("--work-tree=/", "update-index", "--skip-worktree", "-z", "--stdin")
    Git(inside).text(*words, lines=entries, end="\0")
    os.utime(index, ns=(times.st_atime_ns, times.st_mtime_ns))  # git compares each file's with it
    patterns = "".join(f"!/{_escaped(name)}\n" for name in tracked)
    files.write(inside / "info/sparse-checkout", f"/*\n{patterns}")
    # For this checkout alone, since a new worktree can hold its own copies.
    files.write(repository.private / "sparse", git_config.as_text(_SPARSE))
    include = (f"includeIf.gitdir:{_escaped(str(git_dir))}.path", "sparse")
    _append(repository.private / "config", git_config.as_text([include]))


def _escaped(name: str) -> str:
    return re.sub(r"([][*?\\ ])", r"\\\1", name).replace("\n", "?")


def _append(file: Path, text: str) -> None:
    files.write(file, files.read(file) + text)

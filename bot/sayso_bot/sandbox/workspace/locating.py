"""Finds the repository that a folder belongs to, believing only what its owner set up."""

import os
from pathlib import Path

from msgspec import Struct

from sayso_bot.sandbox.workspace import files
from sayso_bot.sandbox.workspace.git import Git


class Checkout(Struct, frozen=True):
    folder: Path  # for a bare repository, the same as the other two
    git_dir: Path  # holds HEAD and the index
    common: Path  # holds the objects, refs and config, which linked worktrees share


def checkout_at(folder: Path, workdir: Path) -> Checkout | None:
    """None if `.git` is missing or broken, or leads to a place that does not point back."""
    entry = folder / ".git"
    if files.is_folder(entry):
        return Checkout(folder, entry, entry) if is_repository(entry) else None
    target = pointed_at(entry, "gitdir: ")
    if target is None:
        return None
    # The layout says where the common folder is, so `commondir` need not be believed.
    common = target.parent.parent
    if target.parent.name == "worktrees" and is_repository(common):
        agrees = pointed_at(target / "gitdir") == entry
        agrees &= pointed_at(target / "commondir") == common
        return Checkout(folder, target, common) if agrees else None
    if is_repository(target) and (target.is_relative_to(workdir) or _work_tree(target) == folder):
        return Checkout(folder, target, target)
    return None


def enclosing(workdir: Path) -> Checkout | None:
    """The repository that the work folder is a subfolder of."""
    top = next((above for above in workdir.parents if os.path.lexists(above / ".git")), None)
    return checkout_at(top, top) if top else None


def is_repository(git_dir: Path) -> bool:
    return (
        files.is_file(git_dir / "HEAD")
        and files.is_folder(git_dir / "objects")
        and files.is_folder(git_dir / "refs")
        and not os.path.lexists(git_dir / "commondir")
    )


def pointed_at(file: Path, prefix: str = "") -> Path | None:
    """The path that one of git's one-line files holds."""
    line = files.read(file, files.LONGEST_PATH).rstrip("\r\n")
    if not line or not line.startswith(prefix) or "\0" in line:
        return None
    return Path(os.path.realpath(file.parent / line.removeprefix(prefix)))


def object_stores(common: Path) -> list[Path]:
    """The repository's own objects, and those that it borrows from other repositories."""
    stores = [common / "objects"]
    for store in stores:
        for line in files.read(store / "info/alternates").splitlines():
            other = Path(os.path.realpath(store / line))
            if other not in stores and other.name == "objects" and is_repository(other.parent):
                stores.append(other)
    return stores


def _work_tree(git_dir: Path) -> Path | None:
    """A submodule's repository names the folder that it is checked out in."""
    named = Git(git_dir).ask("config", "--file", git_dir / "config", "core.worktree")
    return Path(os.path.realpath(git_dir / named)) if named else None

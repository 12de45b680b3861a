"""Makes the repository that the agent works in. It borrows the owner's objects, read-only."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sayso_bot.sandbox.project import digest
from sayso_bot.sandbox.workspace import files, git_config
from sayso_bot.sandbox.workspace.git import Git
from sayso_bot.sandbox.workspace.git_config import Setting
from sayso_bot.sandbox.workspace.locating import Checkout, object_stores
from sayso_bot.sandbox.workspace.record import SavedCheckout, SavedRepository

UNFINISHED = (
    *("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD"),
    *("REVERT_HEAD", "REBASE_HEAD", "rebase-merge", "rebase-apply", "sequencer"),
)


def store_inside(store: Path) -> Path:
    return Path("/sayso/git", digest(store), "objects")


def make(
    private: Path, checkouts: Mapping[Checkout, list[Setting]], personal: list[Setting], own: Path
) -> SavedRepository:
    """`personal` goes in by another file. `own` holds what the agent set in an earlier run."""
    first, settings = next(iter(checkouts.items()))
    common, git = first.common, Git(first.common)
    stores, refs, stashes = object_stores(common), git.refs(), []
    for folder in ("refs/heads", "refs/tags", "objects/pack", "info", "hooks"):
        (private / folder).mkdir(parents=True)
    borrowed = "".join(f"{store_inside(store)}\n" for store in stores)
    files.write(private / "objects/info/alternates", borrowed)
    _write_refs(private, refs)
    if "refs/stash" in refs:
        stashes = [commit for commit, _ in git.stashes()]
    _copy(common, private, ("shallow", "logs/refs/stash", "info/attributes"))
    ignored = (files.read(common / "info/exclude"), _personal_ignores(settings))
    files.write(private / "info/exclude", "\n".join((*ignored, "")))

    shared = (s for s in settings if s.scope != "worktree" and s not in personal)
    config = git_config.for_inside(shared)
    taken = {key.rpartition(".")[0] for key, _ in config}
    earlier = json.loads(files.read(own) or "{}").items()
    earlier = [(key, value) for key, value in earlier if key.rpartition(".")[0] not in taken]
    files.write(private / "config", git_config.as_text([*earlier, *config]))

    saved = [_add_checkout(private, checkout, each) for checkout, each in checkouts.items()]
    if not (private / "HEAD").exists():  # the main checkout lies outside the work folder
        files.write(private / "HEAD", f"{git.head()}\n")
    return SavedRepository(common, private, stores, saved, refs, stashes, dict(config))


def unfinished(git_dir: Path) -> str:
    """A digest of the merge or rebase in progress, which is empty if there is none."""
    found = sorted(_plain_files(git_dir, UNFINISHED))
    state = [(str(path.relative_to(git_dir)), files.read(path)) for path in found]
    return hashlib.sha256(json.dumps(state).encode()).hexdigest() if state else ""


def _write_refs(private: Path, refs: Mapping[str, str]) -> None:
    packed = []
    for name, value in refs.items():
        if value.startswith("ref: ") or name == "refs/stash":
            files.write(private / name, f"{value}\n")
        else:
            packed.append(f"{value} {name}\n")
    files.write(private / "packed-refs", "".join(packed))


def _add_checkout(private: Path, checkout: Checkout, settings: list[Setting]) -> SavedCheckout:
    git, inside = Git(checkout.git_dir), private / checkout.git_dir.relative_to(checkout.common)
    head = git.head()
    files.write(inside / "HEAD", f"{head}\n")
    if inside != private:
        link_worktree(inside, checkout.folder)
    if own := git_config.for_inside(s for s in settings if s.scope == "worktree"):
        files.write(inside / "config.worktree", git_config.as_text(own))
    shared = (path.name for path in checkout.git_dir.glob("sharedindex.*"))
    _copy(checkout.git_dir, inside, ("index", *shared, "info/sparse-checkout", *UNFINISHED))
    staged = git.staged() if (inside / "index").exists() else ""
    return SavedCheckout(checkout, head, staged, unfinished(inside))


def link_worktree(git_dir: Path, folder: Path) -> None:
    files.write(git_dir / "commondir", "../..\n")
    files.write(git_dir / "gitdir", f"{folder / '.git'}\n")


def _personal_ignores(settings: list[Setting]) -> str:
    usual = Path(os.environ.get("XDG_CONFIG_HOME", "~/.config"), "git/ignore")
    named = git_config.values(settings).get("core.excludesfile", str(usual))
    return files.read(Path(os.path.expanduser(named)))  # noqa: PTH111


def _copy(source: Path, destination: Path, names: Iterable[str]) -> None:
    for path in _plain_files(source, names):
        copy = destination / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)  # git compares the index's time with that of each file


def _plain_files(git_dir: Path, names: Iterable[str]) -> Iterator[Path]:
    for path in (git_dir / name for name in names):
        if files.is_file(path):
            yield path
        elif files.is_folder(path):
            yield from filter(files.is_file, path.iterdir())

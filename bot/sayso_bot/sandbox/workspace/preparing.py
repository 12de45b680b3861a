"""Looks over the work folder before a run, and decides what guards each thing in it."""

import os
import shlex
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.sandbox.project import digest
from sayso_bot.sandbox.workspace import files, git_config, locating, private_git
from sayso_bot.sandbox.workspace.git import Git, GitError, is_installed
from sayso_bot.sandbox.workspace.git_config import Setting
from sayso_bot.sandbox.workspace.locating import Checkout
from sayso_bot.sandbox.workspace.record import Record
from sayso_bot.sandbox.workspace.runs import Run
from sayso_bot.sandbox.workspace.survey import Survey
from sayso_bot.sandbox.workspace.wording import listed

_MOST_LINKS = 40


def prepare(run: Run, record: Record, found: Survey) -> None:
    """Fills in the record, and makes the private repositories. The work folder is not changed."""
    workdir = record.workdir
    _require_outside_git(workdir, found)
    personal = git_config.read(Git(run.folder / "none")) if is_installed() else []
    first = [("include.path", "/etc/gitconfig"), ("safe.directory", "*")]
    files.write(run.git_config, git_config.as_text([*first, *git_config.for_inside(personal)]))
    _guard(record, git_config.files_in_use(Checkout(run.folder, run.folder, run.folder), personal))

    by_common: dict[Path, list[Checkout]] = {}
    for checkout in _checkouts(record, found):
        by_common.setdefault(checkout.common, []).append(checkout)
    for common, checkouts in by_common.items():
        try:
            settings = {each: _guard_config(record, each) for each in checkouts}
            private = run.folder / digest(common)
            made = private_git.make(private, settings, personal, run.own_config(common))
        except GitError as error:
            raise SandboxError(
                f"Git cannot read {common}: {error}. Repair it, or move it out of the work folder."
            ) from None
        record.repositories.append(made)
        _guard(record, (store for store in made.stores if store != common / "objects"))
    if not os.path.lexists(workdir / ".git") and is_installed():
        _note_enclosing(record)
    for repository in record.repositories:
        for saved in repository.checkouts:
            _guard_submodules(record, saved.checkout, saved.staged)
    _guard(record, [*found.settings, *found.too_deep])
    _drop_covered(record)
    if record.hidden:
        record.notes.append(
            f"Git does not work inside for {listed(record.hidden, workdir)}: "
            + ("it is not a whole repository." if is_installed() else "git is not installed.")
        )


def _require_outside_git(workdir: Path, found: Survey) -> None:
    below_a_checkout = takewhile(
        lambda p: not os.path.lexists(p / ".git"), (workdir, *workdir.parents)
    )
    is_bare = any(head.parent == workdir for head in found.heads)
    if is_bare or any(map(locating.is_repository, below_a_checkout)):
        raise SandboxError(
            f"{workdir} is among a repository's own files, which git runs as it finds them. "
            "Choose a checkout of it."
        )


def _checkouts(record: Record, found: Survey) -> Iterator[Checkout]:
    usable: list[Checkout] = []
    for entry in found.gits:
        checkout = locating.checkout_at(entry.parent, record.workdir) if is_installed() else None
        if checkout:
            usable.append(checkout)
        if not files.is_folder(entry):
            _guard(record, [entry])
            if not checkout:
                record.notes.append(
                    f"Git does not work inside for {entry}: it leads to a repository that does "
                    "not point back to it. If this is a moved worktree, run `git worktree repair`."
                )
        elif not checkout:
            record.hidden.append(entry)
    yield from usable
    for head in sorted(found.heads, key=lambda path: len(path.parts)):
        bare = head.parent
        if any(
            bare.is_relative_to(c.common) for c in usable if c.common not in record.workdir.parents
        ):
            continue
        around = [each for each in usable if bare.is_relative_to(each.folder)]
        is_fixture = any(Git(c.git_dir).staged(str(head.relative_to(c.folder))) for c in around)
        if is_installed() and locating.is_repository(bare) and not is_fixture:
            usable.append(Checkout(bare, bare, bare))
            yield usable[-1]
        else:
            _guard(record, [bare])


def _guard_config(record: Record, checkout: Checkout) -> list[Setting]:
    settings = git_config.read(Git(checkout.git_dir))
    hooks = git_config.hooks_folder(checkout, settings)
    if os.path.realpath(hooks) == str(record.workdir):
        raise SandboxError(
            "Git's core.hooksPath is the work folder itself, so any new file could be a hook. "
            "Move the hooks to a folder of their own."
        )
    _guard(record, [hooks], are_folders=True)
    _guard(record, git_config.files_in_use(checkout, settings))
    return settings


def _note_enclosing(record: Record) -> None:
    """Its history would show the agent all that lies outside the work folder, so it stays out."""
    outer = locating.enclosing(record.workdir)
    if outer is None:
        return
    try:
        _guard_config(record, outer)
        staged = Git(outer.git_dir).staged(str(record.workdir.relative_to(outer.folder)))
    except GitError as error:
        raise SandboxError(f"Git cannot read {outer.common}: {error}. Repair it.") from None
    _guard_submodules(record, outer, staged)
    record.is_subfolder = bool(staged)
    if staged:
        # Git passes over an empty `.git`, but would obey one that the agent filled.
        _guard(record, [record.workdir / ".git"], are_folders=True)
        record.notes.append(
            f"Git does not work inside, since this folder is only part of the repository in "
            f"{outer.folder}. The agent's edits will be here for you to commit. To give it git, "
            f"and the whole repository, use --workdir {shlex.quote(str(outer.folder))}"
        )


def _guard_submodules(record: Record, checkout: Checkout, staged: str) -> None:
    """Even while the agent runs, `git status` would enter a repository that it made in one."""
    if "160000 " not in staged:
        return
    rows = (row for row in staged.split("\0") if row.startswith("160000 "))
    folders = (checkout.folder / row.partition("\t")[2] for row in rows)
    absent = [each for each in folders if not os.path.lexists(each / ".git")]
    absent = [each for each in absent if each != record.workdir]
    _guard(record, absent, are_folders=True)
    if absent:
        record.notes.append(
            f"Submodules that are not checked out are read-only: {listed(absent, record.workdir)}. "
            "If the agent needs them, run `git submodule update --init` first."
        )


def _guard(record: Record, paths: Iterable[Path], *, are_folders: bool = False) -> None:
    """Makes read-only what each path leads to in the work folder, and notes the links to it."""
    waiting, seen = list(dict.fromkeys(paths)), {record.workdir, *record.read_only}
    while waiting:
        path = _follow(record, waiting.pop())
        is_ours = path.is_relative_to(record.workdir)
        if path in seen or record.workdir.is_relative_to(path):
            continue
        seen.add(path)
        if is_ours:
            while not files.is_folder(path.parent) and os.path.lexists(path.parent):
                path = path.parent  # a file in the way, which the agent could replace
            record.read_only.append(path)
            if not os.path.lexists(path):
                record.placeholders[str(path)] = are_folders
        if files.is_folder(path) and (is_ours or are_folders):
            for _, entries in files.walk(path):
                waiting += [Path(entry.path) for entry in entries.values() if entry.is_symlink()]


def _follow(record: Record, path: Path) -> Path:
    reached, rest, links = Path("/"), list(path.parts[1:]), 0
    while rest and links < _MOST_LINKS:
        name = rest.pop(0)
        step = reached.parent if name == ".." else reached / name
        if not os.path.islink(step):  # noqa: PTH114 - Path raises for a closed folder
            reached = step
            continue
        target, links = step.readlink(), links + 1
        if step.is_relative_to(record.workdir):
            record.links[str(step)] = str(target)
        rest[:0] = target.parts  # an absolute one starts with "/", which starts the walk again
    return Path("/") if rest else reached


def _drop_covered(record: Record) -> None:
    """What lies in a private repository or a read-only folder needs no guard of its own."""
    covers = set(record.guarded())
    own = {each.common for each in record.repositories} | set(record.hidden)
    record.read_only = sorted(
        path for path in set(record.read_only) - own if covers.isdisjoint(path.parents)
    )
    record.links = {k: v for k, v in record.links.items() if covers.isdisjoint(Path(k).parents)}
    named, record.placeholders = record.placeholders, {}
    for path in record.read_only:
        if str(path) in named:
            missing = (above for above in reversed(path.parents) if not os.path.lexists(above))
            record.placeholders |= dict.fromkeys(map(str, missing), True)
            record.placeholders[str(path)] = named[str(path)]

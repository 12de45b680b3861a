"""Ends a run: sets aside what would run outside, and brings the agent's work back."""

import filecmp
import os
import re
import shlex
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from tempfile import mkdtemp

from sayso_bot.sandbox.project import all_state, digest, reflog_message
from sayso_bot.sandbox.workspace import files, git_config, locating
from sayso_bot.sandbox.workspace.agents_work import Work, open_work
from sayso_bot.sandbox.workspace.aside import Aside
from sayso_bot.sandbox.workspace.git import Git, is_installed
from sayso_bot.sandbox.workspace.locating import Checkout
from sayso_bot.sandbox.workspace.record import Record, SavedCheckout, SavedRepository
from sayso_bot.sandbox.workspace.returning import Return
from sayso_bot.sandbox.workspace.runs import Run
from sayso_bot.sandbox.workspace.survey import is_setting, may_be_loaded, survey
from sayso_bot.sandbox.workspace.wording import MOST_LISTED, listed

_UNBORN = "ref: refs/heads/sayso-unborn"
_SHALLOW = re.compile(r"([0-9a-f]{40,64}\n)+")


class Finish:
    def __init__(self, run: Run, record: Record) -> None:
        self._run, self._record, self._workdir = run, record, record.workdir
        self._aside = Aside(record.workdir)
        self._lines: list[str] = []
        self._taken: dict[Path, Path] = {}
        self._safe = {each.common for each in record.repositories}  # their config is no agent's
        self._guarded = {*record.guarded(), *map(Path, record.links)}

    def run(self) -> list[str]:
        record = self._record
        if not files.is_folder(self._workdir):
            for repository in record.repositories:
                self._bring_back(repository, {})
            return self._lines
        self._restore_links()
        found = survey(self._workdir, frozenset(map(str, record.guarded())))
        self._take(self._new([*found.too_deep, *found.heads]))
        gits = self._new(found.gits)
        pointers = {
            entry: target
            for entry in gits
            if (target := locating.pointed_at(entry, "gitdir: ")) and entry.name == ".git"
            if target.parent.name == "worktrees"
        }
        fresh = [entry for entry in gits if self._stands_alone(entry, gits)]
        nested = [entry for entry in gits if entry not in pointers and entry not in fresh]
        self._take(nested)
        # A new worktree has its own copy of each tracked setting.
        tops = [entry.parent for entry in pointers]
        self._take(path for path in self._new(found.settings) if not self._is_copy(path, tops))
        # An agent's home holds repositories and settings that no walk of this folder sees.
        homes = f"{all_state().resolve()}/"
        self._take(Path(link) for link in found.links if os.path.realpath(link).startswith(homes))

        for repository in record.repositories:
            self._bring_back(repository, pointers)
        for entry in filter(os.path.lexists, fresh):
            with self._or_aside(entry):
                self._adopt(entry, pointers)
        for entry in filter(os.path.lexists, (*pointers, *fresh)):
            with self._or_aside(entry):
                self._check_new_checkout(entry, tops)
        self._remove_placeholders()
        if self._taken:
            self._report_aside()
        return self._lines

    def _new(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if self._guarded.isdisjoint((path, *path.parents))]

    def _take(self, paths: Iterable[Path]) -> None:
        for path in sorted(paths):
            if files.is_folder(path.parent) and os.path.lexists(path):
                try:
                    self._taken[path] = self._aside.take(path)
                except OSError as error:
                    self._lines.append(
                        f"Warning: {path} is new, and could not be set aside ({error.strerror}). "
                        "Remove it before you run git or open an editor there."
                    )

    @contextmanager
    def _or_aside(self, entry: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._lines.append(f"{entry} could not be made safe: {error}.")
            self._take([entry])

    def _restore_links(self) -> None:
        for name, target in self._record.links.items():
            link = Path(name)
            steps = [each for each in (link, *link.parents) if each.is_relative_to(self._workdir)]
            for step in reversed(steps[1:]):
                files.allow(step, stat.S_IXUSR)
            if (
                files.is_folder(link.parent)
                and link.is_symlink()
                and link.readlink() == Path(target)
            ):
                continue
            in_the_way = next(s for s in reversed(steps) if s == link or not files.is_folder(s))
            if os.path.lexists(in_the_way):
                self._take([in_the_way])
                with suppress(OSError):
                    link.symlink_to(target)

    def _stands_alone(self, entry: Path, gits: list[Path]) -> bool:
        """Whether it is a new repository that lies in no other."""
        above = {each.parent for each in gits if each != entry}
        above |= {each.parent for each in self._guarded if each.name == ".git"}
        is_nested = self._record.is_subfolder or not above.isdisjoint(entry.parents)
        is_whole = entry.name == ".git" and locating.is_repository(entry)
        return is_whole and is_installed() and not is_nested

    def _is_copy(self, path: Path, worktrees: list[Path]) -> bool:
        """Whether it lies in a new worktree, and holds only what one of the owner's does."""
        names = [path.relative_to(top) for top in worktrees if path.is_relative_to(top)]
        originals = (each.folder / name for each in self._record.checkouts() for name in names)
        return any(not self._new([each]) and _holds_no_more(path, each) for each in originals)

    def _is_guarded(self, path: Path) -> bool:
        if path in self._record.masked or may_be_loaded(path.name):
            return True
        steps = takewhile(lambda step: step != self._workdir, (path, *path.parents))
        return any(
            step in self._guarded or step in self._taken or is_setting(str(step)) for step in steps
        )

    def _bring_back(
        self, repository: SavedRepository, pointers: dict[Path, Path], work: Work | None = None
    ) -> bool:
        """Returns whether all of it came back. If not, it is kept where the owner can fetch it."""
        common, private = repository.common, repository.private
        lines, is_whole = [], False
        work = work or open_work(repository, self._scratch(), private / "config")
        try:
            back = Return(repository, work, self._is_guarded, reflog_message(self._workdir))
            lines = back.lines
            back.run(self._add_worktrees(repository, work, pointers))
            back.keep_agents_config(self._run.own_config(common))
            is_whole = back.is_whole
        except OSError as error:
            lines.append(f"The agent's work could not all be brought back: {error}.")
        if not is_whole:
            kept = shlex.quote(str(self._aside.keep(work.copy.git_dir, "repository")))
            lines.append(
                f"The agent's repository is kept, less its config and hooks. To look into it: "
                f"git --git-dir {kept} log --all"
            )
        if any("HEAD" in entries for _, entries in files.walk(private / "modules")):
            kept = str(self._aside.keep(private / "modules", "submodules"))
            lines.append(f"The agent's new submodules are in {kept}, for `git clone --no-local`.")
        folder = repository.checkouts[0].checkout.folder
        place = "" if folder == self._workdir else f"{listed([folder], self._workdir)}: "
        self._lines += [place + line for line in lines]
        return is_whole

    def _scratch(self) -> Path:
        return Path(mkdtemp(prefix="copy-", dir=self._run.folder))

    def _add_worktrees(
        self, repository: SavedRepository, work: Work, pointers: dict[Path, Path]
    ) -> dict[Path, SavedCheckout]:
        """Enters the agent's new worktrees in the owner's repository, in files of sayso's."""
        common, added = repository.common, {}
        known = {saved.checkout.git_dir for saved in repository.checkouts}
        for entry, target in pointers.items():
            within = Path("worktrees", target.name)
            if target != common / within or target in known or within in added:
                continue
            if not (files.is_file(entry) and work.head(within)):
                continue
            git_dir = common / "worktrees" / f"sayso-{digest(entry)}"
            if not os.path.lexists(target) or locating.pointed_at(target / "gitdir") == entry:
                git_dir = target
            if not git_dir.exists():
                lines = {"commondir": "../..", "gitdir": str(entry), "HEAD": _UNBORN}
                for name, line in lines.items():
                    files.write_as_owner(git_dir / name, f"{line}\n")
            files.write_as_owner(entry, f"gitdir: {git_dir}\n")
            added[within] = SavedCheckout(Checkout(entry.parent, git_dir, common), _UNBORN, "", "")
        return added

    def _adopt(self, entry: Path, pointers: dict[Path, Path]) -> None:
        """Makes a repository that the agent began anew, so that only its data is the agent's."""
        config = files.write(self._scratch() / "config", files.read(entry / "config"))
        owner = entry.stat()
        self._take([entry])
        private = self._taken.get(entry)
        if private is None or not private.is_relative_to(self._aside.folder):
            return
        if os.path.lexists(private / "reftable"):
            return  # its refs are in a form that is not read here
        saved = SavedCheckout(Checkout(entry.parent, entry, entry), _UNBORN, "", "")
        repository = SavedRepository(entry, private, [], [saved])
        work = open_work(repository, self._scratch(), config)
        entry.mkdir()
        files.give(entry, owner.st_uid, owner.st_gid)
        is_long = work.config.get("extensions.objectformat") == "sha256"
        form = f"--object-format={'sha256' if is_long else 'sha1'}"
        Git(entry).run("init", "-q", "--template=", form, f"--initial-branch={_UNBORN[16:]}")
        Git(entry).ask("config", "--local", "--unset", "core.worktree")
        Git(entry).run("config", "--local", "core.bare", "false")
        self._safe.add(entry)
        if _SHALLOW.fullmatch(shallow := files.read(private / "shallow")):
            files.write_as_owner(entry / "shallow", shallow)
        self._lines.append(
            f"The new repository in {entry.parent} stays. Its config and hooks are in {private}."
        )
        self._take_hooks(saved.checkout, [])
        if self._bring_back(repository, pointers, work):
            del self._taken[entry]
            files.remove(private / "objects")

    def _check_new_checkout(self, entry: Path, worktrees: list[Path]) -> None:
        checkout = locating.checkout_at(entry.parent, self._workdir) if is_installed() else None
        # Any other repository could be the agent's own, as one in its home is.
        if checkout is None or checkout.common not in self._safe:
            self._take([entry])
        elif checkout.git_dir != entry:
            files.write_as_owner(entry, f"gitdir: {checkout.git_dir}\n")  # with no link on the way
            self._take_hooks(checkout, worktrees)

    def _take_hooks(self, checkout: Checkout, worktrees: list[Path]) -> None:
        """The owner's config may name hooks by a path that each checkout has its own of."""
        settings = git_config.read(Git(checkout.git_dir))
        named = {git_config.hooks_folder(checkout, settings)}
        for path in named | set(git_config.files_in_use(checkout, settings)):
            steps = (Path(os.path.normpath(step)) for step in (*reversed(path.parents), path))
            inside = [step for step in steps if step.parent.is_relative_to(self._workdir)]
            first = next((step for step in inside if step.is_symlink()), inside and inside[-1])
            is_new = first and self._new([first]) and not first.is_relative_to(checkout.common)
            if first and is_new and not self._is_copy(first, worktrees):
                self._take([first])

    def _remove_placeholders(self) -> None:
        for name, is_folder in reversed(self._record.placeholders.items()):
            with suppress(OSError):
                if is_folder and files.is_folder(Path(name)):
                    Path(name).rmdir()
                elif files.is_file(Path(name)) and not Path(name).stat().st_size:
                    Path(name).unlink()

    def _report_aside(self) -> None:
        self._lines.append(
            f"Set aside, since git or an editor would run what they name: "
            f"{listed(self._taken, self._workdir)}. They are in {self._aside.folder}."
        )
        for path, place in self._taken.items():
            if not place.is_relative_to(self._aside.folder):
                self._lines.append(f"{path} could not be moved there, and is now {place}.")
        moved = [(k, v) for k, v in self._taken.items() if k.name == ".git"]
        moved = [(k, v) for k, v in moved if files.is_folder(v) and k not in self._safe]
        for path, place in moved[:MOST_LISTED]:
            self._lines.append(
                f"{listed([path.parent], self._workdir)} keeps its files, but is no longer a "
                f"repository. To get its commits: git clone --no-local {shlex.quote(str(place))}"
            )


def _holds_no_more(copy: Path, original: Path) -> bool:
    pairs = [(copy, original)]
    for _, entries in files.walk(copy):
        inner = (Path(entry.path) for entry in entries.values())
        pairs += [(path, original / path.relative_to(copy)) for path in inner]
    try:
        return all(
            files.is_folder(new)
            or (files.is_file(new) and files.is_file(old) and filecmp.cmp(new, old, shallow=False))
            for new, old in pairs
        )
    except OSError:
        return False

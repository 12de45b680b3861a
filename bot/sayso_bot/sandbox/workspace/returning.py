"""Brings an agent's work into the owner's repository, and never over the owner's own new work."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from sayso_bot.sandbox.workspace import files, git_config, private_git, staging
from sayso_bot.sandbox.workspace.agents_work import Work, is_plain_ref, send, send_large_files
from sayso_bot.sandbox.workspace.git import Git, GitError
from sayso_bot.sandbox.workspace.record import SavedCheckout, SavedRepository
from sayso_bot.sandbox.workspace.wording import listed, short

_COMES_BACK = ("refs/heads/", "refs/tags/", "refs/remotes/", "refs/notes/")
_MERGING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")
_TRACKING = re.compile(r"branch\.(?P<branch>.+)\.(remote|merge)")
_AGENTS_OWN = re.compile(r"user\.(name|email)|remote\..+\.(url|fetch)|branch\..+\.(remote|merge)")


class _Checkout(Struct):
    saved: SavedCheckout
    within: Path  # its folder in the private repository
    git: Git
    head: str  # the agent's
    changes: staging.Changes = {}


class Return:
    """One repository's. Each step can be repeated, so a crash on the way loses nothing."""

    def __init__(
        self,
        repository: SavedRepository,
        work: Work,
        is_guarded: Callable[[Path], bool],
        reflog_message: str,
    ) -> None:
        self.lines: list[str] = []
        self.is_whole = True  # whether the private repository holds nothing more
        self._saved, self._work, self._is_guarded = repository, work, is_guarded
        self._owner, self._reason = Git(repository.common), ("-m", reflog_message)
        self._theirs, self._ours = work.copy.refs(), self._owner.refs()

    def run(self, new_worktrees: Mapping[Path, SavedCheckout]) -> None:
        """`new_worktrees` is keyed by each one's folder in the private repository."""
        common = self._saved.common
        saved = {s.checkout.git_dir.relative_to(common): s for s in self._saved.checkouts}
        saved |= new_worktrees
        checkouts = [c for within, s in saved.items() if (c := self._read_checkout(within, s))]
        changed = self._changed_refs()
        stashes = self._new_stashes(saved)
        loose = self._heads_of_lost_worktrees(saved)
        wanted = {*changed.values(), *stashes, *loose}
        for checkout in checkouts:
            wanted |= self._objects_of(checkout)
        is_partial = any(key.endswith((".promisor", ".partialclone")) for key in self._saved.config)
        bad = send(self._work, self._owner, wanted, is_partial=is_partial)
        send_large_files(self._work, common)
        if bad:
            names = listed(short(ref) for ref, oid in changed.items() if oid in bad)
            self._fall_short(f"Git's checks refused {names or 'some work'}: {min(bad.values())}.")

        moves = {ref: oid for ref, oid in changed.items() if oid not in bad}
        clashes = {ref for ref in moves if self._has_owner_moved(ref)}
        stuck = clashes | (changed.keys() - moves.keys())
        staying = [c for c in checkouts if not self._can_return(c, stuck, bad)]
        returning = [c for c in checkouts if c not in staying]
        # Moving a branch under a checkout that stays would make its files look changed.
        in_use = self._checked_out(but={c.git.git_dir for c in returning})
        clashes |= in_use & moves.keys()
        for checkout in returning:
            if kept := staging.apply(
                checkout.saved, checkout.changes, self._work.index(checkout.within)
            ):
                self._fall_short(f"You both staged {listed(kept)}. The index keeps yours.")
        self._return_refs(moves, clashes)
        for checkout in returning:
            self._return_head(checkout)
        for checkout in staying:
            self._stay(checkout, bad)
        for oid in loose - bad.keys():
            self.lines.append(f"A worktree that is gone ended at {self._beside('detached', oid)}.")
        self._return_deletions()
        self._return_stashes({oid: text for oid, text in stashes.items() if oid not in bad})
        self._return_tracking()
        heads = {c.head for c in checkouts if not c.head.startswith("ref: ")}
        self._warn_of_commits({*heads, *moves.values(), *stashes, *loose} - bad.keys())

    def keep_agents_config(self, file: Path) -> None:
        now = git_config.values(git_config.read(self._owner))
        own = {
            key: value
            for key, value in self._work.config.items()
            if _AGENTS_OWN.fullmatch(key)
            and key not in self._saved.config
            and now.get(key) != value
        }
        earlier = json.loads(files.read(file) or "{}")
        if own != earlier:
            files.write(file, json.dumps(own))
        if new := [key[7:-4] for key in own if key.endswith(".url") and key not in earlier]:
            self.lines.append(
                f"The agent's remotes count only inside: {listed(new)}. "
                "To use one yourself, run `git remote add NAME URL`."
            )

    def _fall_short(self, line: str) -> None:
        self.lines.append(line)
        self.is_whole = False

    def _read_checkout(self, within: Path, saved: SavedCheckout) -> _Checkout | None:
        head = self._work.head(within)
        if head is None:
            self._fall_short(f"The agent left no HEAD in {saved.checkout.folder}, so yours stays.")
            return None
        checkout = _Checkout(saved, within, Git(saved.checkout.git_dir), head)
        try:
            has_index = (self._work.copy.git_dir / within / "index").is_file()
            staged = self._work.index(within).staged() if has_index else saved.staged
        except GitError as error:
            self._fall_short(f"The agent's index cannot be read, so yours stays: {error}.")
            return checkout
        if staged == saved.staged:
            return checkout
        checkout.changes, held = staging.changes(saved, staged, self._is_guarded)
        if held:
            self.lines.append(
                f"Left out of the index, as guarded or nested: {listed(held)}. Before you commit, "
                "read how they differ from HEAD, in `git diff --cached`."
            )
        return checkout

    def _objects_of(self, checkout: _Checkout) -> set[str]:
        wanted = staging.blobs(checkout.changes).union(*self._merging(checkout).values())
        return wanted if checkout.head.startswith("ref: ") else {*wanted, checkout.head}

    def _merging(self, checkout: _Checkout) -> dict[str, list[str]]:
        found = {name: self._work.objects_in(checkout.within / name) for name in _MERGING}
        return {name: oids for name, oids in found.items() if oids}

    def _changed_refs(self) -> dict[str, str]:
        changed = {
            ref: oid
            for ref, oid in self._theirs.items()
            if oid not in (self._saved.refs.get(ref), self._ours.get(ref))
            if ref != "refs/stash" and not (oid.startswith("ref: ") and ref.endswith("/HEAD"))
        }
        usual = {
            ref: oid
            for ref, oid in changed.items()
            if ref.startswith(_COMES_BACK) and is_plain_ref(ref) and not oid.startswith("ref: ")
        }
        if odd := changed.keys() - usual.keys():
            self._fall_short(f"Only plain branches, tags and notes come back, not {listed(odd)}.")
        return usual

    def _new_stashes(self, checkouts: Iterable[Path]) -> dict[str, str]:
        found = {}
        if (newest := self._theirs.get("refs/stash")) and not newest.startswith("ref: "):
            found = dict(self._work.copy.stashes())
            found.setdefault(newest, "")  # even if its log is damaged
        for file in (within / name for within in checkouts for name in _AUTOSTASHES):
            found |= dict.fromkeys(self._work.objects_in(file), "autostash")
        ours = dict(self._owner.stashes()) if found else {}
        return {k: v for k, v in found.items() if k not in self._saved.stashes and k not in ours}

    def _heads_of_lost_worktrees(self, returning: Iterable[Path]) -> set[str]:
        """One under /tmp ends with the sandbox, and a detached HEAD is all that names its work."""
        copy = self._work.copy.git_dir
        lost = {head.parent.relative_to(copy) for head in copy.glob("worktrees/*/HEAD")}
        heads = (self._work.objects_in(within / "HEAD") for within in lost - set(returning))
        return {oid for each in heads for oid in each} - set(self._theirs.values())

    def _has_owner_moved(self, ref: str) -> bool:
        now = self._ours.get(ref, "")
        return now != self._saved.refs.get(ref, "") or now.startswith("ref: ")

    def _can_return(self, checkout: _Checkout, stuck: set[str], bad: Mapping[str, str]) -> bool:
        branches = {head.removeprefix("ref: ") for head in (checkout.head, checkout.saved.head)}
        owner_moved = any(
            self._has_owner_moved(ref) and self._ours.get(ref) != self._theirs.get(ref)
            for ref in branches
        )
        in_use = self._checked_out(but={checkout.git.git_dir})
        moving = {c.checkout.git_dir for c in self._saved.checkouts}
        is_taken = checkout.head != checkout.saved.head and any(
            checkout.head == f"ref: {ref}" for ref in in_use & self._checked_out(but=moving)
        )
        return (
            checkout.git.head() in (checkout.saved.head, checkout.head)
            and not (owner_moved or is_taken or branches & stuck)
            and bad.keys().isdisjoint(self._objects_of(checkout))
        )

    def _checked_out(self, but: set[Path]) -> set[str]:
        common = self._saved.common
        is_bare = self._saved.config.get("core.bare") == "true"
        git_dirs = {*common.glob("worktrees/*"), *(() if is_bare else (common,))} - but
        return {Git(each).ask("symbolic-ref", "--quiet", "HEAD") for each in git_dirs}

    def _return_refs(self, moves: Mapping[str, str], clashes: set[str]) -> None:
        wanted = {ref: oid for ref, oid in moves.items() if ref not in clashes}
        refused = self._update(wanted)
        for ref in sorted(clashes | refused):
            if not ref.startswith("refs/remotes/"):  # the next fetch settles those
                self.lines.append(
                    f"Your {short(ref)} has changed or is in use, so it stays as it is. "
                    f"The agent's is {self._beside(short(ref), moves[ref])}."
                )
        names = []
        for ref in wanted.keys() - refused:
            old = self._ours.get(ref)
            if not ref.startswith("refs/remotes/"):
                is_rewritten = old and self._owner.ask("rev-list", "-1", old, f"^{wanted[ref]}")
                names.append(f"{short(ref)} (was {old:.10})" if is_rewritten else short(ref))
        if names:
            self.lines.append(f"Brought back: {listed(names)}.")

    def _update(self, refs: Mapping[str, str]) -> set[str]:
        """Returns those that git refused, as it does one that has moved since it was read."""
        rows = [f"update {k} {v} {self._ours.get(k, '0' * len(v))}" for k, v in refs.items()]
        words = ("update-ref", "--no-deref", "--create-reflog", *self._reason, "--stdin")
        try:
            if rows:
                self._owner.text(*words, lines=rows)
        except GitError:
            if len(refs) == 1:
                return set(refs)
            both = list(refs.items())
            return self._update(dict(both[::2])) | self._update(dict(both[1::2]))
        return set()

    def _beside(self, name: str, oid: str) -> str:
        """A new branch for work that cannot have its own name."""
        branch = f"sayso/{name.replace('/', '-')[:100]}-{oid[:7]}"
        if self._owner.ask("rev-parse", "-q", "--verify", f"refs/heads/{branch}") == oid:
            return branch
        if not self._update({f"refs/heads/{branch}": oid}):
            return branch
        self.is_whole = False
        return oid

    def _return_head(self, checkout: _Checkout) -> None:
        git, head, saved = checkout.git, checkout.head, checkout.saved
        if head != saved.head and head.startswith("ref: "):
            reason = self._reason if head[5:] in self._theirs else ()
            git.run("symbolic-ref", *reason, "HEAD", head.removeprefix("ref: "))
        elif head != saved.head:
            git.run("update-ref", "--no-deref", *self._reason, "HEAD", head)
        inside = self._work.private / checkout.within
        if private_git.unfinished(inside) == saved.unfinished:
            return
        if private_git.unfinished(git.git_dir) == saved.unfinished:
            for path in (git.git_dir / name for name in private_git.UNFINISHED):
                files.remove(path) if files.is_folder(path) else path.unlink(missing_ok=True)
            for name, oids in self._merging(checkout).items():
                files.write_as_owner(git.git_dir / name, "".join(f"{oid}\n" for oid in oids))
        if any(os.path.lexists(inside / n) for n in ("rebase-merge", "rebase-apply", "sequencer")):
            self.lines.append(
                f"The agent stopped in a rebase or a series of picks in {saved.checkout.folder}. "
                "Its commits are back, but not its list of steps, which can run commands. Commit "
                "what you want to keep, or drop it with `git switch --force BRANCH`."
            )

    def _stay(self, checkout: _Checkout, bad: Mapping[str, str]) -> None:
        if checkout.head == checkout.saved.head and not checkout.changes:
            return
        line = f"HEAD and the index in {checkout.saved.checkout.folder} stay yours."
        if not checkout.head.startswith("ref: ") and checkout.head not in bad:
            line += f" The agent's HEAD is {self._beside('detached', checkout.head)}."
        self._fall_short(f"{line} The files there are as the agent left them.")

    def _return_deletions(self) -> None:
        gone = [
            ref
            for ref in self._saved.refs.keys() - self._theirs.keys()
            if ref.startswith("refs/heads/") and ref in self._ours
        ]
        if not gone:
            return
        in_use, deleted, kept = self._checked_out(but=set()), [], []
        others = [f"^{oid}" for ref, oid in self._owner.refs().items() if ref not in gone]
        others = [each for each in others if not each.startswith("^ref: ")]
        for ref in gone:
            oid = self._ours[ref]
            if ref in in_use or self._has_owner_moved(ref):
                kept.append(short(ref))
            elif self._owner.text("rev-list", "-1", "--stdin", lines=[oid, *others]):
                kept.append(short(ref))  # it alone holds some commit
            else:
                self._owner.run("update-ref", "--no-deref", "-d", ref, oid)
                self._owner.ask("config", "--local", "--remove-section", f"branch.{short(ref)}")
                deleted.append(f"{short(ref)} (was {oid:.10})")
        if deleted:
            self.lines.append(f"Deleted, as the agent did: {listed(deleted)}.")
        if kept:
            self.lines.append(f"Kept, though the agent deleted them: {listed(kept)}.")

    def _return_stashes(self, stashes: Mapping[str, str]) -> None:
        for oid, message in stashes.items():
            text = "".join(filter(str.isprintable, message))[:200].strip() or "stash"
            self._owner.run("update-ref", "--create-reflog", "-m", text, "refs/stash", oid)
        if stashes:
            self.lines.append(f"New entries in `git stash list`: {len(stashes)}.")

    def _return_tracking(self) -> None:
        theirs, before = self._work.config, self._saved.config
        changed = {
            found["branch"]
            for key, value in theirs.items()
            if (found := _TRACKING.fullmatch(key)) and value != before.get(key)
        }
        if not changed:
            return
        now, refs = git_config.values(git_config.read(self._owner)), self._owner.refs()
        for branch in changed:
            keys = f"branch.{branch}.remote", f"branch.{branch}.merge"
            remote, merge = (theirs.get(key, "") for key in keys)
            # Git would take any other text there for a URL.
            is_known = remote == "." or f"remote.{remote}.url" in now
            is_sound = is_known and f"refs/heads/{branch}" in refs
            is_untouched = all(now.get(key) in (before.get(key), theirs.get(key)) for key in keys)
            if is_sound and is_untouched and self._work.is_branch_name(merge):
                for key in keys:
                    self._owner.run("config", "--local", "--replace-all", key, theirs[key])

    def _warn_of_commits(self, tips: set[str]) -> None:
        if not tips or not self._saved.stores:  # in a new repository, all is the agent's
            return
        known = [f"^{oid}" for oid in self._ours.values() if not oid.startswith("ref: ")]
        commits = self._owner.text("rev-list", "--stdin", lines=[*tips, *known]).split()
        words = (
            "diff-tree",
            "--stdin",
            "-r",
            "-c",
            "-z",
            "--root",
            "--no-commit-id",
            "--name-only",
        )
        names = set(self._owner.text(*words, lines=commits).split("\0")) - {""}
        folder = self._saved.checkouts[0].checkout.folder
        if guarded := [name for name in names if self._is_guarded(folder / name)]:
            self.lines.append(
                f"Warning: the agent's own or fetched commits change {listed(guarded)}. A "
                "checkout, a reset or a stash would put that in place, so read them first."
            )

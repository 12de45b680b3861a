"""The files that a commit changes, as far as the pack tells.

A pack leaves out what the remote has. Where that includes a folder's earlier state, a file counts
as changed if its content is in the pack, and a removal or a move shows only as a changed folder.
"""

import hashlib
import re
import stat
from collections.abc import Iterator

from sayso_adapters.door.git import limits
from sayso_adapters.door.git.limits import Budget
from sayso_adapters.door.git.objects import Entry, Objects
from sayso_gate.errors import Refusal

# What CI services read from the top of a repository. A runner's disk may ignore case.
_CI = re.compile(
    rb"(?:\.(?:github|gitlab|gitea|forgejo|circleci|buildkite|woodpecker|tekton|teamcity|semaphore"
    rb"|builds|ci|azure-pipelines)|Jenkinsfile[^/]*|\.cirrus\.star|\.drone\.(?:star|jsonnet)"
    rb"|\.?(?:gitlab-ci|travis|drone|woodpecker|cirrus|appveyor|build|buildspec|cloudbuild"
    rb"|codemagic|bitrise|azure-pipelines|bitbucket-pipelines)\.ya?ml)(?:/|\Z)",
    re.IGNORECASE,
)

_Listing = list[Entry] | None  # None if it is not in the pack


def is_ci_file(path: bytes) -> bool:
    return _CI.match(path) is not None


class ChangedFiles:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._by_commit: dict[str, list[bytes]] = {}
        self._paths = Budget(limits.MAX_CHANGED_PATHS, "changes to files and folders")
        self._path_bytes = Budget(limits.MAX_PATH_BYTES, "of changed paths")

    def of(self, commit_id: str) -> list[bytes]:
        """Against its first parent. A folder whose files cannot be told ends in a slash."""
        if commit_id not in self._by_commit:
            commits, entries = self._objects.commits, self._objects.entries
            commit = commits[commit_id]
            before: _Listing = []
            if commit.parents:
                parent = commits.get(commit.parents[0])
                before = entries(parent.tree) if parent else None
            after = entries(commit.tree)
            changed = [] if after is None else list(self._compare(b"", before, after))
            self._by_commit[commit_id] = changed
        return self._by_commit[commit_id]

    def ci_digest(self, commit_id: str) -> str | None:
        """Equal for two commits only if their CI files are, however those came to be there."""
        commit = self._objects.commits.get(commit_id)
        top = self._objects.entries(commit.tree) if commit else None
        if top is None:
            return None
        ci = (b"%o %s %s\0" % (mode, id_, name) for name, mode, id_ in top if is_ci_file(name))
        return hashlib.sha256(b"".join(ci)).hexdigest()

    def _compare(self, folder: bytes, before: _Listing, after: list[Entry]) -> Iterator[bytes]:
        if folder.count(b"/") > limits.MAX_FOLDER_DEPTH:
            raise Refusal("invalid", f"Nest folders at most {limits.MAX_FOLDER_DEPTH} deep.")
        if before is None:
            added = [entry for entry in after if entry[2].decode() in self._objects.pack.objects]
            removed = []
        else:
            added, removed = list(set(after) - set(before)), list(set(before) - set(after))
        old = {name: (mode, entry_id) for name, mode, entry_id in removed}
        new = {name: (mode, entry_id) for name, mode, entry_id in added}
        for name in old.keys() | new.keys():
            path = folder + name
            self._paths.spend()
            self._path_bytes.spend(len(path))
            sides = old.get(name), new.get(name)
            is_folder = [stat.S_ISDIR(side[0]) for side in sides if side]
            if not all(is_folder):
                yield path
            if any(is_folder):
                was, now = map(self._listing, sides)
                was = None if before is None else was
                inside = [] if now is None else list(self._compare(path + b"/", was, now))
                yield from inside or [path + b"/"]

    def _listing(self, entry: tuple[int, bytes] | None) -> _Listing:
        if entry and stat.S_ISDIR(entry[0]):
            return self._objects.entries(entry[1].decode())
        return []

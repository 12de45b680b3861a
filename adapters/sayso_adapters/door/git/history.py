"""What one push does to each of its refs."""

from collections import deque

from sayso_adapters.door.git import limits
from sayso_adapters.door.git.ancestry import Ancestry
from sayso_adapters.door.git.commands import Commands, Update
from sayso_adapters.door.git.files import ChangedFiles, is_ci_file
from sayso_adapters.door.git.limits import Budget
from sayso_adapters.door.git.objects import Objects, shortened
from sayso_gate.action import Params
from sayso_gate.errors import Refusal

# The refs of a push share these, so that its params stay small. Counts are always whole.
LISTED_COMMITS = 50
LISTED_FILES = 100
LONGEST_PATH = 200


class History:
    def __init__(self, commands: Commands, objects: Objects, earlier: Ancestry) -> None:
        self._earlier = earlier
        self._objects = objects
        self._shallow = commands.shallow
        self._files = ChangedFiles(objects)
        self._steps = Budget(limits.MAX_HISTORY_STEPS, "commits and files, counted for each ref")
        self._most_commits = LISTED_COMMITS // len(commands.updates)
        self._most_files = LISTED_FILES // len(commands.updates)

    def describe(self, update: Update) -> Params:
        tip = self._peeled(update)
        reached = [] if update.deletes else self._ancestors(tip)
        # Even those behind `old` count: the remote keeps them though `old` turns out to be a lie.
        commits = [commit for commit in reached if commit in self._objects.commits]
        not_sent = [c for c in reached if c not in self._objects.commits and c != update.old]
        only_adds = (
            not update.name.startswith("refs/tags/")  # git moves a tag only by force
            and self._shallow.isdisjoint(commits)  # the remote may cut the history off there
            and self._earlier.leads_to(update.old, reached)
        )
        tag = self._objects.tags.get(update.new)
        files = self._changed(commits)
        ci_files = [path for path in files if is_ci_file(path)]
        return {
            **update._asdict(),
            "created": update.creates,
            "deleted": update.deletes,
            "forced": not (update.creates or update.deletes or only_adds),
            "tag_subject": tag.subject if tag else None,
            "commit_count": len(commits),
            "commits": [
                {"id": commit, "subject": self._objects.commits[commit].subject}
                for commit in commits[: self._most_commits]
            ],
            "builds_on": not_sent[: self._most_commits or 1],
            "file_count": len(files),
            "files": [shortened(path, LONGEST_PATH) for path in files[: self._most_files]],
            "ci_files": [
                shortened(path, LONGEST_PATH) for path in ci_files[: self._most_files or 1]
            ],
            "ci_digest": self._files.ci_digest(tip),
        }

    def _peeled(self, update: Update) -> str:
        tip = update.new
        while tag := self._objects.tags.get(tip):
            self._steps.spend()
            tip = tag.target
        if self._objects.pack.type_of(tip) in ("tree", "blob"):
            raise Refusal(
                "invalid",
                f"{update.name!a} points at a bare file or folder, which a card cannot show. "
                "Commit it, and push the commit.",
            )
        return tip

    def _ancestors(self, tip: str) -> list[str]:
        """The tip and its history, nearest first, up to the first commits outside the pack."""
        found = {tip: None}
        waiting = deque(found)
        while waiting:
            commit_id = waiting.popleft()
            commit = self._objects.commits.get(commit_id)
            if commit is None:
                continue
            self._steps.spend(1 + len(commit.parents))
            for parent in commit.parents:
                if parent not in found:
                    found[parent] = None
                    waiting.append(parent)
        return list(found)

    def _changed(self, commits: list[str]) -> list[bytes]:
        paths: set[bytes] = set()
        for commit in commits:
            changed = self._files.of(commit)
            self._steps.spend(len(changed))
            paths.update(changed)
        return sorted(paths)

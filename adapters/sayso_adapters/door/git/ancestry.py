"""What earlier pushes proved about history.

A pack leaves out the commits that the remote has. So once a branch has been pushed, moving `main`
forward to it sends no proof that nothing is lost. An id is a hash that covers the commit's parents,
so the proof from the earlier push still holds, whatever became of that push.
"""

from collections.abc import Iterable, Mapping
from itertools import islice

from sayso_adapters.door.git.objects import Commit

MOST_REMEMBERED = 5000
_MOST_PARENTS = 2  # of one commit. Leaving some out can only weaken a proof


class Ancestry:
    def __init__(self) -> None:
        self._parents: dict[str, list[str]] = {}

    def remember(self, commits: Mapping[str, Commit]) -> None:
        newest = islice(commits.items(), MOST_REMEMBERED)
        parents = {commit_id: commit.parents[:_MOST_PARENTS] for commit_id, commit in newest}
        self._parents = dict(list((self._parents | parents).items())[-MOST_REMEMBERED:])

    def leads_to(self, ancestor: str, commits: Iterable[str]) -> bool:
        found = set(commits)
        waiting = list(found)
        while waiting and ancestor not in found:
            parents = set(self._parents.get(waiting.pop(), ())) - found
            found |= parents
            waiting += parents
        return ancestor in found

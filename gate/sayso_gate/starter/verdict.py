"""What the starter policy is given, and what it answers."""

from dataclasses import dataclass

from sayso_gate.offer import Draft
from sayso_gate.policy import Disposition
from sayso_gate.shell import Words


@dataclass(frozen=True, slots=True)
class Project:
    """A folder for which the operator has switched the starter policy on."""

    path: str  # absolute, with its links resolved, on the hook's machine
    allows_tests: bool = False
    private: tuple[str, ...] = ()  # the gate's home and the profiles, which no call may touch


@dataclass(frozen=True, slots=True)
class Need:
    """One part of a call that takes a person: a command, an outside folder, a tool."""

    why: str  # a whole sentence
    subject: str  # what a run of noes is counted against, such as `git push` or `writing files`
    drafts: tuple[Draft, ...] = ()  # the offers that could cover it, narrowest first
    # Private paths or credentials. The need yields only to a rule that names each of them.
    guarded: tuple[str, ...] = ()
    is_denied: bool = False
    wider: tuple[tuple[object, ...], ...] = ()  # what other cards offer, and covers this too
    words: Words = ()  # of its command, if it is part of a shell line

    @property
    def covered_by(self) -> tuple[tuple[object, ...], ...]:
        """The `bound_to` of each grant that covers it, in a session or in a project."""
        return (*dict.fromkeys(draft.bound_to for draft in self.drafts), *self.wider)


@dataclass(frozen=True, slots=True)
class Verdict:
    project: Project | None  # the one that the call was made in, or in a worktree of
    needs: tuple[Need, ...] = ()

    @property
    def then(self) -> Disposition:
        if any(need.is_denied for need in self.needs):
            return Disposition.DENY
        return Disposition.ASK if self.needs else Disposition.ALLOW

    @property
    def why(self) -> str:
        deciding = [need for need in self.needs if need.is_denied] or self.needs
        return " ".join(dict.fromkeys(need.why for need in deciding))

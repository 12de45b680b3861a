"""What the operator has decided in advance: allow, ask or deny."""

from dataclasses import asdict, dataclass
from enum import StrEnum

from sayso_gate.action import Action
from sayso_gate.budget import Budget
from sayso_gate.conditions import Condition
from sayso_gate.pattern import Selector
from sayso_gate.shell import CommandPattern


class Disposition(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True, slots=True)
class Policy:
    name: str
    selector: Selector
    then: Disposition
    when: frozenset[Condition] = frozenset()
    digest: str | None = None  # the narrowest condition: these very params
    command: CommandPattern | None = None
    # Those of its conditions that cannot mean what they say, so that failing them proves nothing.
    mistaken: frozenset[Condition] = frozenset()
    budget: Budget | None = None

    def names_exactly(self, action: Action) -> bool:
        return (self.selector.action or "").lower() == action.name.lower()

    def tests(self, *path: str) -> bool:
        """Whether it tests this param, or something inside it."""
        return bool(self.digest) or any(each.path[: len(path)] == path for each in self.when)

    def lists_values_of(self, *path: str) -> bool:
        """Whether it holds only for values of this param, or of a part of it, that it names."""
        tests = {each.test for each in self.when if each.path[: len(path)] == path}
        return bool(self.digest) or "one_of" in tests

    def beats(self, other: "Policy") -> bool:
        return self._is_within(other) and not other._is_within(self)

    def settles(self, doubtful: "Policy") -> bool:
        """Whether it applies even though the other rule might."""
        if self.beats(doubtful):
            return True
        mine, theirs = self.command, doubtful.command
        is_deliberate = mine and theirs and mine.spells_out(theirs) and not doubtful.digest
        return bool(is_deliberate) and self._has_scope_within(doubtful)

    def _is_within(self, other: "Policy") -> bool:
        if self.digest or other.digest:
            return bool(self.digest) and self.selector.is_within(other.selector)
        return self._has_scope_within(other) and (
            other.command in (None, self.command)
            or bool(self.command and other.command and self.command.is_within(other.command))
        )

    def _has_scope_within(self, other: "Policy") -> bool:
        return self.when >= other.when and self.selector.is_within(other.selector)

    def __str__(self) -> str:
        fields = {**asdict(self.selector), "digest": self.digest and self.digest[:12]}
        about = [f"{name} {value}" for name, value in fields.items() if value]
        about += [f"command {' '.join(self.command.words)}"] if self.command else []
        about += sorted(map(str, self.when))
        return f"{self.name} ({', '.join(about) or 'everything'}: {self.then})"

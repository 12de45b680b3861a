"""Names with `*` wildcards, matched without case."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from sayso_gate.risk import Risk


def matches(pattern: str | None, name: str) -> bool:
    return pattern is None or fnmatchcase(name.lower(), pattern.lower())


def is_within(narrow: str | None, wide: str | None) -> bool:
    """Whether `narrow` is at least as specific: exact, then a narrower glob, then absent."""
    # Only a `*` of `wide` can match a `*` of `narrow`, so matching the pattern proves containment.
    return wide is None or (narrow is not None and matches(wide, narrow))


@dataclass(frozen=True, slots=True)
class Selector:
    """The asks that a policy or a route is about. An absent field matches everything."""

    action: str | None = None
    risk: Risk | None = None
    agent: str | None = None

    def selects(self, action: str, risk: Risk, agent: str) -> bool:
        return (
            self.risk in (None, risk)
            and matches(self.action, action)
            and matches(self.agent, agent)
        )

    def is_within(self, other: "Selector") -> bool:
        return (
            other.risk in (None, self.risk)
            and is_within(self.action, other.action)
            and is_within(self.agent, other.agent)
        )

"""Names with `*` wildcards, matched without case."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sayso_gate.risk import Risk


def matches(pattern: str | None, name: str) -> bool:
    return pattern is None or fnmatchcase(name.lower(), pattern.lower())


def is_within(narrow: str | None, wide: str | None) -> bool:
    """Whether `narrow` is at least as specific: exact, then a narrower glob, then absent."""
    # Only a `*` of `wide` can match a `*` of `narrow`, so matching the pattern proves containment.
    return wide is None or (narrow is not None and matches(wide, narrow))


def fixed_part(glob: str) -> str:
    """Text that every match holds. Looking for it is far quicker than matching."""
    return max(re.split(r"(?s)\[.*\]|[*?]", glob), key=len)


def may_overlap(one: str, other: str) -> bool:
    """Whether some name matches both."""
    if "*" not in one or "*" not in other:
        return matches(one, other) or matches(other, one)
    a, b = one.lower().split("*"), other.lower().split("*")
    starts_agree = a[0].startswith(b[0]) or b[0].startswith(a[0])
    return starts_agree and (a[-1].endswith(b[-1]) or b[-1].endswith(a[-1]))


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
        return self == other or (
            other.risk in (None, self.risk)
            and is_within(self.action, other.action)
            and is_within(self.agent, other.agent)
        )

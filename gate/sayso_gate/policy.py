"""What the operator has decided in advance: allow, ask or deny."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum

from sayso_gate.action import Action
from sayso_gate.conditions import Condition, all_hold
from sayso_gate.kinds import kind_of
from sayso_gate.pattern import Selector
from sayso_gate.shell import CommandPattern, Splitter, Words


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

    def holds_for(self, action: Action, words: Words | None, when: bool | None) -> bool | None:
        """`when` is whether its conditions hold."""
        holds = self.digest in (None, action.digest) and when
        if self.command is None or holds is False:
            return holds
        return None if words is None else self.command.matches(words) and holds

    def names_exactly(self, action: Action) -> bool:
        return (self.selector.action or "").lower() == action.name.lower()

    def tests(self, param: str) -> bool:
        return bool(self.digest) or any(each.path == (param,) for each in self.when)

    def beats(self, other: "Policy") -> bool:
        return self._is_within(other) and not other._is_within(self)

    def _is_within(self, other: "Policy") -> bool:
        if not self.selector.is_within(other.selector):
            return False
        if self.digest or other.digest:
            return bool(self.digest)
        if other.command and not (self.command and self.command.is_within(other.command)):
            return False
        return self.when >= other.when

    def __str__(self) -> str:
        fields = {**asdict(self.selector), "digest": self.digest and self.digest[:12]}
        about = [f"{name} {value}" for name, value in fields.items() if value]
        about += [f"command {' '.join(self.command.words)}"] if self.command else []
        about += sorted(map(str, self.when))
        return f"{self.name} ({', '.join(about) or 'everything'}: {self.then})"


@dataclass(frozen=True, slots=True)
class Ruling:
    then: Disposition
    why: str
    by: str = ""  # the rule that allows or denies
    matching: tuple[Policy, ...] = ()
    doubtful: tuple[Policy, ...] = ()  # whether their conditions hold cannot be told


_NO_RULE = Ruling(Disposition.ASK, "no rule matches")


def rule_on(selected: Sequence[Policy], action: Action, split: Splitter) -> Ruling:
    """A shell line gets the strictest of the rulings on its commands."""
    if not selected:
        return _NO_RULE
    line = (
        kind_of(action).shell_line(action) if any(policy.command for policy in selected) else None
    )
    commands = split(line) if isinstance(line, str) else None
    # Many rules share their conditions, and none of those depends on the command.
    told = {when: all_hold(when, action.params) for when in {policy.when for policy in selected}}

    def on(words: Words | None) -> Ruling:
        return _weigh([(p, p.holds_for(action, words, told[p.when])) for p in selected], action)

    return strictest(*map(on, dict.fromkeys(commands))) if commands else on(None)


def _weigh(held: list[tuple[Policy, bool | None]], action: Action) -> Ruling:
    matching = tuple(policy for policy, holds in held if holds)
    doubtful = tuple(policy for policy, holds in held if holds is None)

    def unbeaten(among: Sequence[Policy]) -> list[Policy]:
        return [p for p in among if not any(other.beats(p) for other in matching)]

    def ask(why: str) -> Ruling:
        return Ruling(Disposition.ASK, why, "", matching, doubtful)

    winners = unbeaten(matching)
    if len({policy.then for policy in winners}) != 1:
        return ask("the unbeaten rules disagree" if winners else _NO_RULE.why)
    winner = winners[0]
    if winner.then is Disposition.ALLOW and unbeaten(doubtful):
        return ask("a rule's condition cannot be told")
    if winner.then is Disposition.ALLOW and (
        why := kind_of(action).why_allow_falls_short(action, winners)
    ):
        return ask(why)
    return Ruling(winner.then, f"{winner.name} wins", winner.name, matching, doubtful)


def strictest(*rulings: Ruling) -> Ruling:
    return max(rulings, key=lambda ruling: list(Disposition).index(ruling.then))

"""Which rules apply to an ask, and which might. Work grows with the ask plus the rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from sayso_gate.action import Action
from sayso_gate.conditions import Condition, Tester, all_hold
from sayso_gate.kinds import kind_of
from sayso_gate.policy import Disposition, Policy
from sayso_gate.respelling import Respellings
from sayso_gate.shell import Command, CommandPattern, Splitter

UNTESTABLE = "a value that it tests is missing, too long or of another type"
MISTAKEN = "it cannot match as it is written; `saysod check` says why"
LOOKALIKE = "it matches once look-alike characters are retyped"
NOT_PLAIN = "the ask holds no plain command to match"
RESPELT = "this may be another spelling of its command"
OTHER_INPUT = "the command has variables or input, which may tell it what to run"


class Doubt(NamedTuple):
    rule: Policy
    why: str


class Matches(NamedTuple):
    matching: list[Policy]
    doubtful: list[Doubt]


# Whether a rule or a part of it holds or, as text, why that cannot be told.
_Answer = bool | str


def matches_by_command(
    selected: Sequence[Policy], action: Action, split: Splitter
) -> Iterator[Matches]:
    """Once for each command that the rules tell apart, and once for an ask that has none."""
    conditions = _Conditions(action)
    groups: dict[tuple[CommandPattern | None, bool], list[tuple[Policy, _Answer]]] = {}
    for rule in selected:
        if answer := conditions.answer(rule):
            groups.setdefault((rule.command, rule.then is Disposition.ALLOW), []).append(
                (rule, answer)
            )
    has_commands = any(pattern for pattern, _ in groups)
    commands = _Commands(kind_of(action).commands(action, split) if has_commands else None)
    answers: list[list[tuple[int, _Answer]]] = [[] for _ in range(commands.count)]
    for group, (pattern, allows) in enumerate(groups):
        for number, answer in commands.answers(pattern, loosely=not allows):
            answers[number].append((group, answer))
    members = list(groups.values())
    for distinct in dict.fromkeys(map(tuple, answers)):
        found = Matches([], [])
        for group, on_command in distinct:
            for rule, on_params in members[group]:
                if isinstance(why := on_params if on_command is True else on_command, str):
                    found.doubtful.append(Doubt(rule, why))
                else:
                    found.matching.append(rule)
        yield found


class _Conditions:
    def __init__(self, action: Action) -> None:
        self._action = action
        self._as_written = Tester(action.params)
        self._as_retyped = Tester(action.params, retype=True)

    def answer(self, rule: Policy) -> _Answer:
        if rule.digest not in (None, self._action.digest):
            return False
        holds = all_hold(map(self._as_written.holds, rule.when))
        if holds:
            return True
        if rule.then is Disposition.ALLOW:
            return holds is None and not kind_of(self._action).omits_unused_params and UNTESTABLE
        loosely = all_hold(self._holds_loosely(rule, condition) for condition in rule.when)
        if loosely:
            # An `ask` that matched here could beat a deny, so a look-alike would soften that.
            return rule.then is Disposition.DENY or LOOKALIKE
        return loosely is None and (MISTAKEN if rule.mistaken else UNTESTABLE)

    def _holds_loosely(self, rule: Policy, condition: Condition) -> bool | None:
        answers = {self._as_written.holds(condition), self._as_retyped.holds(condition)}
        if True in answers:
            return True
        return None if None in answers or condition in rule.mistaken else False


class _Commands:
    def __init__(self, commands: Sequence[Command] | None) -> None:
        self._commands = commands or ()
        self.count = len(self._commands) or 1
        self._with_globs = {n for n, c in enumerate(self._commands) if c.first_glob < len(c.words)}
        self._with_input = {n for n, c in enumerate(self._commands) if c.has_other_input}
        self._holding: dict[tuple[int, str], set[int]] = defaultdict(set)
        for number, command in enumerate(self._commands):
            for word in enumerate(command.words):
                self._holding[word].add(number)

    @cached_property
    def _respellings(self) -> Respellings:
        return Respellings(self._commands)

    def answers(
        self, pattern: CommandPattern | None, *, loosely: bool
    ) -> Iterator[tuple[int, _Answer]]:
        """For each command that the pattern matches or might match, by its number."""
        everything = range(self.count)
        if pattern is None or not self._commands:
            yield from ((number, pattern is None or NOT_PLAIN) for number in everything)
            return
        likely = min(map(self._holding.__getitem__, pattern.literals), key=len, default=everything)
        resembling = self._respellings.of(pattern) if loosely else 0
        candidates = everything if resembling else self._with_globs.union(self._with_input, likely)
        for number in candidates:
            holds = pattern.matches(self._commands[number])
            if holds is not False:
                yield number, holds or NOT_PLAIN
            elif resembling >> number & 1:
                yield number, RESPELT
            elif loosely and number in self._with_input:
                yield number, OTHER_INPUT

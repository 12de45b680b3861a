"""Weighs the rules that apply to an ask. The most specific wins, and doubt never allows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain

from sayso_gate.action import Action
from sayso_gate.conditions import Condition
from sayso_gate.kinds import kind_of
from sayso_gate.matching import OTHER_INPUT, Doubt, Matches, matches_by_command
from sayso_gate.policy import Disposition, Policy
from sayso_gate.shell import Splitter
from sayso_gate.starter.verdict import Verdict
from sayso_gate.target import Target

_STRICTNESS = list(Disposition)


@dataclass(frozen=True, slots=True)
class Ruling:
    then: Disposition
    why: str
    by: str = ""  # the rule that allows or denies
    matching: Sequence[Policy] = ()
    doubtful: Sequence[Doubt] = ()
    verdict: Verdict | None = None  # where the starter policy decides, with what it still needs


_NO_RULE = Ruling(Disposition.ASK, "no rule matches")


def rule_on(
    selected: Sequence[Policy], action: Action, split: Splitter, targets: Mapping[str, Target]
) -> Ruling:
    """A shell line gets the strictest of the rulings on its commands."""
    return strictest(rule_on_each(selected, action, split, targets)) if selected else _NO_RULE


def rule_on_each(
    selected: Sequence[Policy], action: Action, split: Splitter, targets: Mapping[str, Target]
) -> list[Ruling]:
    return [_weigh(found, action, targets) for found in matches_by_command(selected, action, split)]


def strictest(rulings: Iterable[Ruling]) -> Ruling:
    return max(rulings, key=lambda ruling: _STRICTNESS.index(ruling.then))


def _weigh(found: Matches, action: Action, targets: Mapping[str, Target]) -> Ruling:
    def ask(why: str) -> Ruling:
        return Ruling(Disposition.ASK, why, "", *found)

    if not found.matching:
        return ask(_NO_RULE.why)
    # The unbeaten rules agree if those on the side of any one of them beat all the others.
    winner = _an_unbeaten(found.matching)
    side = [rule for rule in found.matching if rule.then is winner.then]
    others = [rule for rule in found.matching if rule.then is not winner.then]
    if _first_standing(others, side, Policy.beats):
        return ask("the unbeaten rules disagree")
    if winner.then is Disposition.ALLOW:
        kind = kind_of(action)
        reasons = [kind.why_allow_falls_short(action, rule, targets) for rule in side]
        if why := next(filter(None, reasons), None):
            side = [rule for rule, reason in zip(side, reasons, strict=True) if not reason]
            if not side or _first_standing(others, side, Policy.beats):
                return ask(why)
            winner = _an_unbeaten(side)
        # Input that the operator has spelt out hides no other command.
        is_listed = any(kind.lists_other_input(action, rule) for rule in side)
        doubtful = [rule for rule, why in found.doubtful if not (is_listed and why == OTHER_INPUT)]
        if rule := _first_standing(doubtful, side, Policy.settles):
            return ask(f"{rule.name} may apply")
    return Ruling(winner.then, f"{winner.name} wins", winner.name, *found)


def _an_unbeaten(rules: Sequence[Policy]) -> Policy:
    return reduce(lambda best, rule: rule if rule.beats(best) else best, rules)


def _first_standing(
    rules: Sequence[Policy], rivals: Sequence[Policy], beats: Callable[[Policy, Policy], bool]
) -> Policy | None:
    """The first of the rules that no rival beats. It does not try every pair."""
    if not rules:
        return None
    exact = [rival for rival in rivals if rival.digest]
    having: dict[Condition, list[Policy]] = defaultdict(list)
    for rival in rivals:
        for condition in rival.when:
            having[condition].append(rival)
    last = rivals[0]
    for rule in rules:
        # To beat a rule takes a digest or all its conditions. One rival tends to beat many.
        able = min(map(having.__getitem__, rule.when), key=len, default=rivals)
        beater = next((each for each in chain([last], exact, able) if beats(each, rule)), None)
        if beater is None:
            return rule
        last = beater
    return None

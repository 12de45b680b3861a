"""Weighs the starter policy against the operator's own rules.

A deny or an ask of the operator's that applies, or might, beats the starter. An allow of theirs
beats it too, except over a credential or a private path, which the rule has to name.
"""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache

from sayso_gate.action import Action
from sayso_gate.detection.file_names import is_credential
from sayso_gate.kinds import kind_of
from sayso_gate.kinds.tool_call import ToolCallKind
from sayso_gate.matching import NOT_PLAIN
from sayso_gate.policy import Disposition, Policy
from sayso_gate.principal import BY_STARTER
from sayso_gate.respelling import Respellings
from sayso_gate.ruling import Ruling, rule_on_each, strictest
from sayso_gate.shell import Command, Splitter, Words
from sayso_gate.starter.judging import judge
from sayso_gate.starter.verdict import Need, Project, Verdict
from sayso_gate.target import Target

_REMEMBERED = 32


@dataclass(frozen=True, eq=False)
class Starter:
    projects: Mapping[str, tuple[Project, ...]] = field(default_factory=dict)  # by agent
    old_rules: frozenset[str] = frozenset()  # the names of those that release 0.1.0 generated
    _verdicts: dict[tuple[str, str], tuple[Action, Verdict]] = field(default_factory=dict)

    def bears_on(self, action: Action, agent: str) -> bool:
        is_on = agent in self.projects or bool(self.old_rules)
        return is_on and isinstance(kind_of(action), ToolCallKind)

    def verdict(self, action: Action, agent: str) -> Verdict | None:
        """Each ask needs it several times, and so does each card."""
        if not (agent in self.projects and self.bears_on(action, agent)):
            return None
        known = self._verdicts.get((agent, action.digest))
        if known is None or known[0] != action:  # erasing its secrets leaves the digest as it was
            if len(self._verdicts) >= _REMEMBERED:
                self._verdicts.clear()
            known = action, judge(action, self.projects[agent])
            self._verdicts[agent, action.digest] = known
        return known[1]

    def ruling(
        self,
        action: Action,
        agent: str,
        selections: Sequence[Sequence[Policy]],  # the rules at each risk that it is judged at
        split: Splitter,
        targets: Mapping[str, Target],
    ) -> Ruling:
        def weigh(left_out: frozenset[str], split: Splitter = split) -> list[Ruling]:
            kept = ([rule for rule in each if rule.name not in left_out] for each in selections)
            return [one for rules in kept for one in rule_on_each(rules, action, split, targets)]

        verdict, rulings = self.verdict(action, agent), weigh(self.old_rules)
        if strictest(rulings).then is Disposition.DENY:
            return strictest(rulings)
        opposed = next(_opposed(rulings, action), None)
        if self.old_rules and not (opposed or (verdict and verdict.project)):
            rulings = weigh(frozenset())
        own = opposed or strictest(rulings)
        if verdict is None or own.then is Disposition.DENY:
            return own

        naming = [rule for each in rulings for rule in each.matching if rule.then is each.then]
        firm = [need for need in verdict.needs if not _yields(need, naming)]
        if denied := tuple(need for need in firm if need.is_denied):
            return _starters(own, replace(verdict, needs=denied))
        if opposed or (own.then is Disposition.ALLOW and not firm):
            return own
        if own.then is Disposition.ALLOW:
            return _starters(own, replace(verdict, needs=tuple(firm)))

        @cache
        def is_allowed(words: Words) -> bool:
            """Whether it is a plain command of the line, and would be allowed on its own."""
            line = kind_of(action).commands(action, split) or ()
            if not any(words == each.words for each in line):
                return False
            return strictest(weigh(self.old_rules, lambda _: [words])).then is Disposition.ALLOW

        allows_some = any(each.then is Disposition.ALLOW for each in rulings)
        needs = tuple(
            replace(need, is_denied=False)
            for need in verdict.needs
            if need in firm or not (allows_some and is_allowed(need.words))
        )
        return _starters(own, replace(verdict, needs=needs))


def _starters(own: Ruling, verdict: Verdict) -> Ruling:
    why = f"the starter policy says `{verdict.then}`"
    return replace(own, then=verdict.then, why=why, by=BY_STARTER, verdict=verdict)


def _opposed(rulings: Iterable[Ruling], action: Action) -> Iterator[Ruling]:
    """An ask for each deny or ask of the operator's that stands, or might."""
    line = kind_of(action).shell_line(action)
    # Read as the argument of a wrapper, a line that is not plain can still be told from a rule.
    whole = Respellings([Command(("env", line))]) if isinstance(line, str) else None
    for ruling in rulings:
        if ruling.then is Disposition.ALLOW:
            continue
        if any(rule.then is not Disposition.ALLOW for rule in ruling.matching):
            yield ruling
        for rule, why in ruling.doubtful:
            is_unlike = why == NOT_PLAIN and whole and rule.command and not whole.of(rule.command)
            if rule.then is not Disposition.ALLOW and not is_unlike:
                yield replace(ruling, why=f"{rule.name} may apply")


def _yields(need: Need, rules: Sequence[Policy]) -> bool:
    if not need.guarded:
        return not need.is_denied
    return all(any(_names(rule, path) for rule in rules) for path in need.guarded)


def _names(rule: Policy, path: str) -> bool:
    """Whether a rule that matches the call is about this path, and not just wide enough for it."""
    words = [str(value) for each in rule.when if each.of_list != "none" for value in each.values]
    words += rule.command.fixed if rule.command else ()
    return bool(rule.digest) or any(_is_name_of(posixpath.normpath(word), path) for word in words)


def _is_name_of(word: str, path: str) -> bool:
    pattern = word if word.startswith(("/", "*")) else f"*/{word}"
    if fnmatchcase(path, pattern) or path == word:
        return posixpath.basename(word) == posixpath.basename(path) or is_credential(word)
    # `~/.ssh` names what it holds. A project does not name its `.env`.
    return fnmatchcase(path, f"{pattern}/*") and is_credential(f"{word}/")

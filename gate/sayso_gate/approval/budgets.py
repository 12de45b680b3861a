"""Charges an allowed ask to its budgets, or says why a person must be asked after all.

This follows whatever allowed the ask. So a spent budget holds even where a broader rule or a
sandbox's default would let the ask through.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from sayso_gate.action import Action
from sayso_gate.approval import ledger
from sayso_gate.budget import Budget
from sayso_gate.cards.text import visible
from sayso_gate.kinds import kind_of
from sayso_gate.matching import NOT_PLAIN, OTHER_INPUT, matches_by_command
from sayso_gate.pattern import matches
from sayso_gate.permission import APPROVE
from sayso_gate.policy import Disposition, Policy
from sayso_gate.principal import Kind, Principal
from sayso_gate.records import Grant, Request
from sayso_gate.respelling import Respellings
from sayso_gate.rulebook import Rulebook, Terms
from sayso_gate.shell import Command
from sayso_gate.transaction import Transaction


class Balance(NamedTuple):
    agent: str
    rule: str
    covers: str  # the rule's action and commands, in words
    budget: Budget
    left: Decimal

    @property
    def text(self) -> str:
        return self.budget.describe(self.left)


async def charge(tx: Transaction, agent: str, action: Action, terms: Terms) -> str | None:
    """Charges every budget that applies. Or it charges none, and returns a warning for the card."""
    if not tx.rules.budgeted:
        return None
    applying: dict[Budget, list[Policy]] = defaultdict(list)
    for rule, doubt in _budgeted_rules(tx.rules, agent, action, terms):
        if doubt:
            return f"The budget of {rule.name} may apply: {doubt}."
        if rule.budget:
            applying[rule.budget].append(rule)
    costs: dict[str, tuple[Budget, Decimal]] = {}  # by key, since limits can share their spending
    for budget, rules in applying.items():
        name, amount = rules[0].name, budget.amount_in(action.params)
        if amount is None:
            param = visible(budget.sum or "")
            return f"The budget of {name} cannot count this: {param} must be a number, 0 or more."
        cost = ledger.EXACT.multiply(amount, _uses(tx.rules, action, rules))
        if cost > (left := await ledger.left(tx, budget, agent)):
            return f"Over the budget of {name}: {budget.describe(left)}."
        costs[budget.key] = budget, cost
    for budget, cost in costs.values():
        if cost:
            await ledger.add(tx, budget, agent, cost)
    return None


def may_apply(rules: Rulebook, request: Request) -> bool:
    terms = rules.terms(request.action, request.risk)
    return any(_budgeted_rules(rules, request.requester, request.action, terms))


def is_charged_under(covering: Sequence[Grant], action: Action) -> bool:
    """Budgets also count the calls that a hook's offer covers, since it overrides no rule."""
    return any(grant.offer for grant in covering) and not action.from_door


def _budgeted_rules(
    rules: Rulebook, agent: str, action: Action, terms: Terms
) -> Iterator[tuple[Policy, str | None]]:
    """Those that no other allow beats, each with the reason if it only might apply."""
    kind = kind_of(action)
    for risk in dict.fromkeys((terms.listed_risk, terms.risk)):
        if not any(rule.selector.selects(action.name, risk, agent) for rule in rules.budgeted):
            continue
        # Past its budget a rule asks. So it is matched as an ask is, with its other spellings.
        allows = [
            replace(rule, then=Disposition.ASK) if rule.budget else rule
            for rule in rules.policies
            if rule.then is Disposition.ALLOW and rule.selector.selects(action.name, risk, agent)
        ]
        for found in matches_by_command(allows, action, rules.split_shell):
            able = [
                rule
                for rule in found.matching
                if not kind.why_allow_falls_short(action, rule, rules.targets)
            ]
            for rule in found.matching:
                if rule.budget and not any(other.beats(rule) for other in able):
                    yield rule, None
            for rule, why in found.doubtful:
                if rule.budget and _is_likely(rule, why, action) and not _is_settled(rule, able):
                    yield rule, why


def _is_likely(rule: Policy, why: str, action: Action) -> bool:
    """A budget on one command must not cost a card for every redirect, or every file read."""
    if why != NOT_PLAIN or not rule.command:
        return why != OTHER_INPUT
    line = kind_of(action).shell_line(action)
    if isinstance(line, str):  # read as the argument of a program that may run it
        return bool(Respellings([Command(("env", line))]).of(rule.command))
    return line is not None or "argv" in action.params or rule.names_exactly(action)


def _is_settled(doubtful: Policy, matching: Sequence[Policy]) -> bool:
    """By a more specific rule, or by another command of the same rule, which is charged anyway."""
    return any(rule.name == doubtful.name or rule.settles(doubtful) for rule in matching)


def _uses(rules: Rulebook, action: Action, applying: Sequence[Policy]) -> int:
    """A rule that names commands is used by each one in a line, or `a; a; a` would cost one."""
    patterns = {rule.command for rule in applying if rule.command}
    commands = kind_of(action).commands(action, rules.split_shell) if patterns else None
    return sum(any(each.matches(command) for each in patterns) for command in commands or ()) or 1


async def balances(tx: Transaction, reader: Principal) -> list[Balance]:
    """An approver sees every agent's, and anyone else only their own."""
    sees_all = tx.rules.permissions.holds(reader, APPROVE) and not reader.confined
    spenders = [
        principal
        for principal in tx.rules.principals.values()
        if principal.kind is not Kind.EPHEMERAL and (sees_all or principal.name == reader.name)
    ]
    by_entry: dict[tuple[str, Budget], list[Policy]] = defaultdict(list)
    for rule in tx.rules.budgeted:
        if rule.budget:
            by_entry[rule.name, rule.budget].append(rule)
    found = []
    for (name, budget), rules in by_entry.items():
        for spender in spenders:
            if matches(rules[0].selector.agent, spender.name):
                left = await ledger.left(tx, budget, spender.name)
                if spender.kind is not Kind.HUMAN or left < budget.at_most:  # people seldom ask
                    found.append(Balance(spender.name, name, _covers(rules), budget, left))
    return found


def _covers(rules: Sequence[Policy]) -> str:
    """The config makes one rule for each command of an entry."""
    commands = ", ".join(" ".join(rule.command.words) for rule in rules if rule.command)
    return visible(": ".join(filter(None, [rules[0].selector.action or "every action", commands])))

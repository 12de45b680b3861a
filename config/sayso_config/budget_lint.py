"""Budgets that cannot do what they say."""

from collections.abc import Iterator

from sayso_config.condition_lint import mistakes
from sayso_config.schema import Config, PolicyConfig
from sayso_config.targets.base import used_names
from sayso_gate.conditions import Condition
from sayso_gate.pattern import matches
from sayso_gate.site import READ
from sayso_gate.target import SEND_PREFIX


def problems(config: Config, rule: PolicyConfig) -> Iterator[str]:
    if rule.budget is None:
        return
    if not rule.budget.at_most:
        yield '.budget.at_most: it is 0, which leaves nothing to spend; write then = "ask" instead'
    if (rule.action or "").lower() == READ:
        yield f".budget: one `{READ}` covers a host for a whole session, so reads are not counted"
    if rule.budget.sum is None:
        return
    path = tuple(rule.budget.sum.split("."))
    # An amount that the budget takes is one that passes these two tests.
    takes = {Condition(path, "at_least", (0,)), Condition(path, "at_most", (rule.budget.at_most,))}
    known = {mistake.condition for mistake in mistakes(rule)}
    for condition, why, _ in mistakes(rule.model_copy(update={"when": rule.when | takes})):
        if condition.path == path and condition not in known:
            yield f".budget.sum: `{rule.budget.sum}` can never be an amount within it: {why}"
    for name, target in config.targets.items():
        if matches(SEND_PREFIX + name, rule.action or "") and path[0] not in used_names(target):
            yield f".budget.sum: targets.{name} does not send `{path[0]}`, so it limits nothing"

"""Names each policy that can never do what it says. None of this stops sayso from starting."""

import re
import unicodedata
from collections.abc import Iterator

from sayso_config import budget_lint
from sayso_config.condition_lint import OTHER_TOOLS, mistakes
from sayso_config.schema import ActionConfig, Config, PolicyConfig
from sayso_config.targets.base import used_names
from sayso_gate.cards.text import visible
from sayso_gate.kinds import kind_named
from sayso_gate.kinds.command import CommandKind
from sayso_gate.pattern import is_within, matches, may_overlap
from sayso_gate.policy import Disposition
from sayso_gate.principal import Kind
from sayso_gate.retyping import first_lookalike
from sayso_gate.risk import Risk, highest
from sayso_gate.rulebook import UNLISTED_RISK
from sayso_gate.shell import KEYWORDS, needs_a_shell
from sayso_gate.target import SEND_PREFIX

_PROGRAM = re.compile(r"[\w./+*?\[\]!-]+")


def warnings(config: Config, first: int = 1) -> Iterator[str]:
    """About the policies from this number on."""
    twins: dict[PolicyConfig, tuple[int, Disposition]] = {}
    for number, rule in enumerate(config.policies, 1):
        scope = rule.model_copy(update={"then": Disposition.ASK, "budget": None})
        twin, then = twins.setdefault(scope, (number, rule.then))
        if number < first:
            continue
        problems = [*_selector(config, rule), *_conditions(rule), *_commands(config, rule)]
        problems += [*_lookalikes(rule), *budget_lint.problems(config, rule)]
        if rule.then is Disposition.ALLOW:
            problems += (f": it can never allow, because {why}" for why in _reserved(config, rule))
        if then is not rule.then:
            problems.append(
                f": policies[{twin}] says `{then}` to the very same asks, so a person is always "
                "asked; remove one of them"
            )
        yield from (visible(f"policies[{number}]{problem}") for problem in dict.fromkeys(problems))


def _selector(config: Config, rule: PolicyConfig) -> Iterator[str]:
    if rule.agent and not any(matches(rule.agent, name) for name in config.principals):
        yield f".agent: it can never match, because no principal's name is like `{rule.agent}`"
    if _is_send(rule) and not _targets(config, rule):
        yield f".action: it can never match, because [targets] has nothing for `{rule.action}`"
    lowest = _lowest_risk(config, rule)
    if rule.risk and rule.risk.level < lowest.level:
        yield (
            f".risk: it can never match, because the action's risk is at least {lowest}; "
            "remove `risk`, or list the action under [actions] with a lower one"
        )


def _conditions(rule: PolicyConfig) -> Iterator[str]:
    meanwhile = "" if rule.then is Disposition.ALLOW else ". Until then, a person is asked"
    for condition, why, _ in mistakes(rule):
        yield f".when.{'.'.join(condition.path)}: it can never match as written: {why}{meanwhile}"


def _commands(config: Config, rule: PolicyConfig) -> Iterator[str]:
    if not rule.command:
        return
    action, targets = rule.action or "", _targets(config, rule)
    is_message = targets and all("command" not in used_names(config.targets[t]) for t in targets)
    if action.lower() in OTHER_TOOLS or (_is_send(rule) and is_message):
        yield f".command: it can never match, because `{rule.action}` has no command; use `when`"
    is_line = not isinstance(kind_named(action), CommandKind)
    for text in rule.command:
        program, *_ = words = text.split() or [text]
        odd = [word for word in words if needs_a_shell(word)]
        is_plain = _PROGRAM.fullmatch(program) and program not in KEYWORDS
        if program.isascii() and ("=" in program or (is_line and not is_plain)):
            odd.insert(0, program)
        if odd:
            yield (
                f".command: `{text}` can never match as written, because `{odd[0]}` is shell "
                "syntax; write only a program and its plain words"
            )


def _lookalikes(rule: PolicyConfig) -> Iterator[str]:
    texts = [(".command", text) for text in rule.command]
    for condition in sorted(rule.when, key=str):
        key = ".when." + ascii(".".join(condition.path))[1:-1]
        values = [value for value in condition.values if isinstance(value, str)]
        texts += [(key, text) for text in (*condition.path, *values)]
        for text in (*condition.path, *(values if condition.test != "glob" else ())):
            if text.strip() and text != text.strip(" "):
                yield f"{key}: {text!a} starts or ends with a space; remove it"
    for key, text in texts:
        if char := first_lookalike(text):
            name = unicodedata.name(char, "a control character").lower()
            yield (
                f"{key}: {text!a} holds U+{ord(char):04X} ({name}), so it is not the plain text "
                "that it looks like; retype it"
            )


def _reserved(config: Config, rule: PolicyConfig) -> Iterator[str]:
    """Why everything that an allow matches still goes to a person."""
    if Risk.CRITICAL in (rule.risk, _lowest_risk(config, rule)):
        yield "a person decides all that is critical"
    if any(e.quorum > 1 or e.approvers or e.humans_only for e in _entries(config, rule)):
        yield "the action has `quorum`, `approvers` or `humans_only`"
    kinds = {entry.kind for name, entry in config.principals.items() if matches(rule.agent, name)}
    if kinds == {Kind.EPHEMERAL}:
        yield "no allow covers an ephemeral principal"
    targets = [config.targets[name] for name in _targets(config, rule)]
    if _is_send(rule) and targets and all(target.takes_recipients for target in targets):
        yield "a person approves each send to a target that takes proposed recipients"
    elif _is_send(rule) and "*" in (rule.action or ""):
        yield "an allow for a send must name its target exactly"
    elif _is_send(rule) and not rule.digest:
        tested = {condition.path[0] for condition in rule.when}
        for target in _targets(config, rule):
            for name in sorted(config.targets[target].choosing_params - tested):
                yield (
                    f"`{name}` picks among the target's choices; list those that need no person, "
                    f'as in when = {{ {name} = ["NAME"] }}'
                )


def _is_send(rule: PolicyConfig) -> bool:
    return is_within(rule.action, f"{SEND_PREFIX}*")


def _targets(config: Config, rule: PolicyConfig) -> list[str]:
    return [name for name in config.targets if matches(rule.action, SEND_PREFIX + name)]


def _entries(config: Config, rule: PolicyConfig) -> list[ActionConfig]:
    """Those that apply to every action that the rule is about."""
    action = rule.action or "*"
    return [entry for pattern, entry in config.actions.items() if is_within(action, pattern)]


def _lowest_risk(config: Config, rule: PolicyConfig) -> Risk:
    if certain := [entry.risk for entry in _entries(config, rule) if entry.risk]:
        return highest(*certain)
    possible = [
        entry.risk
        for pattern, entry in config.actions.items()
        if entry.risk and may_overlap(pattern, rule.action or "*")
    ]
    return min([UNLISTED_RISK, *possible], key=lambda risk: risk.level)

"""Translates the config into the gate's own terms."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from sayso_config.condition_lint import mistakes
from sayso_config.destinations import destinations_for
from sayso_config.old_starter import old_rules
from sayso_config.schema import Config, PolicyConfig, Selecting, TierConfig
from sayso_gate.budget import Budget, as_decimal
from sayso_gate.pattern import Selector
from sayso_gate.permission import Permissions
from sayso_gate.policy import Disposition, Policy
from sayso_gate.precedence import Starter
from sayso_gate.principal import Principal
from sayso_gate.retyping import retyped
from sayso_gate.risk import DEFAULT_TIERS, Tier
from sayso_gate.rulebook import ActionEntry, Route, Rulebook
from sayso_gate.shell import CommandPattern, Splitter
from sayso_gate.site import Site
from sayso_gate.target import SEND_PREFIX, Target
from sayso_gate.webhook import Webhook


def rulebook(
    config: Config, permissions: Permissions, split_shell: Splitter, own_paths: Sequence[str] = ()
) -> Rulebook:
    """`own_paths` are the gate's home and files, which are private in every project."""
    return Rulebook(
        principals={
            name: Principal(
                name, entry.kind, entry.roles, config.capabilities_of(name), entry.os_user
            )
            for name, entry in config.principals.items()
        },
        external_ids={
            identity: name
            for name, entry in config.principals.items()
            for identity in entry.external_ids.items()
        },
        permissions=permissions,
        tiers={
            risk: _tier(default, config.tiers.get(risk, TierConfig()))
            for risk, default in DEFAULT_TIERS.items()
        },
        actions=(
            *(ActionEntry(pattern, **dict(entry)) for pattern, entry in config.actions.items()),
            *(
                ActionEntry(SEND_PREFIX + name, humans_only=True, proposes_recipients=True)
                for name, target in config.targets.items()
                if target.takes_recipients
            ),
        ),
        policies=tuple(
            policy
            for number, entry in enumerate(config.policies, 1)
            for policy in _policies(f"policies[{number}]", entry)
        ),
        split_shell=split_shell,
        routes=tuple(
            Route(_selector(entry), _destinations(config, *entry.to), entry.after)
            for entry in config.routes
        ),
        default_destinations=_destinations(config, *config.channels.switched_on),
        targets={
            name.lower(): Target(
                name.lower(),
                t.hash,
                t.deadline,
                t.repeat_window,
                t.preview,
                t.choosing_params,
                t.proposed_recipients,
                t.editables,
            )
            for name, t in config.targets.items()
        },
        sites=tuple(
            Site(name.lower(), s.hash, s.hosts, s.agents, s.token is not None, s.env)
            for name, s in config.sites.items()
        ),
        webhooks={
            name: Webhook(Selector(w.action, agent=w.agent), w.kinds)
            for name, w in config.webhooks.items()
        },
        token_ttl=config.tokens.ttl,
        wall_after_denial=config.walls.after_denial,
        wall_after_expiry=config.walls.after_expiry,
        pending_per_agent=config.limits.pending_per_agent,
        cards_per_hour=config.limits.cards_per_hour,
        notices_per_hour=config.limits.notices_per_hour,
        starter=_starter(config, own_paths),
    )


def _starter(config: Config, own_paths: Sequence[str]) -> Starter:
    projects = {
        agent: tuple(entry.project(own_paths) for entry in config.projects if entry.agent == agent)
        for agent in {entry.agent for entry in config.projects}
    }
    return Starter(projects, frozenset(f"policies[{n}]" for n in old_rules(config.policies)))


def _tier(default: Tier, entry: TierConfig) -> Tier:
    return Tier(entry.ttl or default.ttl, entry.nudge or default.nudge, entry.require_signed)


def _policies(name: str, entry: PolicyConfig) -> Iterator[Policy]:
    """One for each of its commands. A deny also covers what its text looks like."""
    texts = [*entry.command, *map(retyped, entry.command if entry.then is Disposition.DENY else ())]
    each_command = dict.fromkeys(tuple(text.split()) or (text,) for text in texts if text)
    mistaken = frozenset(each.condition for each in mistakes(entry) if each.fails_open)
    selector, budget = _selector(entry), _budget(entry)
    for words in each_command or [()]:
        command = CommandPattern(words, entry.options) if words else None
        yield Policy(
            name, selector, entry.then, entry.when, entry.digest, command, mistaken, budget
        )


def _budget(entry: PolicyConfig) -> Budget | None:
    if entry.budget is None:
        return None
    # Stored spending is found by this. A change to how it is made starts every budget afresh.
    scope = [
        [(part or "").lower() for part in (entry.action, entry.agent, entry.risk, entry.digest)],
        sorted(
            json.dumps([c.path, c.test, c.of_list, sorted(map(repr, c.values))]) for c in entry.when
        ),
        sorted(text.split() for text in entry.command),
        None if entry.options is None else sorted(entry.options),
        entry.budget.sum,
    ]
    key = hashlib.sha256(json.dumps(scope).encode()).hexdigest()[:32]
    return Budget(key, as_decimal(entry.budget.at_most), entry.budget.per, entry.budget.sum)


def _selector(entry: Selecting) -> Selector:
    return Selector(entry.action, entry.risk, entry.agent)


def _destinations(config: Config, *written: str) -> tuple[str, ...]:
    return tuple(
        destination for entry in written for destination in destinations_for(config, entry)
    )

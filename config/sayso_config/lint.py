"""Faults that show only when the tables are read together."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import combinations, product, starmap

from sayso_config import old_starter, policy_lint, projects
from sayso_config.channels import Account
from sayso_config.destinations import destinations_for, people_at
from sayso_config.schema import Config
from sayso_gate.pattern import matches, may_overlap
from sayso_gate.permission import APPROVE, LINK, PRIVILEGED
from sayso_gate.principal import GATE


def nearest(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(known), n=1, cutoff=0)
    return f"the nearest is `{close[0]}`" if close else "none is defined"


def errors(config: Config) -> list[str]:
    """What stops sayso from starting. Each group of checks relies on those before it."""
    return (
        list(_principal_errors(config))
        or [
            *_selector_errors(config),
            *_channel_errors(config),
            *projects.repeated(config.projects),
        ]
        or [*_target_errors(config), *_site_errors(config)]
    )


def _principal_errors(config: Config) -> Iterator[str]:
    names = {GATE: "the gate itself"}
    ids: dict[tuple[str, str], str] = {}
    for name, principal in config.principals.items():
        if (first := names.setdefault(name.lower(), name)) != name:
            yield f"principals.{name}: too like the name of {first}; choose another"
        for role in principal.roles:
            if role not in config.roles:
                hint = nearest(role, config.roles)
                yield f"principals.{name}.roles: `{role}` is not under [roles]; {hint}"
        for kind, external_id in principal.external_ids.items():
            if (first := ids.setdefault((kind, external_id), name)) != name:
                yield f"principals.{name}.{kind}: {first} has the same one; give each their own"


def _selector_errors(config: Config) -> Iterator[str]:
    for table, entries in (("policies", config.policies), ("routes", config.routes)):
        for number, entry in enumerate(entries, 1):
            yield from _unknown_agent(config, f"{table}[{number}]", entry.agent)
    for name, webhook in config.webhooks.items():
        yield from _unknown_agent(config, f"webhooks.{name}", webhook.agent)


def _unknown_agent(config: Config, entry: str, agent: str | None) -> Iterator[str]:
    if agent and "*" not in agent and not any(matches(agent, name) for name in config.principals):
        hint = nearest(agent, config.principals)
        yield f"{entry}.agent: `{agent}` is not under [principals]; {hint}"


def _channel_errors(config: Config) -> Iterator[str]:
    for kind in config.channels.switched_on:
        if not people_at(config, kind):
            yield (
                f"channels.{kind}: no approver could answer there; set principals.NAME.{kind} "
                f"for someone whose roles hold {APPROVE}"
            )
    for name, principal in config.principals.items():
        for kind, account in principal.accounts.items():
            if isinstance(account, Account):
                others = [a for other, a in config.accounts(type(account)).items() if other != name]
                yield from (f"principals.{name}.{kind}.{e}" for e in account.errors(name, others))
    for number, route in enumerate(config.routes, 1):
        for destination in route.to:
            try:
                destinations_for(config, destination)
            except ValueError as error:
                yield f"routes[{number}].to: {error}"


def _target_errors(config: Config) -> Iterator[str]:
    if len({name.lower() for name in config.targets}) < len(config.targets):
        yield "targets: two names differ only in their letter case; rename one"
    for name, target in config.targets.items():
        if target.reaches_cards(config):
            yield f"targets.{name}: it could post where approval cards appear; choose another place"


def _site_errors(config: Config) -> Iterator[str]:
    if len({name.lower() for name in config.sites}) < len(config.sites):
        yield "sites: two names differ only in their letter case; rename one"
    for (one, a), (other, b) in combinations(config.sites.items(), 2):
        shared = (set(a.hosts) & set(b.hosts)) or {a.env} & {b.env} - {None}
        if shared and any(starmap(may_overlap, product(a.agents, b.agents))):
            yield (
                f"sites.{other}: sites.{one} also has {min(map(str, shared))}; "
                "remove one, or give the two different `agents`"
            )


def warnings(config: Config) -> Iterator[str]:
    """What does not stop sayso, but is probably not meant."""
    held = [config.capabilities_of(name) for name in config.principals]
    approvers = [capabilities for capabilities in held if APPROVE in capabilities]
    if not approvers:
        yield f"principals: nobody holds {APPROVE}, so every request will expire"
    for role, capabilities in config.roles.items():
        for capability in set(capabilities) - PRIVILEGED:
            if close := get_close_matches(capability, PRIVILEGED, n=1, cutoff=0.88):
                yield f"roles.{role}: `{capability}` is not built in; did you mean `{close[0]}`?"
    for pattern, action in config.actions.items():
        able = sum((action.approvers or APPROVE) in capabilities for capabilities in approvers)
        if approvers and able < action.quorum:
            yield f'actions."{pattern}": it needs {action.quorum} approvers, and {able} may decide'
    for name, site in config.sites.items():
        covered = [each for each in config.principals if any(matches(p, each) for p in site.agents)]
        if not any(LINK in config.capabilities_of(each) for each in covered):
            yield f"sites.{name}: none of its agents holds {LINK}, which the door needs"
    for number, project in enumerate(config.projects, 1):
        if project.agent not in config.principals:
            hint = nearest(project.agent, config.principals)
            yield f"projects[{number}].agent: `{project.agent}` is not under [principals]; {hint}"
    yield from old_starter.warnings(config.policies)
    yield from policy_lint.warnings(config)

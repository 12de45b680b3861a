"""Plans the users and groups that a config calls for. It reads and changes nothing itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sayso_adapters.linux.accounts import Accounts, AddGroup, AddUser, Join, Leave
from sayso_adapters.linux.identity import group_of
from sayso_config.errors import ConfigError
from sayso_config.schema import Config
from sayso_gate.permission import ADMIN, PRIVILEGED
from sayso_gate.principal import Kind

USER_PREFIX = "agent-"
_NAME = re.compile(r"[A-Za-z_][\w.-]{0,31}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Plan:
    changes: list[AddGroup | AddUser | Join | Leave]
    new_os_users: dict[str, str]  # by principal, to be written into the config
    strangers: list[tuple[str, str]]  # members that neither the config nor sayso put there
    notes: list[str]


def plan(config: Config, host: Accounts, ours: Accounts, runner: str | None = None) -> Plan:
    """`runner` is who ran it through sudo, or None for root itself."""
    new_os_users = {
        name: USER_PREFIX + name.lower()
        for name, entry in config.principals.items()
        if entry.kind is Kind.AGENT and entry.os_user is None
    }
    users = {name: each.os_user for name, each in config.principals.items() if each.os_user}
    users |= new_os_users
    capabilities = sorted({each for role in config.roles.values() for each in role})
    held = {(name, each) for name in users for each in config.capabilities_of(name)}
    # That group writes the config, and an agent that can do so can approve anything.
    barred = {(name, ADMIN) for name in users if config.principals[name].kind is not Kind.HUMAN}
    wanted = {(users[name], group_of(capability)) for name, capability in held - barred}
    joins = [Join(*pair) for pair in sorted(wanted - host.members)]

    if problems := [
        *_group_problems(capabilities, host, ours),
        *_user_problems(config, users, host, ours),
        *(_grant_problems(joins, host, runner) if runner else ()),
    ]:
        raise ConfigError("\n".join(problems))

    absent = [name for name, user in users.items() if user not in host.users]
    others = host.members - ours.members - wanted
    return Plan(
        [
            # Revocations go first, so that a later failure cannot hold them up.
            *(Leave(*pair) for pair in sorted(ours.members - wanted)),
            *(AddGroup(group) for group in map(group_of, capabilities) if group not in host.groups),
            *(AddUser(users[name]) for name in absent),
            *joins,
        ],
        new_os_users,
        sorted(pair for pair in others if pair[1] in ours.groups),
        [
            f"{name} stays out of {group_of(ADMIN)}, which can write the config: it is not a human."
            for name, _ in sorted(held & barred)
        ],
    )


def _group_problems(capabilities: list[str], host: Accounts, ours: Accounts) -> Iterator[str]:
    seen: dict[str, str] = {group_of(each): each for each in PRIVILEGED}
    for capability in capabilities:
        group = group_of(capability)
        if (first := seen.setdefault(group, capability)) != capability:
            yield f"{first} and {capability} would share the group {group}. Rename {capability}."
        elif not _NAME.fullmatch(group):
            yield f"{group} is too long or not ASCII: a group has 32 at most. Rename {capability}."
        elif group in host.groups and group not in ours.groups:
            yield (
                f"The group {group} exists, and sayso did not create it. "
                f"Rename {capability}, or remove that group."
            )


def _user_problems(
    config: Config, users: dict[str, str], host: Accounts, ours: Accounts
) -> Iterator[str]:
    groups = {*host.groups, *(group_of(each) for role in config.roles.values() for each in role)}
    seen: dict[str, str] = {}
    for name, user in users.items():
        entry, fix = config.principals[name], f"Choose a user with principals.{name}.os_user."
        if (first := seen.setdefault(user, name)) != name:
            yield f"{first} and {name} would share the user {user}. {fix}"
        elif not _NAME.fullmatch(user):
            yield f"{user} is too long or not ASCII: a user has 32 at most. {fix}"
        elif user in host.users:
            if entry.os_user is None and user not in ours.users:
                yield f"The user {user} exists, and sayso did not create it. {fix}"
        elif entry.kind is Kind.HUMAN:
            yield f"There is no user {user}, and sayso creates none for a human. {fix}"
        elif user in groups:
            yield f"The user {user} needs a group of that name, which is taken. {fix}"


def _grant_problems(joins: list[Join], host: Accounts, runner: str) -> Iterator[str]:
    for capability in sorted(PRIVILEGED):
        group = group_of(capability)
        if any(join.group == group for join in joins) and (runner, group) not in host.members:
            yield (
                f"{runner} is not in {group}, and so cannot grant {capability}. "
                "Have a member run this, or root from its own login (`sudo su -`)."
            )

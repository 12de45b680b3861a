"""The doctor's findings on who holds what, and what really enforces it."""

import os
import sys
from collections.abc import Iterator

from sayso_adapters.finding import Finding
from sayso_adapters.linux import accounts, identity, sync
from sayso_bot.home.host import runs_as_a_person
from sayso_bot.home.opening import OpenHome
from sayso_config.errors import ConfigError
from sayso_config.schema import Config
from sayso_gate.principal import Kind


def examine_authority(opened: OpenHome) -> Iterator[Finding]:
    rules, service_user = opened.gate.rules, identity.user_name(os.geteuid())
    for name, principal in rules.principals.items():
        shares = principal.os_user is not None and principal.os_user == service_user
        trial = shares or runs_as_a_person()
        labels = [
            f"{capability} ({rules.permissions.enforcement(principal, capability, trial=trial)})"
            for capability in sorted(principal.capabilities)
        ]
        yield Finding(f"principal {name}", ", ".join(labels) or "no capabilities")
        if shares and principal.kind is not Kind.HUMAN:
            yield Finding(
                f"principal {name}",
                f"it shares the OS user {service_user} with the service, so it can read the "
                "gate's keys and approve its own requests",
                "remove its os_user and run `sudo saysod permission sync`, or move the service "
                "to its own user with `sudo saysod install`",
            )
    if sys.platform == "linux" and opened.config.permission.backend == "os":
        yield from list(_drift(opened.config)) or [Finding("groups", "they match the config")]


def _drift(config: Config) -> Iterator[Finding]:
    fix = "sudo saysod permission sync --apply"
    try:
        host = accounts.existing()
        planned = sync.plan(config, host, accounts.created(host))
    except ConfigError as error:
        for line in str(error).splitlines():
            yield Finding("groups", line, f"mend that, then run `{fix}`")
        return
    for change in planned.changes:
        yield Finding("groups", f"they differ from the config; still to do: {change}", fix)
    for user, group in planned.strangers:
        detail = f"{user} is in {group}, with no role for it"
        yield Finding("groups", detail, f"give it the role, or `sudo gpasswd -d {user} {group}`")
    for line in accounts.lingering():
        yield Finding("groups", line, "restart that process")

"""The steps that give each agent its user and its groups."""

import os
from functools import partial
from pathlib import Path

from sayso_adapters.config_file import editing
from sayso_adapters.linux.sync import Plan
from sayso_bot.install.steps import Do, Step
from sayso_config.editing import table


def sudo_user() -> str | None:
    name = os.environ.get("SUDO_USER", "root")
    return None if name == "root" else name


def steps(planned: Plan, config_file: Path) -> list[Step]:
    return [
        *planned.changes,
        *(
            Do(
                f'set principals.{name}.os_user = "{user}" in {config_file}',
                partial(_set_os_user, config_file, name, user),
            )
            for name, user in planned.new_os_users.items()
        ),
    ]


def _set_os_user(config_file: Path, principal: str, user: str) -> None:
    with editing(config_file) as document:
        table(document, "principals", principal)["os_user"] = user

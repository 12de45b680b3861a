"""The plan for a laptop: the service starts at login, as the person."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from sayso_adapters.linux.files import Entry
from sayso_bot.home.folder import Home
from sayso_bot.install import units


@dataclass(frozen=True, slots=True)
class CreateHome:
    home: Home

    def __str__(self) -> str:
        return f"create {self.home.path}, with a starter config"

    def apply(self) -> None:
        self.home.create()


def plan(saysod: Path, home: Home, platform: str) -> tuple[list[CreateHome | Entry], str]:
    """What is still to do, and the command that then starts the service."""
    if platform == "darwin":
        path = Path.home() / "Library/LaunchAgents" / f"{units.LAUNCHD_LABEL}.plist"
        content = units.launchd_agent(saysod, home)
        start = f"launchctl bootstrap gui/{os.getuid()} {shlex.quote(str(path))}"
    else:
        settings = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        path, content = Path(settings, "systemd/user/sayso.service"), units.user_unit(saysod, home)
        start = "systemctl --user daemon-reload && systemctl --user enable --now sayso"
    steps: list[CreateHome | Entry] = [] if home.config_file.exists() else [CreateHome(home)]
    unit = Entry(path, 0o644, None, content)
    return steps if unit.is_in_place() else [*steps, unit], start

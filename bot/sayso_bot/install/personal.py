"""The plan for a laptop: the service starts at login, as the person."""

import os
import plistlib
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


def _agent_file(user_home: Path) -> Path:
    return user_home / "Library/LaunchAgents" / f"{units.LAUNCHD_LABEL}.plist"


def _unit_file(user_home: Path) -> Path:
    settings = os.environ.get("XDG_CONFIG_HOME") or user_home / ".config"
    return Path(settings, "systemd/user/sayso.service")


def unit_files(user_home: Path, home: Home) -> list[Path]:
    """Those that start this home's service at login. The link that enables one comes first."""
    unit, agent = _unit_file(user_home), _agent_file(user_home)
    if os.access(unit, os.R_OK, effective_ids=True) and units.is_for(unit.read_text(), home):
        return [unit.parent / "default.target.wants" / unit.name, unit]
    if os.access(agent, os.R_OK, effective_ids=True):
        arguments = plistlib.loads(agent.read_bytes())["ProgramArguments"]
        return [agent] if str(home.path) in arguments else []
    return []


def plan(saysod: Path, home: Home, platform: str) -> tuple[list[CreateHome | Entry], str]:
    """What is still to do, and the command that then starts the service."""
    if platform == "darwin":
        path, content = _agent_file(Path.home()), units.launchd_agent(saysod, home)
        start = f"launchctl bootstrap gui/{os.getuid()} {shlex.quote(str(path))}"
    else:
        path, content = _unit_file(Path.home()), units.user_unit(saysod, home)
        start = "systemctl --user daemon-reload && systemctl --user enable --now sayso"
    steps: list[CreateHome | Entry] = [] if home.config_file.exists() else [CreateHome(home)]
    unit = Entry(path, 0o644, None, content)
    return steps if unit.is_in_place() else [*steps, unit], start

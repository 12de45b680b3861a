"""The agent's home: one for each project, and kept from one start to the next."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sayso_adapters.agents.wiring import HOME
from sayso_adapters.linux.sandbox import Plan, owner_inside
from sayso_bot.sandbox.project import state_folder


def with_private_home(plan: Plan, files: Mapping[Path, str]) -> Plan:
    """`files` are read-only in it. Call this only while no agent runs in the project."""
    state, owner = state_folder(plan.workdir), owner_inside(plan)
    home, settings = state / "home", state / "home-settings"
    _make_folder(home, owner)
    shutil.rmtree(settings, ignore_errors=True)
    settings.mkdir()
    shown = {}
    for number, (path, text) in enumerate(files.items()):
        name = path.relative_to(HOME)
        # A mount would follow a link that the last run left.
        for folder in reversed(name.parents[:-1]):
            _make_folder(home / folder, owner)
        _remove(home / name)
        shown[path] = settings / str(number)
        shown[path].write_text(text)
        shown[path].chmod(0o644)
    return replace(plan, writable={**plan.writable, HOME: home}, shown={**plan.shown, **shown})


def _make_folder(path: Path, owner: tuple[int, int]) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        path.mkdir()
    path.chmod(0o700)
    os.chown(path, *owner)


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    else:
        shutil.rmtree(path)

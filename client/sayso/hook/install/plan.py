"""Works out the changes that add a project to a host's hook, or take one out."""

import json
import shlex
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sayso.errors import Invalid, Json
from sayso.hook import installed
from sayso.hook.install import jsonc
from sayso.hook.install.changes import Changes, not_understood, write
from sayso.hook.install.setup import Setup
from sayso.hook.installed import EVERYWHERE


class Wanted(NamedTuple):
    profile: Path
    timeout: int
    is_managed: bool


class Plan(NamedTuple):
    changes: Changes
    hooks_file: Path
    projects: dict[str, Json]  # the new list


def plan(setup: Setup, project: Path, everywhere: bool, wanted: Wanted | None) -> Plan:
    """With nothing wanted, it takes the project out."""
    changes = Changes()
    folders = [Path(each) for each in installed.worktrees_of(str(project))]
    projects = listed(setup)
    before = projects.pop(key := EVERYWHERE if everywhere else str(project), {})
    if wanted:
        before = projects.pop(str(project), before)
        projects[key] = {"profile": str(wanted.profile), "timeout": wanted.timeout}
        projects[key] |= {"folder": str(project)}
    if wanted or not everywhere:
        for file in (folder / name for folder in folders for name in setup.project_names):
            if file != setup.user_file and "sayso" in changes.text_of(file):
                setup.set_hook(changes, file, None, 0)

    file = shared_file(setup, bool(wanted and wanted.is_managed))
    sharing = [e for k, e in projects.items() if k == EVERYWHERE or not setup.project_file(Path(k))]
    timeout = max((each["timeout"] for each in sharing), default=0)
    words = setup.words(timeout, "--projects", str(setup.list_file)) if sharing else None
    if file != setup.user_file:
        setup.set_hook(changes, setup.user_file, None, 0)
    setup.set_hook(changes, file, words, timeout)
    if not everywhere and (own := setup.project_file(project)):
        file = own
        if wanted and not sharing:
            words = setup.words(wanted.timeout, "--profile", str(wanted.profile))
            setup.set_hook(changes, own, words, wanted.timeout)

    if wanted:
        if fault := setup.fault_in(changes.text_of(file)):
            raise not_understood(file, f"is ignored by {setup.title}, as {fault}")
        setup.turn_hooks_on(changes, folders)
        projects[key]["pinned"] = _pin(setup, changes, project) or before.get("pinned", False)
    elif before.get("pinned") and (pin := setup.pin(Path(before["folder"]))):
        changes.edit(pin[0], lambda text: _unpinned(text, pin[1]))
    if projects or setup.list_file.exists():
        changes.edit(setup.list_file, lambda _: json.dumps({"projects": projects}, indent=2) + "\n")
    return Plan(changes, file, projects)


def carry_out(setup: Setup, planned: Plan) -> None:
    """In an order that leaves no moment without a hook, and no hook without its list."""
    texts = planned.changes.pending()
    for path in dict.fromkeys((setup.list_file, planned.hooks_file, *texts)):
        if (text := texts.get(path)) is None:
            continue
        if path == setup.managed_file:
            _write_managed(setup, path, text)
        elif text:
            write(path, text)
        else:
            path.unlink()


def _write_managed(setup: Setup, path: Path, text: str) -> None:
    try:
        write(path, text, is_public=True)
    except PermissionError:
        write(staged := setup.list_file.with_suffix(".managed.json"), text)
        make = shlex.join(["sudo", "install", "-d", "-m", "755", str(path.parent)])
        copy = shlex.join(["sudo", "install", "-m", "644", str(staged), str(path)])
        detail = f"Only root can write {path}. Run this, then the same command again"
        raise Invalid("needs_root", f"{detail}: {make} && {copy}") from None


def listed(setup: Setup) -> dict[str, Json]:
    """The hooked projects. A hook of 0.1.0 in the user's settings counts as one for all."""
    projects = installed.read(str(setup.list_file)) if setup.list_file.exists() else {}
    for command in setup.commands_in(setup.user_file):
        if "--projects" not in command:
            words = shlex.split(command)
            given = dict(pairwise(words))
            timeout = int(given.get("--timeout", setup.host.default_timeout))
            projects.setdefault(EVERYWHERE, {"profile": given.get("--profile"), "timeout": timeout})
    return projects


def shared_file(setup: Setup, make_managed: bool = False) -> Path:
    """Once the hook is in the machine's managed settings, it stays there."""
    if make_managed and not setup.managed_file:
        raise Invalid("usage", f"sayso knows of no managed settings for {setup.title}.")
    if setup.managed_file and (make_managed or setup.commands_in(setup.managed_file)):
        return setup.managed_file
    return setup.user_file


def _pin(setup: Setup, changes: Changes, project: Path) -> bool:
    """Return whether the switch is new there."""
    if not (pin := setup.pin(project)):
        return False
    file, switch = pin
    if fault := setup.fault_in(changes.text_of(file)):
        raise not_understood(file, f"is ignored by {setup.title}, as {fault}")
    is_new = switch not in jsonc.loads(changes.text_of(file))
    changes.edit(file, lambda text: jsonc.put(text, [switch], False))
    return is_new


def _unpinned(text: str, switch: str) -> str:
    if jsonc.loads(text).get(switch) is False:
        text = jsonc.remove(text, [switch])
    return "" if text.strip() == "{}" else text

"""The projects for which a host's hook is installed, and which of them an event comes from.

One hook in the user's settings serves them all. Its command names the list, and so never changes.
"""

# ruff: noqa: PTH109, PTH110, PTH112, PTH118, PTH120, PTH123 (pathlib is slow to import)

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from sayso.errors import Invalid, Json
from sayso.hook.hosts import Host
from sayso.light_typing import NamedTuple
from sayso.profile import SANDBOX_URL

EVERYWHERE = "/"  # stands in the list for `--scope user`
# Names the folder for which `install/proof.py` tries the hook. The hook then only ever blocks.
PROOF_VARIABLE = "SAYSO_HOOK_PROOF"
PROOF_WORDS = "It was a test of the hook, which fired"
_STARTED = "/sayso/briefing.md"  # exists under `saysod start`


class Chosen(NamedTuple):
    profile: str | None
    timeout: int | None = None


def choose(host: Host, fields: Json, listed: str | None, profile: str | None) -> Chosen | None:
    """None where the hook has no say."""
    named = listed or profile
    is_sandboxed = os.environ.get("SAYSO_URL") == SANDBOX_URL and os.path.exists(_STARTED)
    if is_sandboxed and named and not os.path.exists(named):
        return None  # It was installed outside, and `saysod start` has brought a hook of its own.
    if not listed:
        return Chosen(profile)
    projects = read(listed)
    # The session's folder counts first, or an agent could leave the gate behind with `cd`.
    folders = [os.environ.get(PROOF_VARIABLE) or start_folder(host)]
    folders += [each for field in host.cwd_fields if isinstance(each := fields.get(field), str)]
    found = [each for folder in folders if (each := project_of(folder, projects))]
    if not found:
        return None
    entry = projects[next((each for each in found if each != EVERYWHERE), EVERYWHERE)]
    return Chosen(entry["profile"], entry["timeout"])


def start_folder(host: Host) -> str:
    return os.environ.get(host.start_variable or "") or os.getcwd()


def read(path: str) -> dict[str, Json]:
    try:
        with open(path, "rb") as file:
            return dict(json.load(file)["projects"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        detail = f"The list of hooked projects, {path}, cannot be read ({error})."
        fix = "Delete it if it is there, and run `sayso hook install` again in each project."
        raise Invalid("bad_projects", f"{detail} {fix}") from None


def project_of(folder: str, projects: dict[str, Json]) -> str | None:
    """The nearest project that holds the folder, or whose git worktree does."""
    if (folder := os.path.realpath(folder)) in projects:
        return folder
    by_place = {_place_in_git(each): each for each in projects}
    for each in _upwards(folder):
        if each in projects:
            return each
        if (place := _place_in_git(each)) and place in by_place:
            return by_place[place]
    return None


def worktrees_of(project: str) -> list[str]:
    """The project's folder in each work tree of its repository, itself first."""
    found = [project]
    if place := _place_in_git(project):
        repository, inside = place
        tops = [os.path.dirname(repository)]
        with suppress(OSError):
            for each in list(os.scandir(os.path.join(repository, "worktrees"))):
                tops.append(os.path.dirname(_named_in(each.path, "gitdir") or ""))
        folders = (os.path.normpath(os.path.join(top, inside)) for top in tops if top)
        found += [each for each in folders if os.path.isdir(each) and _place_in_git(each) == place]
    return list(dict.fromkeys(found))


def _place_in_git(folder: str) -> tuple[str, str] | None:
    """The repository and the path inside it, which are the same in all of its work trees."""
    for top in _upwards(folder):
        if os.path.exists(git := os.path.join(top, ".git")):
            git = _named_in(top, ".git") or git
            return _named_in(git, "commondir") or git, os.path.relpath(folder, top)
    return None


def _named_in(folder: str, name: str) -> str | None:
    """The path that one of git's pointer files holds."""
    if not os.path.isfile(path := os.path.join(folder, name)):  # noqa: PTH113
        return None
    with open(path, "rb") as file:
        text = os.fsdecode(file.readline(4096)).removeprefix("gitdir: ").rstrip("\r\n")
    return os.path.realpath(os.path.join(folder, text))


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder

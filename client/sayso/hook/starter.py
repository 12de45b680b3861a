"""The starter policy for one agent, host and project.

It has no `ask` rules: one that overlapped a deny would turn it into a question. What should be
asked is left out of the allow rules instead.
"""

import glob
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from sayso import credentials, profile
from sayso.errors import Invalid, Json
from sayso.hook.commands import READING, Commands
from sayso.hook.hosts import HOSTS, Host

RUN_LATER = (
    ".*",  # .git, .envrc, .mcp.json, each host's settings, CI: in whatever spelling
    "HEAD",  # It makes a folder a bare repository, whose `config` names programs for git to run.
    *("node_modules", "venv", "site-packages", "*.pth"),
    # Every host's, since one agent could leave instructions for another.
    *dict.fromkeys(
        Path(file).name
        for host in HOSTS.values()
        for file in (host.user_settings, host.project_settings, *host.instruction_files)
    ),
)


def policy(
    host: Host, agent: str, project: Path, profile_file: Path | None, accepted: Iterable[Commands]
) -> str:
    private = _private(profile_file)
    for path in private:
        # A search of the project would read it without ever naming it.
        if Path(path).is_relative_to(project) or project.is_relative_to(path):
            raise Invalid(
                "bad_project",
                f"The project {project} overlaps {path}, which an agent must not read. "
                "Run this in the project's own folder, or pass --project.",
            )
    rules = [*_denials(host, private), *_allowances(host, project, accepted)]
    return "\n".join(_table({"agent": agent} | rule) for rule in rules)


def _private(profile_file: Path | None) -> list[str]:
    """The profiles, and each place where the gate's home may be."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    homes = [Path(data, "sayso"), Path.home() / "Library/Application Support/sayso"]
    homes.append(Path("/var/lib/sayso"))
    named = [*homes, os.environ.get("SAYSO_HOME"), profile.folder(), profile_file]
    return sorted({str(Path(each).expanduser().resolve()) for each in named if each})


def _denials(host: Host, private: list[str]) -> Iterator[Json]:
    shell = f"tool.{host.shell}"
    yield {"action": "tool.*", "when": {"paths": {"any_under": private}}, "then": "deny"}
    yield {"action": shell, "command": ["saysod *", "*/saysod *"], "then": "deny"}
    # Behind sudo, env or `sh -c`, or in a line that is not plain.
    anywhere = ["saysod *", "*[ /;&|(`'\"\n]saysod *"]
    yield {"action": shell, "when": {"input.command": {"glob": anywhere}}, "then": "deny"}


def _allowances(host: Host, project: Path, accepted: Iterable[Commands]) -> Iterator[Json]:
    def allow(tool: str, **fields: object) -> Json:
        return {"action": f"tool.{tool}", **fields, "then": "allow"}

    # `any_under` keeps out a call in which the hook found no path at all.
    inside = {"all_under": str(project), "any_under": str(project)}
    readable = inside | {"none_like": _globs(project, credentials.NAMES)}
    writable: Json = inside | {"none_like": _globs(project, credentials.NAMES + RUN_LATER)}
    if programs := _programs_inside(project):
        writable["none_under"] = programs
    for tool in host.bookkeeping:
        yield allow(tool)
    for tool in (*host.reads, *host.searches):
        yield allow(tool, when={"paths": readable})
    for tool in host.edits:
        yield allow(tool, when={"paths": writable})
    for tool in host.patches:
        yield allow(tool, when={"paths": writable, "removes": {"none_under": "/"}})
    for patterns, options in (*READING, *accepted):
        yield allow(host.shell, command=patterns, options=options.split(), when={"paths": readable})


def _programs_inside(project: Path) -> list[str]:
    """Folders whose files an allowed command, or the hook itself, would run."""
    folders = [*os.get_exec_path(), sys.prefix, str(Path(__file__).parents[1])]
    found = {Path(each).resolve() for each in folders if Path(each).is_absolute()}
    return sorted(str(each) for each in found if each.is_relative_to(project))


def _globs(project: Path, names: Iterable[str]) -> list[str]:
    """Each name as a file or a folder, at any depth below the project."""
    root = glob.escape(str(project))
    return [f"{root}*/{name}" for name in names]


def _table(rule: Json) -> str:
    return "[[policies]]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in rule.items())


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)

"""A host's tool call as an action, its params and a reason."""

# ruff: noqa: PTH100, PTH109 (pathlib is slow to import)

import os
import re
from collections.abc import Iterator

from sayso.errors import Invalid, Json
from sayso.hook import paths
from sayso.hook.hosts import Host
from sayso.light_typing import NamedTuple
from sayso.project import project_around

LONGEST_REASON = 500
LONGEST_NAME = 200
PATH_ENDINGS = ("path", "paths", "file", "files", "dir", "directory", "directories", "cwd")


class Call(NamedTuple):
    action: str
    params: Json
    reason: str
    session: str | None = None
    project: str | None = None
    subagent: str | None = None


def parse(host: Host, fields: Json) -> Call:
    match fields.get(host.tool_field), fields.get(host.arguments_field):
        case str(tool), dict(arguments) if tool:
            try:
                return _with_origin(_call(host, tool, arguments, _cwd(host, fields)), fields)
            except ValueError as error:
                raise Invalid("bad_input", f"A path in it cannot be a file's: {error}.") from None
    raise Invalid(
        "bad_input",
        f"Stdin is not JSON with a `{host.tool_field}` and a `{host.arguments_field}` object. "
        f"Run `sayso hook install {host.name}` to put the hook on the right event.",
    )


def _with_origin(call: Call, event: Json) -> Call:
    return call._replace(
        session=_name(event, "session_id", "conversation_id"),
        project=project_around(call.params["cwd"]),
        subagent=_name(event, "agent_type", "agent_id"),
    )


def _name(event: Json, *fields: str) -> str | None:
    """It is only shown, so one that the gate would refuse is left out and blocks nothing."""
    given = (event.get(field) for field in fields)
    names = (name for name in given if name and isinstance(name, str) and name.isprintable())
    return next((name[:LONGEST_NAME] for name in names), None)


def _cwd(host: Host, event: Json) -> str:
    for field in host.cwd_fields:
        given = event.get(field)
        if cwd := given[0] if given and isinstance(given, list) else given:
            if not isinstance(cwd, str):
                raise Invalid("bad_input", f"Its `{field}` must name a folder, as text.")
            return os.path.abspath(cwd)
    return os.getcwd()


def _call(host: Host, tool: str, arguments: Json, cwd: str) -> Call:
    reason = ""
    if (field := host.reason_fields.get(tool)) and isinstance(arguments.get(field), str):
        arguments = dict(arguments)  # the rest of the hook still reads the event as it came
        reason = " ".join(arguments.pop(field).split())[:LONGEST_REASON]
    named = {path for text in _path_fields(arguments) for path in paths.possible_paths(cwd, text)}
    command = arguments.get("command")
    more: Json = {}
    if tool in host.shells and isinstance(command, str):
        named = paths.of_line(named or {cwd}, command)
    elif tool in host.searches:
        globs = [text for field in host.searches[tool] for text in _texts(arguments.get(field))]
        named = paths.of_search(named or {cwd}, globs)
    elif tool in host.patches and isinstance(command, str):
        touched, removed = paths.of_patch(cwd, command)
        named |= touched
        more["removes"] = paths.resolved(removed)
    name = re.sub(r"[^A-Za-z0-9._:-]", "-", tool)[:190]
    if name != tool:
        more["tool"] = tool
    params = {"input": arguments, "cwd": os.path.realpath(cwd), "paths": paths.resolved(named)}
    return Call(f"tool.{name}", params | more, reason or f"A tool call from {host.name}.")


def _path_fields(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _path_fields(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key.lower().endswith(PATH_ENDINGS):
                yield from _texts(each)
            yield from _path_fields(each)


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str) and each]

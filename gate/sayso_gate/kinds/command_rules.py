"""What policies make of a bound command. Its words alone do not say what would run."""

import posixpath
from collections.abc import Iterator

from sayso_gate.action import Params
from sayso_gate.policy import Policy
from sayso_gate.shell import Command

_PLAIN_PARAMS = {"argv", "program", "cwd", "user", "run_as", "env", "files", "empty_cwd"}
PLAIN_VARIABLES = {"PATH", "HOME", "LANG", "TERM"}  # `sayso run` passes these unasked
SYSTEM_FOLDERS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"}


def commands(params: Params) -> list[Command] | None:
    argv, program = params["argv"], params.get("program", "")
    if not (isinstance(argv, list) and argv and {*map(type, argv), type(program)} == {str}):
        return None
    is_piped, has_other_input = "stdin" in params, any(_other_inputs(params))
    return [Command(tuple(argv), program[-4096:], is_piped, has_other_input)]


def why_allow_falls_short(params: Params, allow: Policy) -> str | None:
    if "run_as" in params and not allow.tests("run_as"):
        return "an allow for another user's command must name `run_as`, or its digest"
    is_for_some = allow.command and allow.command.fixed
    if not (is_for_some or allow.tests("argv") or allow.tests("program")):
        return None  # it allows any command at all, so no input could make one do more
    for path in _other_inputs(params):
        if not allow.tests(*path):
            return f"{allow.name} does not test `{'.'.join(path)[:80]}`, which this command has"
    if allow.command and is_for_some and not allow.tests("program"):
        return _why_another_program(params, allow.name, allow.command.words[0])
    return None


def lists_other_input(params: Params, allow: Policy) -> bool:
    return all(allow.lists_values_of(*path) for path in _other_inputs(params))


def _other_inputs(params: Params) -> Iterator[tuple[str, ...]]:
    """Where the params hold more than a plain command does."""
    yield from ((name,) for name in params if name not in _PLAIN_PARAMS)
    env = params.get("env", {})
    if isinstance(env, dict):
        yield from (("env", name) for name in env if name not in PLAIN_VARIABLES)
    else:
        yield ("env",)


def _why_another_program(params: Params, rule: str, wanted: str) -> str | None:
    """The agent sets PATH, so a bare name counts only if it led to the system's own program."""
    match params:
        case {"argv": [str(name), *_], "program": str(program)}:
            if "/" in wanted or is_the_systems(name, program):
                return None
    return f"the program is not the system's `{wanted}`, and {rule} does not test `program`"


def is_the_systems(name: str, program: str) -> bool:
    folder, file = posixpath.split(program)
    # A link named `git` may lead to a shell. `python3` may lead to `python3.11`.
    is_same = file.startswith(name) and not file[len(name) :].strip("0123456789.")
    return folder in SYSTEM_FOLDERS and is_same

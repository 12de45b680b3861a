"""Reads tool calls from recordings, and from the session files of Claude Code, Codex and Gemini.

A recording has one call on each line, with `tool_name`, `tool_input`, `cwd` and maybe `risky`.
An `index.json` beside it may give its `host` and its project's `files`. In every call that is
read, `@PROJECT@` and `@HOME@` stand for those two folders.
"""

import json
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field

_HOME = re.compile(r"/root(?![^/])|/(?:home|Users)/[^/]+")
# Newer Codex models call their tools from a script.
_SCRIPTED = re.compile(
    r"""tools\.(?:exec_command\(\s*\{[^{}]*?\bcmd"?\s*:|(?P<is_patch>apply_patch)\()"""
    r"""\s*(?P<text>"(?:[^"\\]|\\.)*+")"""
)


@dataclass(frozen=True)
class Call:
    host: str
    session: str
    tool: str
    arguments: dict
    cwd: str
    risky: str | None = None


@dataclass
class Recording:
    """The calls in one project, which share its grants."""

    name: str
    calls: list = field(default_factory=list)
    files: dict = field(default_factory=dict)


def recordings_in(folder):
    index_file = folder / "index.json"
    index = json.loads(index_file.read_text("utf-8-sig")) if index_file.is_file() else {}
    recordings, by_project = [], {}
    for file in sorted(folder.rglob("*.jsonl")) if folder.is_dir() else [folder]:
        entries, about = list(_entries(file)), index.get(file.stem, {})
        if calls := list(_recorded(entries, about.get("host", "claude-code"), file.stem)):
            recordings.append(Recording(file.stem, calls, about.get("files", {})))
        elif calls := [call for read in _AGENTS for call in read(entries, file)]:
            project = calls[0].cwd
            recording = by_project.setdefault(project, Recording(project))
            recording.calls += [_with_placeholders(call, project) for call in calls]
    return [*recordings, *by_project.values()]


def with_text(value, change):
    if isinstance(value, dict):
        return {key: with_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [with_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _entries(file):
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        for line in lines:
            with suppress(ValueError):  # such as the last line of a session that still runs
                if isinstance(entry := json.loads(line), dict):
                    yield entry


def _recorded(entries, host, session):
    for entry in entries:
        match entry:
            case {"tool_name": str(tool), "tool_input": dict(arguments), "cwd": str(cwd)}:
                yield Call(host, session, tool, arguments, cwd, entry.get("risky"))


def _claude_code(entries, file):
    seen = set()
    for entry in entries:
        match entry:
            case {"type": "assistant", "cwd": str(cwd), "message": {"content": list(blocks)}}:
                session = str(entry.get("sessionId", file.stem))
                for block in blocks:
                    match block:
                        case {
                            "type": "tool_use",
                            "id": str(id_),
                            "name": tool,
                            "input": dict(given),
                        }:
                            if id_ not in seen:
                                yield Call("claude-code", session, tool, given, cwd)
                            seen.add(id_)


def _codex(entries, file):
    cwd = None
    for entry in entries:
        match entry:
            case {"type": "session_meta" | "turn_context", "payload": {"cwd": str(cwd)}}:
                pass
            case {"type": "response_item", "payload": dict(item)} if cwd:
                for tool, arguments in _as_codex_hooks_it(item):
                    yield Call("codex", file.stem, tool, arguments, cwd)


def _gemini(entries, file):
    root = file.parent.parent / ".project_root"
    cwd = root.read_text().strip() if root.is_file() else None
    calls = {}  # a message is written again each time that it grows
    for entry in entries if cwd else ():
        for each in entry.get("toolCalls") or ():
            match each:
                case {"id": str(id_), "name": str(tool), "args": dict(given)}:
                    calls[id_] = Call("gemini", file.stem, tool, given, cwd)
    return calls.values()


_AGENTS = (_claude_code, _codex, _gemini)


def _as_codex_hooks_it(item):
    match item:
        case {"type": "custom_tool_call", "name": "apply_patch", "input": str(patch)}:
            yield "apply_patch", {"command": patch}
        case {"type": "custom_tool_call", "input": str(script)}:
            for found in _SCRIPTED.finditer(script):
                with suppress(ValueError):
                    yield found["is_patch"] or "Bash", {"command": json.loads(found["text"])}
        case {"type": "local_shell_call", "action": {"command": command}}:
            yield _command(command)
        case {"type": "function_call", "name": str(name), "arguments": str(text)}:
            with suppress(ValueError):
                yield from _function(name, json.loads(text))


def _function(name, arguments):
    match name, arguments:
        case "shell" | "shell_command" | "exec_command", {"cmd": command} | {"command": command}:
            yield _command(command)
        case "apply_patch", {"input": patch}:
            yield name, {"command": patch}
        case _, dict() if name != "write_stdin":  # which Codex does not hook
            yield name, arguments


def _command(command):
    match command:
        case ["apply_patch", patch]:
            return "apply_patch", {"command": patch}
        case [_, "-c" | "-lc", line] | str(line):
            return "Bash", {"command": line}
    return "Bash", {"command": shlex.join(map(str, command))}


def _with_placeholders(call, project):
    folders = {project: "@PROJECT@"} if project != "/" else {}
    if home := _HOME.match(project):
        folders.setdefault(home[0], "@HOME@")
    written = re.compile(rf"(?:{'|'.join(map(re.escape, folders)) or '(?!)'})(?![\w.-])")

    def change(text):
        return written.sub(lambda found: folders[found[0]], text)

    arguments = with_text(call.arguments, change)
    return Call(call.host, call.session, call.tool, arguments, change(call.cwd))

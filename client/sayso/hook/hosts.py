"""How each coding agent calls a hook, and reads its answer. Its settings are in `install/`."""

import os
from collections.abc import Callable

from sayso.errors import Json
from sayso.light_typing import NamedTuple
from sayso.project import project_around


class Event(NamedTuple):
    """One of a host's events. Each that a host lists is installed, and dispatched by its name."""

    name: str
    handler: str  # a module in `events/`, whose `answer(run)` gives the answer
    on_failure: Callable[[str], Json | None]  # the answer when that raises, from the reason


class Host(NamedTuple):
    """No field has a default: an answer in another host's form would let the call run."""

    name: str

    # Installing
    events: tuple[Event, ...]  # the first comes before each tool call
    entry: Callable[[str, int], Json]  # the hook as listed, from its command and its seconds
    default_timeout: int  # seconds

    # Reading a call
    tool_field: str
    arguments_field: str
    cwd_fields: tuple[str, ...]  # the first that is set counts
    start_variable: str | None  # names the session's first folder, where the hook runs elsewhere
    reason_fields: dict[str, str]  # for a tool, the argument that only says why it is called

    # Its tools
    shell: str
    reads: tuple[str, ...]
    searches: dict[str, tuple[str, ...]]  # each with the arguments that hold a glob
    edits: tuple[str, ...]
    patches: tuple[str, ...]  # edits whose `command` is a patch
    bookkeeping: tuple[str, ...]

    # Its own permission requests
    unconfining_argument: str | None  # with this set, a call runs outside the host's sandbox
    unconfined_by_request: tuple[str, ...]  # tools for which a yes to the host does the same
    left_to_the_person: tuple[str, ...]  # tools whose prompt is a question, not a permission
    ask_rule_files: Callable[[str], list[str]]  # where its user's own rules are, from a folder

    # Answering. None is silence, which leaves the host's own prompt in place.
    allowed_by_person: Json | None
    allowed_by_policy: Json | None
    can_be_halted: bool  # by `"continue": false` beside a denial

    def event_named(self, name: object) -> Event:
        return next((each for each in self.events if each.name == name), self.events[0])


_GLOBS = ("glob", "glob_pattern", "include", "include_pattern")


def _command_group(command: str, timeout: int, **more: str) -> Json:
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout, **more}]}


def _permission_decision(verdict: str, why: str) -> Json:
    decision = {"permissionDecision": verdict, "permissionDecisionReason": why}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def permission_answer(behavior: str, **more: str) -> Json:
    decision = {"behavior": behavior, **more}
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}


def _flat_denial(why: str) -> Json:
    return {"decision": "deny", "reason": why}


def _cursor_denial(why: str) -> Json:
    return {"permission": "deny", "user_message": why, "agent_message": why}


def claude_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")  # noqa: PTH111


def _claude_settings(folder: str) -> list[str]:
    roots = {folder, project_around(folder) or folder}
    shared = [f"{root}/.claude/settings{kind}.json" for root in roots for kind in ("", ".local")]
    return [f"{claude_folder()}/settings.json", *shared]


_PRE_TOOL_USE = Event("PreToolUse", "tool_call", lambda why: _permission_decision("deny", why))
_PERMISSION_REQUEST = Event(
    "PermissionRequest", "permission", lambda why: permission_answer("deny", message=why)
)

_ALL = (
    Host(
        name="claude-code",
        events=(_PRE_TOOL_USE, _PERMISSION_REQUEST),
        entry=lambda command, seconds: _command_group(command, seconds, onFailure="block"),
        default_timeout=600,
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd", "workspace_roots"),  # Editors that load its hooks send the second.
        start_variable="CLAUDE_PROJECT_DIR",
        reason_fields={"Bash": "description", "Task": "description", "Agent": "description"},
        shell="Bash",
        reads=("Read",),
        searches={"Glob": (*_GLOBS, "pattern"), "Grep": _GLOBS, "LS": _GLOBS},
        edits=("Edit", "MultiEdit", "Write", "NotebookEdit"),
        patches=(),
        bookkeeping=(
            *("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TaskOutput"),
            *("Task", "Agent", "BashOutput", "ToolSearch"),
            *("EnterPlanMode", "ExitPlanMode", "AskUserQuestion"),
        ),
        unconfining_argument="dangerouslyDisableSandbox",
        unconfined_by_request=(),
        left_to_the_person=("AskUserQuestion", "ExitPlanMode"),
        ask_rule_files=_claude_settings,
        allowed_by_person=_permission_decision("allow", "Approved in sayso."),
        allowed_by_policy=None,
        can_be_halted=True,
    ),
    Host(
        name="codex",
        events=(_PRE_TOOL_USE, _PERMISSION_REQUEST),
        entry=lambda command, seconds: _command_group(command, seconds, onFailure="block"),
        default_timeout=600,
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd",),
        start_variable=None,
        reason_fields={"Bash": "description"},
        shell="Bash",
        reads=("view_image",),
        searches={},
        edits=(),
        patches=("apply_patch",),
        bookkeeping=("update_plan", "request_user_input"),
        unconfining_argument=None,
        unconfined_by_request=("Bash",),
        left_to_the_person=(),
        ask_rule_files=lambda _: [],
        allowed_by_person=None,  # It takes an explicit allow for a failed hook.
        allowed_by_policy=None,
        can_be_halted=False,
    ),
    Host(
        name="gemini",
        events=(Event("BeforeTool", "tool_call", _flat_denial),),
        entry=lambda command, seconds: _command_group(command, seconds * 1000),
        default_timeout=60,
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd",),
        start_variable="GEMINI_PROJECT_DIR",
        reason_fields={"run_shell_command": "description"},
        shell="run_shell_command",
        reads=("read_file",),
        searches={
            "glob": (*_GLOBS, "pattern"),
            "grep_search": _GLOBS,
            "search_file_content": _GLOBS,
            "list_directory": _GLOBS,
        },
        edits=("replace", "write_file"),
        patches=(),
        bookkeeping=("write_todos", "ask_user"),
        unconfining_argument=None,
        unconfined_by_request=(),
        left_to_the_person=(),
        ask_rule_files=lambda _: [],
        allowed_by_person={"decision": "allow"},
        allowed_by_policy={},
        can_be_halted=True,
    ),
    Host(
        name="cursor",
        events=(Event("preToolUse", "tool_call", _cursor_denial),),
        entry=lambda command, seconds: {"command": command, "timeout": seconds, "failClosed": True},
        default_timeout=30,  # Cursor's default is not documented, so this is a low guess.
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd", "workspace_roots"),
        start_variable=None,
        reason_fields={"Shell": "description", "Task": "description"},
        shell="Shell",
        reads=("Read",),
        searches={"Grep": _GLOBS, "Glob": (*_GLOBS, "pattern")},
        edits=("Write", "StrReplace"),
        patches=(),
        bookkeeping=("TodoWrite", "Task"),
        unconfining_argument=None,
        unconfined_by_request=(),
        left_to_the_person=(),
        ask_rule_files=lambda _: [],
        allowed_by_person={"permission": "allow"},
        allowed_by_policy={"permission": "allow"},  # With failClosed, silence blocks.
        can_be_halted=False,
    ),
)
HOSTS = {host.name: host for host in _ALL}
# opencode has plugins in place of hooks. Ours, opencode_plugin.js, speaks as Gemini CLI does.
HOSTS["opencode"] = HOSTS["gemini"]._replace(
    name="opencode",
    start_variable=None,
    reason_fields={"bash": "description", "task": "description"},
    shell="bash",
    reads=("read",),
    searches={"glob": ("pattern",), "grep": ("include",)},
    edits=("edit", "write"),
    patches=("apply_patch",),
    bookkeeping=("todowrite", "task", "question"),
    allowed_by_policy={"decision": "allow"},
)
